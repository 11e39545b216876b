//! One writer's record for any number of readers. The tests also build this file on `loom`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::atomic::AtomicU64;

/// Room for one numbered record.
///
/// The writer may publish again only when it knows that all readers are done, such as from a record
/// that each of them has published since. So two ranks that exchange records alternate between two
/// slots each.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'a> {
    /// The number of the record in 32 bits, a bit that is set if there is one, its length in 23
    /// bits, and its note in 8. It shares a cache line with the first words.
    stamp: &'a AtomicU64,
    words: &'a [AtomicU64],
}

/// What a reader learns beside the words of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Published {
    /// How many words it has.
    pub len: usize,
    /// A number that the writer has added.
    pub note: u8,
}

impl<'a> Slot<'a> {
    /// The most words of a record.
    pub const LONGEST: usize = (1 << 23) - 1;

    /// The first of the `words` becomes the stamp.
    #[inline]
    pub(crate) fn new(words: &'a [AtomicU64]) -> Self {
        Self { stamp: &words[0], words: &words[1..] }
    }

    /// Withdraws the record, so that numbers can begin anew.
    pub fn clear(self) {
        self.stamp.store(0, Release);
    }

    /// Replaces the record.
    ///
    /// # Panics
    ///
    /// If it is longer than the slot.
    #[inline]
    pub fn publish(self, number: u32, note: u8, record: &[u64]) {
        // Readers spin on the first cache line, so it is written last and in one go.
        for (word, &value) in self.words[..record.len()].iter().zip(record).rev() {
            word.store(value, Relaxed);
        }
        let stamp = (Self::key(number) << 23 | record.len() as u64) << 8 | u64::from(note);
        self.stamp.store(stamp, Release);
    }

    /// Copies the record to the start of `room`, if it is the one with that number.
    ///
    /// # Panics
    ///
    /// If it is longer than `room`.
    #[inline]
    pub fn read(self, number: u32, room: &mut [u64]) -> Option<Published> {
        let stamp = self.stamp.load(Acquire);
        if stamp >> 31 != Self::key(number) {
            return None;
        }
        let len = (stamp >> 8) as usize & Self::LONGEST;
        for (value, word) in room[..len].iter_mut().zip(&self.words[..len]) {
            *value = word.load(Relaxed);
        }
        Some(Published { len, note: stamp as u8 })
    }

    #[inline]
    fn key(number: u32) -> u64 {
        u64::from(number) << 1 | 1
    }
}
