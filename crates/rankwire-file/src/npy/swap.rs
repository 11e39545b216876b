//! Changing the byte order of numbers that have been read.

use rankwire_layout::{self as layout, Element, Layout};

/// The bytes to work on at once, which stay in the processor's cache.
const CHUNK: usize = 32 << 10;

/// What to reverse in one packed item: its fields in the order of memory, without padding.
#[derive(Default)]
pub(super) struct Swaps {
    runs: Vec<Run>,
}

/// Consecutive words of one size. Bytes that keep their order are words of size 1.
#[derive(Clone, Copy)]
struct Run {
    len: usize,
    word_size: usize,
}

impl Swaps {
    /// Adds `len` bytes, which are words of 1, 2, 4 or 8 bytes.
    pub(super) fn push(&mut self, len: usize, word_size: usize) {
        match self.runs.last_mut() {
            _ if len == 0 => {}
            Some(last) if last.word_size == word_size => last.len += len,
            _ => self.runs.push(Run { len, word_size }),
        }
    }

    /// Adds an array of `count` items.
    pub(super) fn push_repeated(&mut self, item: &Self, count: usize) {
        match *item.runs {
            [] => {}
            [run] => self.push(run.len * count, run.word_size),
            _ => (0..count)
                .flat_map(|_| &item.runs)
                .for_each(|run| self.push(run.len, run.word_size)),
        }
    }

    /// Reverses the words of the items that `memory` selects in `data`.
    ///
    /// Padding keeps `data` from being a slice of bytes, so it goes through a small packed buffer.
    pub(super) fn apply<T: Element>(
        &self,
        memory: &Layout,
        data: &mut [T],
    ) -> Result<(), layout::Error> {
        let item_size: usize = self.runs.iter().map(|run| run.len).sum();
        if item_size == 0 {
            return Ok(());
        }
        let mut buffer = vec![0_u8; CHUNK.next_multiple_of(item_size).min(memory.size() as usize)];
        let (mut reading, mut writing) = (memory.cursor(), memory.cursor());
        while reading.remaining() > 0 {
            let len = reading.pack(data, &mut buffer)?;
            let packed = &mut buffer[..len];
            if let [run] = *self.runs {
                reverse_words(packed, run.word_size);
            } else {
                packed.chunks_exact_mut(item_size).for_each(|item| self.reverse_item(item));
            }
            writing.unpack(packed, data)?;
        }
        Ok(())
    }

    fn reverse_item(&self, mut item: &mut [u8]) {
        for run in &self.runs {
            let (words, rest) = item.split_at_mut(run.len);
            reverse_words(words, run.word_size);
            item = rest;
        }
    }
}

fn reverse_words(bytes: &mut [u8], word_size: usize) {
    macro_rules! reverse {
        ($word:ty) => {
            for word in bytes.as_chunks_mut().0 {
                *word = <$word>::from_le_bytes(*word).to_be_bytes();
            }
        };
    }
    match word_size {
        2 => reverse!(u16),
        4 => reverse!(u32),
        8 => reverse!(u64),
        _ => debug_assert_eq!(word_size, 1),
    }
}
