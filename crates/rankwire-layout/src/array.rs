//! Layouts of parts of N-dimensional arrays.

use crate::error::{Error, Result, narrow, same_dimensions};
use crate::slicer::{coordinates, rank_count};
use crate::tree::Tree;
use crate::{Block, Layout, Order};

/// How one dimension of an array is dealt out to the ranks along it.
///
/// A dimension that is not distributed has one rank along it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Distribution {
    /// One block to each rank, of the shortest length that covers the dimension.
    Block,
    /// One block of this length to each rank.
    BlockOf(usize),
    /// Single elements, to each rank in turn.
    Cyclic,
    /// Blocks of this length, to each rank in turn.
    BlockCyclic(usize),
}

impl Layout {
    /// A `block` of an array of `shape`, whose elements are this layout
    /// (`MPI_Type_create_subarray`). The bounds are those of the whole array.
    ///
    /// # Errors
    ///
    /// If the block does not lie in the array. It may be empty.
    pub fn subarray(
        &self,
        shape: impl AsRef<[usize]>,
        block: &Block,
        order: Order,
    ) -> Result<Self> {
        let shape = shape.as_ref();
        block.check_within(shape)?;
        self.array(shape, order, |dimension, slice, step| {
            let (start, len) = (block.start()[dimension], block.shape()[dimension]);
            slice.repeat(len as u64, step)?.shifted(start as i64 * step)
        })
    }

    /// What `rank` holds of an array of `shape` that is dealt out to a `grid` of ranks
    /// (`MPI_Type_create_darray`). The bounds are those of the whole array.
    ///
    /// As in MPI, ranks fill the grid in C order, whatever the `order` of the array.
    ///
    /// # Errors
    ///
    /// If the arguments differ in their number of dimensions, the rank is not on the grid, or the
    /// blocks do not cover the array.
    pub fn distributed(
        &self,
        shape: impl AsRef<[usize]>,
        distributions: impl AsRef<[Distribution]>,
        grid: impl AsRef<[usize]>,
        rank: usize,
        order: Order,
    ) -> Result<Self> {
        let (shape, distributions, grid) = (shape.as_ref(), distributions.as_ref(), grid.as_ref());
        same_dimensions("list of distributions", distributions.len(), shape.len())?;
        same_dimensions("grid of ranks", grid.len(), shape.len())?;
        let ranks = rank_count(grid)?;
        let place = coordinates(grid, rank).ok_or(Error::InvalidRank { rank, ranks })?;
        self.array(shape, order, |dimension, slice, step| {
            let (len, ranks) = (shape[dimension], grid[dimension]);
            let (block, covers) = match distributions[dimension] {
                Distribution::Block => (len.div_ceil(ranks), true),
                Distribution::BlockOf(block) => (block, block.saturating_mul(ranks) >= len),
                Distribution::Cyclic => (1, true),
                Distribution::BlockCyclic(block) => (block, block > 0),
            };
            if !covers {
                return Err(Error::Uncovered { dimension, ranks, block, len });
            }
            let first = block.saturating_mul(place[dimension]).min(len);
            if first == len {
                return Ok(Tree::empty());
            }
            let block = block.min(len);
            let period = block.saturating_mul(ranks).min(len);
            let whole = (len - first).checked_sub(block).map_or(0, |rest| rest / period + 1);
            let last = (first + whole * period).min(len);
            let blocks =
                slice.repeat(block as u64, step)?.repeat(whole as u64, period as i64 * step)?;
            let remainder = slice.repeat((len - last) as u64, step)?;
            Tree::sequence([
                blocks.shifted(first as i64 * step),
                remainder.shifted(last as i64 * step),
            ])
        })
    }

    /// Builds a part of an array from the fastest dimension out. `choose` is given a dimension,
    /// what has been chosen of one slice across it, and the bytes from one slice to the next.
    fn array(
        &self,
        shape: &[usize],
        order: Order,
        choose: impl Fn(usize, &Tree, i64) -> Result<Tree>,
    ) -> Result<Self> {
        let (mut tree, mut step) = (self.tree.clone(), self.extent());
        for dimension in order.fastest_first(shape.len()) {
            let next = narrow(i128::from(narrow(shape[dimension])?) * i128::from(step))?;
            (tree, step) = (choose(dimension, &tree, step)?, next);
        }
        Self::new(tree, 0..step.into())
    }
}
