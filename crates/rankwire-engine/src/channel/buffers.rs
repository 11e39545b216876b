//! The memory in which plain messages arrive before their size is known.

use std::cell::Cell;

/// A longer message has a signal go before it, which costs little beside so many bytes.
pub(super) const LONGEST_UNANNOUNCED: usize = 1 << 20;

/// Two idle buffers, so that a steady flow allocates nothing.
pub(crate) struct MessageBuffers {
    /// It holds any message that is not announced. Only the pages in use are ever touched.
    room: Cell<Vec<u8>>,
    /// For a message that came before its receive.
    copy: Cell<Vec<u8>>,
}

impl MessageBuffers {
    pub(crate) const fn new() -> Self {
        Self { room: Cell::new(Vec::new()), copy: Cell::new(Vec::new()) }
    }

    /// An empty vector with a capacity of [`LONGEST_UNANNOUNCED`].
    #[inline]
    pub(super) fn take_room(&self) -> Vec<u8> {
        let mut room = self.room.take();
        room.reserve_exact(LONGEST_UNANNOUNCED);
        room
    }

    pub(super) fn copy(&self, bytes: &[u8]) -> Vec<u8> {
        let mut copy = self.copy.take();
        copy.reserve_exact(bytes.len());
        copy.extend_from_slice(bytes);
        copy
    }

    /// Takes either buffer back.
    #[inline]
    pub(super) fn put_back(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        if buffer.capacity() < LONGEST_UNANNOUNCED { &self.copy } else { &self.room }.set(buffer);
    }
}
