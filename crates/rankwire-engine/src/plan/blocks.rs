//! Finding out whose blocks meet, without any rank seeing all of them.
//!
//! The array is cut into *tiles* of about the size of a block, one for each rank at most. A rank
//! tells the keepers of the tiles that it touches what it has and what it wants. Each keeper checks
//! its tile, and introduces the ranks that meet there to each other.

use std::collections::BTreeMap;
use std::ops::Range;

use rankwire_layout::{Block, Slicer};

use super::planner::{Mail, Planner};
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::Reduction;
use crate::number::Op;

/// The kinds of record in the mail. A record is its kind, a rank, and a block's start and shape.
const SOURCE: u64 = 0;
const TARGET: u64 = 1;
const WANTED: u64 = 2;

/// The ranks that one rank exchanges blocks with, itself included.
#[derive(Debug, Default)]
pub struct BlockMatches {
    /// The source block of each rank that has something that this one wants.
    pub sources: BTreeMap<usize, Block>,
    /// The target block of each rank that wants something that this one has.
    pub targets: BTreeMap<usize, Block>,
}

impl Planner {
    /// Matches blocks of an array whose `shape` is the same on all members. This one has `source`,
    /// and wants some regions for the sake of a `target` block. All of them lie in the array.
    ///
    /// # Errors
    ///
    /// On every member, if sources overlap, or leave a gap in what is wanted or, if they
    /// `must_tile`, anywhere.
    pub fn match_blocks(
        &self,
        shape: &[usize],
        source: Option<&Block>,
        target: Option<(&Block, &[Block])>,
        must_tile: bool,
    ) -> Result<BlockMatches, Error> {
        let (operation, source) = (self.operation()?, source.filter(|block| !block.is_empty()));
        let mut sums = vec![0; shape.len() + 1];
        if let Some(block) = source {
            sums = [block.shape(), &[1]].concat();
        }
        operation.reduce(Reduction::ToAll, &mut sums, Op::Sum)?;
        let tiles = Slicer::grid(shape, tile_grid(shape, &sums, operation.size()));
        let (tiles, rank) = (operation.check(tiles.map_err(ErrorKind::from))?, operation.rank());

        let mut mail = Mail::new();
        for (keeper, block) in source.into_iter().flat_map(|block| keepers(&tiles, block)) {
            post(&mut mail, keeper, SOURCE, rank, block);
        }
        if let Some((target, wanted)) = target {
            for (keeper, region) in wanted.iter().flat_map(|region| keepers(&tiles, region)) {
                post(&mut mail, keeper, TARGET, rank, target);
                post(&mut mail, keeper, WANTED, rank, region);
            }
        }
        let heard = self.deliver(mail)?;
        let answers = introduce(&heard, &tiles.block(rank), must_tile);
        let answers = self.deliver(self.agree(answers)?)?;
        let of_kind = |kind: u64| records(&answers, shape.len(), kind).collect();
        Ok(BlockMatches { sources: of_kind(SOURCE), targets: of_kind(TARGET) })
    }
}

/// How many tiles lie along each dimension. `sums` are the sums of the lengths of all blocks along
/// each, and then their number.
fn tile_grid(shape: &[usize], sums: &[usize], ranks: usize) -> Vec<usize> {
    let along = |(&len, &sum): (&usize, &usize)| {
        let mean = sum as f64 / sums[shape.len()] as f64;
        ((len as f64 / mean).round() as usize).min(len).min(ranks).max(1)
    };
    let mut grid: Vec<usize> = shape.iter().zip(sums).map(along).collect();
    while grid.iter().fold(1, |all: usize, &tiles| all.saturating_mul(tiles)) > ranks {
        grid.iter_mut().max().into_iter().for_each(|most| *most -= most.div_ceil(16));
    }
    grid
}

