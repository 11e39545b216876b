//! Buffers that serve one message after another.

use std::cell::{Cell, RefCell};

const MOST_BUFFERS: usize = 64;
const MOST_BYTES: usize = 32 << 20;

/// Idle buffers, within a bound on their memory. The one used last is used next.
#[derive(Debug, Default)]
pub(crate) struct BufferPool<B> {
    idle: RefCell<Vec<(B, usize)>>,
    bytes: Cell<usize>,
}

impl<B: Default> BufferPool<B> {
    #[inline]
    pub(crate) fn take(&self) -> B {
        let Some((buffer, capacity)) = self.idle.borrow_mut().pop() else { return B::default() };
        self.bytes.set(self.bytes.get() - capacity);
        buffer
    }

    #[inline]
    pub(crate) fn put(&self, buffer: B, capacity: usize) {
        let (mut idle, bytes) = (self.idle.borrow_mut(), self.bytes.get() + capacity);
        if idle.len() < MOST_BUFFERS && bytes <= MOST_BYTES {
            idle.push((buffer, capacity));
            self.bytes.set(bytes);
        }
    }
}

impl BufferPool<Vec<u8>> {
    #[inline]
    pub(crate) fn put_bytes(&self, buffer: Vec<u8>) {
        match buffer.capacity() {
            0 => {}
            capacity => self.put(buffer, capacity),
        }
    }
}
