//! Buffers for messages, reused so that they stay in the cache and are mapped only once.

use std::collections::VecDeque;
use std::fmt;

use super::context::SHARES_IN_FLIGHT;

/// The most free buffers to keep, which is more than can be in flight at a time.
const MOST_KEPT: usize = 4 * SHARES_IN_FLIGHT;

/// Buffers whose lengths are powers of two.
#[derive(Default)]
pub(super) struct MessagePool {
    /// The most recently used one is last.
    free: VecDeque<Vec<u8>>,
    bytes: usize,
    limit: usize,
}

impl MessagePool {
    /// Sets the most bytes to keep in free buffers.
    pub(super) fn set_limit(&mut self, bytes: usize) {
        self.limit = bytes;
    }

    /// A buffer of at least `len` bytes, with any contents.
    pub(super) fn take(&mut self, len: usize) -> Vec<u8> {
        let len = len.next_power_of_two();
        let found = self.free.iter().rposition(|buffer| buffer.len() == len);
        let reused = found.and_then(|index| self.free.remove(index));
        reused.inspect(|_| self.bytes -= len).unwrap_or_else(|| vec![0; len])
    }

    pub(super) fn give(&mut self, buffer: Vec<u8>) {
        if buffer.len().is_power_of_two() {
            self.bytes += buffer.len();
            self.free.push_back(buffer);
        }
        while self.bytes > self.limit || self.free.len() > MOST_KEPT {
            self.bytes -= self.free.pop_front().map_or(0, |oldest| oldest.len());
        }
    }
}

impl fmt::Debug for MessagePool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.bytes)
    }
}
