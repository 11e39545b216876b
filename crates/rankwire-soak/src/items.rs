//! The element types of plain messages, and layouts that scatter them.

use std::fmt::Debug;

use anyhow::Result;
use rankwire_codec::{Decode, Encode};
use rankwire_layout::{Element, Layout};

/// An element that is made from a word.
pub trait Item: Element + Debug + PartialEq + Send + 'static {
    /// Fills the places that no message may write. No word of a key gives this item.
    const UNTOUCHED: Self;

    fn from_word(word: u64) -> Self;
}

impl Item for u64 {
    const UNTOUCHED: Self = Self::MAX;

    fn from_word(word: u64) -> Self {
        word
    }
}

/// Has padding in its middle and at its end, so its MPI datatype is not contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Element, Encode, Decode)]
#[repr(C)]
pub struct Padded {
    pub id: u32,
    energy: f64,
    flags: u8,
}

impl Item for Padded {
    const UNTOUCHED: Self = Self { id: u32::MAX, energy: -1.0, flags: u8::MAX };

    fn from_word(word: u64) -> Self {
        Self { id: word as u32, energy: word as f64 + 0.5, flags: (word >> 32) as u8 }
    }
}

/// Places for items in a longer buffer: `count` blocks, each followed by a gap.
#[derive(Clone, Copy, Debug)]
pub struct Stripes {
    count: usize,
    block: usize,
    gap: usize,
}

impl Stripes {
    /// Places for `len` items. `choice` picks the block, which divides `len`, and the gap.
    pub fn new(len: usize, choice: u64) -> Self {
        let block = 1 << len.trailing_zeros().min(choice as u32 % 8);
        Self { count: len / block, block, gap: (choice / 8 % 3) as usize }
    }

    pub fn layout<T: Item>(self) -> Result<Layout> {
        let stride = (self.block + self.gap).try_into()?;
        Ok(Layout::of::<T>().vector(self.count, self.block, stride)?)
    }

    /// A buffer that has nothing yet in its places.
    pub fn blank<T: Item>(self) -> Vec<T> {
        vec![T::UNTOUCHED; self.count * (self.block + self.gap)]
    }

    /// A buffer that has `items` in its places.
    pub fn spread<T: Item>(self, items: &[T]) -> Vec<T> {
        let mut buffer = self.blank();
        let stripes = buffer.chunks_mut(self.block + self.gap);
        for (stripe, block) in stripes.zip(items.chunks(self.block)) {
            stripe[..self.block].copy_from_slice(block);
        }
        buffer
    }
}
