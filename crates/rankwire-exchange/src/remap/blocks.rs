//! The pattern of a remap between blocks. All indices here are those of the source array.

use std::collections::BTreeMap;

use rankwire_engine::{Error, Pattern, Planner};
use rankwire_layout::{self as layout, Block, Layout, Selection};

use super::arrays::Arrays;

/// A block, and where it lies in this rank's memory.
struct Frame {
    block: Block,
    ghosts: Vec<usize>,
    strides: Vec<i64>,
}

impl Frame {
    /// Dimension d of `part` is dimension `axes[d]` of the source.
    fn new(part: &Selection, axes: &[usize]) -> Option<Self> {
        fn permuted<T: Copy>(values: &[T], axes: &[usize]) -> Vec<T> {
            let mut permuted = values.to_vec();
            axes.iter().zip(values).for_each(|(&axis, &value)| permuted[axis] = value);
            permuted
        }
        let block = part.block()?;
        Some(Self {
            block: Block::new(permuted(block.start(), axes), permuted(block.shape(), axes)).ok()?,
            ghosts: permuted(&part.ghost_widths(), axes),
            strides: permuted(&part.memory_strides(), axes),
        })
    }

    /// The part of each rank's block that lies in this one.
    fn shares(&self, blocks: &BTreeMap<usize, Block>) -> Vec<(usize, Block)> {
        let share = |(&rank, block)| Some((rank, self.block.intersection(block)?));
        blocks.iter().filter_map(share).collect()
    }

    /// Where `share` is in memory, walked along the axes of `walk`, the fastest first.
    fn cells(&self, share: &Block, walk: &[usize]) -> Result<Layout, layout::Error> {
        walk.iter().try_fold(Layout::bytes(1), |cells, &axis| {
            let first = share.start()[axis] - self.block.start()[axis] + self.ghosts[axis];
            let stride = self.strides[axis];
            cells.hvector(share.shape()[axis], 1, stride)?.shifted(first as i64 * stride)
        })
    }
}

/// This rank's pattern for its source and target `parts`, and whether two targets share an element
/// of its source. Collective.
pub(super) fn plan(
    planner: &Planner,
    arrays: &Arrays,
    axes: &[usize],
    parts: [Option<&Selection>; 2],
) -> Result<(Result<Pattern, layout::Error>, bool), Error> {
    let source = parts[0].and_then(|part| Frame::new(part, &Vec::from_iter(0..axes.len())));
    let target = parts[1].and_then(|part| Frame::new(part, axes));
    let wanted = target.as_ref().map(|own| (&own.block, std::slice::from_ref(&own.block)));
    let own = source.as_ref().map(|own| &own.block);
    let matches = planner.match_blocks(&arrays.source.shape, own, wanted, false)?;

    // A message goes along the target's rows, and next along the source's. If the two differ, its
    // sender then transposes planes, which the kernels do in tiles.
    let mut walk = Vec::from_iter(arrays.target.order.fastest_first(axes.len()).map(|at| axes[at]));
    let source_rows = arrays.source.order.fastest_first(axes.len()).next();
    if let Some(at @ 1..) = walk.iter().position(|&axis| Some(axis) == source_rows) {
        walk[1..=at].rotate_right(1);
    }
    let side = |frame: Option<&Frame>, blocks| -> Result<_, layout::Error> {
        let Some(frame) = frame else { return Ok(BTreeMap::new()) };
        let shares = frame.shares(blocks).into_iter();
        shares.map(|(rank, share)| Ok((rank, frame.cells(&share, &walk)?))).collect()
    };
    let [root_len, leaf_len] = parts.map(|part| part.map_or(0, Selection::memory_len));
    let pattern = side(source.as_ref(), &matches.targets).and_then(|roots| {
        Ok(Pattern { root_len, leaf_len, roots, leaves: side(target.as_ref(), &matches.sources)? })
    });
    let sent = source.map(|own| own.shares(&matches.targets)).unwrap_or_default();
    let overlaps = |(at, (_, share)): (usize, &(usize, Block))| {
        sent[..at].iter().any(|(_, other)| share.intersection(other).is_some())
    };
    Ok((pattern, sent.iter().enumerate().any(overlaps)))
}
