//! The checksums of a file's blocks, worked out from the memory of the ranks that write it.
//!
//! A CRC is linear: that of a block is the XOR of the CRC of as many zeros and a *term* for each
//! part of the block. So ranks that share a block exchange terms and not data. Nothing is read
//! back, and a byte that goes astray on its way to the disk is not taken for right.

use crc32fast::Hasher;
use rankwire_file::layout::{self, Element, Selection};
use rankwire_store::checksum::{BLOCK, block_len};

/// Hashing this many zeros costs about as much as starting a new run.
const WIDEST_GAP: u64 = 2 << 10;
/// A piece of this size is hashed where it lies.
const LONG_PIECE: u64 = 16 << 10;

/// What `bytes` add to the CRC of a message in which `following` more bytes come after them.
pub(crate) fn term(bytes: &[u8], following: u64) -> u32 {
    // Inverting before and after undoes the CRC's own inversions, which are not linear.
    let mut hasher = Hasher::new_with_initial(!0);
    hasher.update(bytes);
    shift(!hasher.finalize(), following)
}

/// The CRC of `len` zeros.
pub(crate) fn of_zeros(len: u64) -> u32 {
    !shift(!0, len)
}

fn shift(state: u32, zeros: u64) -> u32 {
    let mut hasher = Hasher::new_with_initial(state);
    hasher.combine(&Hasher::new_with_initial_len(0, zeros));
    hasher.finalize()
}

/// One rank's terms, for the blocks that it writes into.
pub(crate) struct Terms {
    size: u64,
    /// Each block's number and term, in ascending order.
    done: Vec<[u64; 2]>,
    /// Bytes of one block that are not hashed yet, with zeros in their narrow gaps.
    run: Vec<u8>,
    run_end: u64,
}

impl Terms {
    /// For a file of `size` bytes.
    pub(crate) fn new(size: u64) -> Self {
        Self { size, done: Vec::new(), run: Vec::new(), run_end: 0 }
    }

    /// Adds `bytes` at `offset`, which is past all that were added before.
    pub(crate) fn add(&mut self, mut offset: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let gap = offset - self.run_end;
            if self.run.is_empty()
                || gap > WIDEST_GAP
                || offset >= self.run_end.next_multiple_of(BLOCK)
            {
                self.end_run();
            } else {
                self.run.resize(self.run.len() + gap as usize, 0);
            }
            let (now, later) = bytes.split_at(bytes.len().min((BLOCK - offset % BLOCK) as usize));
            if self.run.is_empty() && now.len() as u64 >= LONG_PIECE {
                self.add_term(now, offset + now.len() as u64);
            } else {
                self.run.extend_from_slice(now);
            }
            (offset, bytes) = (offset + now.len() as u64, later);
            self.run_end = offset;
        }
    }

    /// Adds a selection of the array that starts at byte `start`.
    pub(crate) fn add_selection<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<(), layout::Error> {
        let (mut memory, mut file) = (selection.memory().cursor(), selection.file().cursor());
        let mut packed = vec![0_u8; memory.remaining().min(BLOCK) as usize];
        while memory.remaining() > 0 {
            let len = memory.pack(data, &mut packed)?;
            let mut rest = &packed[..len];
            while let Some(piece) = file.next_piece(rest.len() as u64) {
                let (bytes, after) = rest.split_at(piece.size() as usize);
                self.add(start + piece.displacement() as u64, bytes);
                rest = after;
            }
        }
        Ok(())
    }

    /// The number and the term of each block, in ascending order.
    pub(crate) fn finish(mut self) -> Vec<[u64; 2]> {
        self.end_run();
        self.done
    }

    fn end_run(&mut self) {
        let mut run = std::mem::take(&mut self.run);
        if !run.is_empty() {
            self.add_term(&run, self.run_end);
        }
        run.clear();
        self.run = run;
    }

    /// Adds `bytes` of one block, which end at offset `end`.
    fn add_term(&mut self, bytes: &[u8], end: u64) {
        let block = (end - 1) / BLOCK;
        let term = u64::from(term(bytes, block * BLOCK + block_len(block, self.size) - end));
        match self.done.last_mut() {
            Some([last, sum]) if *last == block => *sum ^= term,
            _ => self.done.push([block, term]),
        }
    }
}

#[cfg(test)]
mod tests {
    use rankwire_store::checksum::blocks;

    use super::*;

    #[test]
    fn terms_add_up_to_the_crc_of_each_block_however_the_file_is_dealt_out() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (size, longest) in [(1, 1), (BLOCK, 9), (3 * BLOCK, 4_000), (5 * BLOCK + 7, 150_000)] {
            let file: Vec<u8> = (0..size).map(|_| rng.u8(..)).collect();
            let mut ranks = [(); 3].map(|()| Terms::new(size));
            let mut offset = 0;
            while offset < file.len() {
                let end = file.len().min(offset + rng.usize(1..=longest));
                ranks[rng.usize(..3)].add(offset as u64, &file[offset..end]);
                offset = end;
            }
            let mut sums: Vec<u32> =
                (0..blocks(size)).map(|block| of_zeros(block_len(block, size))).collect();
            for [block, term] in ranks.into_iter().flat_map(Terms::finish) {
                sums[block as usize] ^= term as u32;
            }
            let due: Vec<u32> = file.chunks(BLOCK as usize).map(crc32fast::hash).collect();
            assert_eq!(sums, due, "{size} bytes");
        }
    }
}
