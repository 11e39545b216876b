//! A mapping that is cut into slots.

use std::io;

use crate::atomic::AtomicU64;
use crate::mapping::{Mapping, Ticket};
use crate::slot::Slot;

/// Slots begin so many words apart, or a multiple: processors fetch cache lines in pairs.
const ALIGNMENT: usize = 16;

/// Slots of one size. Their creator writes them, and those that have attached read them.
#[derive(Debug)]
pub struct Segment {
    mapping: Mapping,
    /// The words from one slot to the next. The first word of the mapping holds this too.
    stride: usize,
}

impl Segment {
    /// `count` slots for at least `words` words each.
    ///
    /// # Errors
    ///
    /// As for [`Mapping::create`].
    pub fn create(count: usize, words: usize) -> io::Result<Self> {
        let stride = (words + 1).next_multiple_of(ALIGNMENT);
        let mapping = Mapping::create((ALIGNMENT + count * stride) * size_of::<u64>())?;
        let segment = Self { mapping, stride };
        segment.words()[0].store(stride as u64, std::sync::atomic::Ordering::Release);
        Ok(segment)
    }

    /// The slots of another process.
    ///
    /// # Errors
    ///
    /// As for [`Mapping::attach`].
    pub fn attach(ticket: Ticket) -> io::Result<Self> {
        let mut segment = Self { mapping: Mapping::attach(ticket)?, stride: 0 };
        let stride = segment.words().first().ok_or(io::ErrorKind::InvalidData)?;
        segment.stride = stride.load(std::sync::atomic::Ordering::Acquire) as usize;
        Ok(segment)
    }

    /// What others [`attach`](Self::attach) by.
    pub fn ticket(&self) -> Ticket {
        self.mapping.ticket()
    }

    /// One slot.
    ///
    /// # Panics
    ///
    /// If there are not so many.
    #[inline]
    pub fn slot(&self, index: usize) -> Slot<'_> {
        Slot::new(&self.words()[ALIGNMENT + index * self.stride..][..self.stride])
    }

    #[inline]
    fn words(&self) -> &[AtomicU64] {
        let bytes = self.mapping.bytes();
        // SAFETY: they begin on a page, live as long as `self`, and are only used as atomic words.
        unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<u64>()) }
    }
}
