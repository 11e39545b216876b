//! A queue of messages from one process to another, which both work on in place.
//!
//! The mapping begins with the number of messages that the reader has released. Message n has cell
//! n modulo [`RingWriter::DEPTH`]: a head that the writer fills last, and then the bytes.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::mapping::{Mapping, Ticket};

/// What one side writes lies so many bytes from all else: processors fetch cache lines in pairs.
const ALIGNMENT: usize = 128;
const DEPTH: usize = 4;

#[repr(C)]
struct Head {
    /// One more than the number of the message in the cell.
    published: AtomicU64,
    stamp: AtomicU64,
    len: AtomicU64,
}

#[derive(Debug)]
struct Ring {
    mapping: Mapping,
    /// The bytes of a cell, without its head.
    capacity: usize,
}

impl Ring {
    fn new(mapping: Mapping) -> io::Result<Self> {
        let cell = mapping.bytes().len().saturating_sub(ALIGNMENT) / DEPTH;
        let capacity = cell.checked_sub(ALIGNMENT).filter(|len| len.is_multiple_of(ALIGNMENT));
        Ok(Self { capacity: capacity.ok_or(io::ErrorKind::InvalidData)?, mapping })
    }

    #[inline]
    fn released(&self) -> &AtomicU64 {
        // SAFETY: the mapping begins on a page, and this word is only used as an atomic one.
        unsafe { self.mapping.bytes().cast().as_ref() }
    }

    /// The head of the cell of message `number`, and where its bytes begin.
    #[inline]
    fn cell(&self, number: u64) -> (&Head, *mut u8) {
        let offset = ALIGNMENT + number as usize % DEPTH * (ALIGNMENT + self.capacity);
        // SAFETY: `new` has checked that the cells are aligned and fill the mapping. A head is only
        // used as atomic words.
        unsafe {
            let head = self.mapping.bytes().cast::<u8>().add(offset);
            (head.cast().as_ref(), head.add(ALIGNMENT).as_ptr())
        }
    }
}

/// The end of a ring that creates it.
#[derive(Debug)]
pub struct RingWriter {
    ring: Ring,
    written: u64,
    /// The reader's count when it was last looked at.
    released: u64,
}

impl RingWriter {
    /// How many messages a ring holds.
    pub const DEPTH: usize = DEPTH;

    /// The shared memory that a ring takes, if its messages have up to `capacity` bytes.
    pub fn size_for(capacity: usize) -> usize {
        let cell = capacity.div_ceil(ALIGNMENT).saturating_add(1).saturating_mul(ALIGNMENT);
        cell.saturating_mul(DEPTH).saturating_add(ALIGNMENT)
    }

    /// An empty ring for messages of up to `capacity` bytes.
    ///
    /// # Errors
    ///
    /// As for [`Mapping::create`].
    pub fn create(capacity: usize) -> io::Result<Self> {
        let ring = Ring::new(Mapping::create(Self::size_for(capacity))?)?;
        Ok(Self { ring, written: 0, released: 0 })
    }

    /// What the reader [attaches](RingReader::attach) by.
    pub fn ticket(&self) -> Ticket {
        self.ring.mapping.ticket()
    }

    /// Gives back the file descriptor, once the reader has attached.
    pub fn close(&mut self) {
        self.ring.mapping.close();
    }

    /// Whether a cell is free.
    #[inline]
    pub fn has_room(&mut self) -> bool {
        if self.written - self.released == DEPTH as u64 {
            self.released = self.ring.released().load(Acquire);
        }
        self.written - self.released < DEPTH as u64
    }

    /// Publishes the `len` bytes that `fill` writes, with a number of the caller's.
    ///
    /// # Panics
    ///
    /// If there is no room, or the message is longer than the capacity.
    #[inline]
    pub fn write(&mut self, stamp: u64, len: usize, fill: impl FnOnce(&mut [u8])) {
        assert!(self.has_room() && len <= self.ring.capacity);
        let (head, bytes) = self.ring.cell(self.written);
        // SAFETY: they lie in the cell, whose last message the reader has released.
        fill(unsafe { std::slice::from_raw_parts_mut(bytes, len) });
        self.written += 1;
        head.stamp.store(stamp, Relaxed);
        head.len.store(len as u64, Relaxed);
        head.published.store(self.written, Release);
    }
}

/// The other end of a ring. Messages are numbered from 0.
#[derive(Debug)]
pub struct RingReader {
    ring: Ring,
    released: u64,
}

impl RingReader {
    /// Maps the ring of a [`RingWriter`].
    ///
    /// # Safety
    ///
    /// The ticket is that of a ring which has no other reader.
    ///
    /// # Errors
    ///
    /// As for [`Mapping::attach`].
    pub unsafe fn attach(ticket: Ticket) -> io::Result<Self> {
        Ok(Self { ring: Ring::new(Mapping::attach(ticket)?)?, released: 0 })
    }

    /// The stamp and the bytes of a message that has been published and not released.
    #[inline]
    pub fn read(&self, number: u64) -> Option<(u64, &[u8])> {
        let (head, bytes) = self.ring.cell(number);
        if number < self.released || head.published.load(Acquire) != number + 1 {
            return None;
        }
        let len = self.ring.capacity.min(head.len.load(Relaxed) as usize);
        // SAFETY: they lie in the cell, which the writer leaves alone until it is released. That
        // takes `&mut self`.
        Some((head.stamp.load(Relaxed), unsafe { std::slice::from_raw_parts(bytes, len) }))
    }

    /// The number of the oldest message that has not been released.
    #[inline]
    pub fn oldest(&self) -> u64 {
        self.released
    }

    /// Gives the cell of the oldest message back to the writer, if that message has come.
    #[inline]
    pub fn release(&mut self) {
        if self.read(self.released).is_some() {
            self.released += 1;
            self.ring.released().store(self.released, Release);
        }
    }
}
