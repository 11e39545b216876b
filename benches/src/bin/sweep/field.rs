//! One rank's block of the array, and the data that belongs in it.

use anyhow::{Context, Result, bail};
use rankwire_layout::{Block, Selection};

/// A block of elements of `N` bytes, at most 8.
pub struct Field<const N: usize> {
    pub shape: Vec<usize>,
    pub block: Block,
    pub selection: Selection,
    pub data: Vec<[u8; N]>,
}

impl<const N: usize> Field<N> {
    pub fn new(shape: &[usize], block: Block) -> Result<Self> {
        let selection = Selection::subarray::<[u8; N]>(shape, &block)?;
        let mut data = Vec::new();
        data.try_reserve_exact(block.len())
            .with_context(|| format!("no memory for a block of {:?}", block.shape()))?;
        data.resize(block.len(), [0; N]);
        Ok(Self { shape: shape.to_vec(), block, selection, data })
    }

    pub fn bytes(&self) -> u64 {
        (self.data.len() * N) as u64
    }

    pub fn array_bytes(&self) -> u64 {
        (self.selection.array_len() * N) as u64
    }

    pub fn fill(&mut self, seed: u64) {
        for (slot, index) in self.data.iter_mut().zip(indices(&self.shape, &self.block)) {
            *slot = value(seed, index);
        }
    }

    /// Makes every byte wrong, so that a read must set them all.
    pub fn spoil(&mut self, seed: u64) {
        self.fill(seed);
        self.data.as_flattened_mut().iter_mut().for_each(|byte| *byte = !*byte);
    }

    pub fn verify(&self, seed: u64) -> Result<()> {
        for (found, index) in self.data.iter().zip(indices(&self.shape, &self.block)) {
            let expected = value(seed, index);
            if *found != expected {
                bail!("element {index} was read as {found:02x?}, but written as {expected:02x?}");
            }
        }
        Ok(())
    }
}

/// Where the block's elements are in the flattened array, worked out without the layout engine.
fn indices(shape: &[usize], block: &Block) -> impl Iterator<Item = usize> {
    let mut ranges: Vec<_> = block.ranges().collect();
    let last = ranges.pop().unwrap_or(0..0);
    let mut rows = vec![0];
    for (range, next_len) in ranges.into_iter().zip(&shape[1..]) {
        let below = |row: usize| range.clone().map(move |at| (row + at) * next_len);
        rows = rows.into_iter().flat_map(below).collect();
    }
    rows.into_iter().flat_map(move |row| row + last.start..row + last.end)
}

/// Bytes that no file system can compress, and that differ from place to place.
fn value<const N: usize>(seed: u64, index: usize) -> [u8; N] {
    let bytes = fastrand::Rng::with_seed(seed.rotate_left(40) ^ index as u64).u64(..).to_le_bytes();
    std::array::from_fn(|at| bytes[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_knows_its_places_in_the_array() {
        let block = Block::new([1, 0, 2], [1, 2, 2]).unwrap();
        assert_eq!(indices(&[2, 3, 4], &block).collect::<Vec<_>>(), [14, 15, 18, 19]);
    }

    #[test]
    fn stale_misplaced_and_unread_data_fail_to_verify() {
        let mut field = Field::<4>::new(&[4, 4], Block::new([0, 2], [4, 2]).unwrap()).unwrap();
        field.fill(1);
        assert!(field.verify(1).is_ok() && field.verify(2).is_err());
        field.data.swap(0, 7);
        assert!(field.verify(1).is_err());
        field.spoil(1);
        assert!(field.verify(1).is_err());
    }
}
