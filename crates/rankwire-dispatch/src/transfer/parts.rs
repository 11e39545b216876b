//! The parts of one body that are in flight.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rankwire_engine::Request;

/// The requests of consecutive parts. A new part starts only when the oldest is done.
#[derive(Debug, Default)]
pub(super) struct PartsInFlight {
    requests: VecDeque<Request>,
}

impl PartsInFlight {
    /// Keeps up to `window` parts in flight, and says whether `start` has run out and all are done.
    pub(super) fn advance(
        &mut self,
        window: usize,
        mut start: impl FnMut() -> Option<Request>,
    ) -> bool {
        loop {
            while self.requests.len() < window
                && let Some(request) = start()
            {
                self.requests.push_back(request);
            }
            match self.requests.front() {
                None => return true,
                Some(oldest) if oldest.test() => drop(self.requests.pop_front()),
                Some(_) => return false,
            }
        }
    }
}

/// One call's work on a body. On a host, MPI copies a part within the call that posts its receive. So
/// a long body is taken in turns, between which timeouts and other messages are attended to.
#[derive(Debug, Default)]
pub(super) struct Turn {
    /// The bytes posted since the clock was last read.
    bytes: usize,
    start: Option<Instant>,
    is_over: bool,
}

impl Turn {
    const LONGEST: Duration = Duration::from_micros(500);
    const BYTES_PER_READING: usize = 256 << 10;

    /// Counts a part that is about to be posted.
    pub(super) fn count(&mut self, len: usize) {
        self.bytes += len;
        if self.bytes >= Self::BYTES_PER_READING {
            self.start.get_or_insert_with(Instant::now);
        }
    }

    /// Whether the next part must wait for the next turn.
    pub(super) fn is_over(&mut self) -> bool {
        if self.bytes >= Self::BYTES_PER_READING {
            self.bytes = 0;
            self.is_over = self.start.is_some_and(|start| start.elapsed() > Self::LONGEST);
        }
        self.is_over
    }

    /// Whether [`is_over`](Self::is_over) has said so.
    pub(super) fn was_cut_short(&self) -> bool {
        self.is_over
    }
}