/// The ranks whose tiles `block` touches, each with that block.
fn keepers<'a>(
    tiles: &Slicer,
    block: &'a Block,
) -> impl Iterator<Item = (usize, &'a Block)> + use<'a> {
    let place = |corner: fn(Range<usize>) -> usize| {
        tiles.coordinates(tiles.owner(Vec::from_iter(block.ranges().map(corner)))?)
    };
    let corners = (!block.is_empty()).then(|| place(|all| all.start).zip(place(|all| all.end - 1)));
    let mut ranks = Vec::new();
    if let Some((first, last)) = corners.flatten() {
        ranks.push(0);
        for ((&first, &last), &count) in first.iter().zip(&last).zip(tiles.grid_shape()) {
            let along = |outer: usize| (first..=last).map(move |at| outer * count + at);
            ranks = ranks.into_iter().flat_map(along).collect();
        }
    }
    ranks.into_iter().map(move |rank| (rank, block))
}

fn post(mail: &mut Mail, dest: usize, kind: u64, rank: usize, block: &Block) {
    let words = mail.entry(dest).or_default();
    words.extend([kind, rank as u64]);
    words.extend(block.start().iter().chain(block.shape()).map(|&word| word as u64));
}

/// The rank and the block of each record of one kind.
fn records(mail: &Mail, dimensions: usize, kind: u64) -> impl Iterator<Item = (usize, Block)> {
    let all = mail.values().flat_map(move |words| words.chunks_exact(2 + 2 * dimensions));
    all.filter(move |record| record[0] == kind).filter_map(move |record| {
        let words = Vec::from_iter(record[2..].iter().map(|&word| word as usize));
        Some((record[1] as usize, Block::new(&words[..dimensions], &words[dimensions..]).ok()?))
    })
}

/// What the keeper of `tile` answers to the mail that it has `heard`.
fn introduce(heard: &Mail, tile: &Block, must_tile: bool) -> Result<Mail, String> {
    let of_kind = |kind: u64| records(heard, tile.shape().len(), kind);
    let name = |block: &Block| format!("{:?}", Vec::from_iter(block.ranges()));
    let sources = Vec::from_iter(of_kind(SOURCE));
    for (at, (rank, block)) in sources.iter().enumerate() {
        let overlaps = |(_, other): &&(usize, Block)| block.intersection(other).is_some();
        if let Some((first, other)) = sources[..at].iter().find(overlaps) {
            let (other, block) = (name(other), name(block));
            return Err(format!(
                "the block {other} of rank {first} overlaps {block} of rank {rank}"
            ));
        }
    }
    if must_tile && let Some(index) = first_gap(tile, &sources) {
        return Err(format!("the blocks leave a gap: none has the element at {index:?}"));
    }
    let mut answers = Mail::new();
    for ((rank, target), (_, region)) in of_kind(TARGET).zip(of_kind(WANTED)) {
        let Some(region) = region.intersection(tile) else { continue };
        if let Some(index) = first_gap(&region, &sources) {
            let target = name(&target);
            return Err(format!(
                "the sources leave a gap in the block {target} of rank {rank}: \
                 none has the element at {index:?}"
            ));
        }
        for (owner, source) in sources.iter().filter(|(_, own)| own.intersection(&region).is_some())
        {
            post(&mut answers, rank, SOURCE, *owner, source);
            post(&mut answers, *owner, TARGET, rank, &target);
        }
    }
    Ok(answers)
}

/// An index of `region` that none of the `blocks` has. They do not overlap, so their sizes tell in
/// which half of a region there is one.
fn first_gap(region: &Block, blocks: &[(usize, Block)]) -> Option<Vec<usize>> {
    let shared = blocks.iter().filter_map(|(_, block)| block.intersection(region));
    if shared.map(|shared| shared.len()).sum::<usize>() == region.len() {
        return None;
    }
    let (mut start, mut shape) = (region.start().to_vec(), region.shape().to_vec());
    let Some(axis) = shape.iter().position(|&len| len > 1) else { return Some(start) };
    shape[axis] /= 2;
    first_gap(&Block::new(&start, &shape).ok()?, blocks).or_else(|| {
        (start[axis], shape[axis]) =
            (start[axis] + shape[axis], region.shape()[axis] - shape[axis]);
        first_gap(&Block::new(start, shape).ok()?, blocks)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_among_very_many_writes_only_to_the_keepers_around_it() {
        for grid in [[100_000, 1, 1], [1, 400, 250], [50, 40, 50]] {
            let blocks = Slicer::grid([300_007, 4001, 999], grid).unwrap();
            let mut sums = vec![blocks.ranks(); 4];
            (0..3).for_each(|at| sums[at] = blocks.shape()[at] * (blocks.ranks() / grid[at]));
            let tiles = tile_grid(blocks.shape(), &sums, blocks.ranks());
            let tiles = Slicer::grid(blocks.shape(), tiles).unwrap();
            let block = blocks.block(54_321);
            assert_eq!(Vec::from_iter(keepers(&tiles, &block).map(|(rank, _)| rank)), [54_321]);
        }
        // One large block among tiny ones asks for more tiles than there are ranks.
        let grid = tile_grid(&[1 << 20; 3], &[1 << 21, 1 << 21, 1 << 21, 1000], 1000);
        assert!((700..=1000).contains(&grid.iter().product::<usize>()), "{grid:?}");
    }
}
