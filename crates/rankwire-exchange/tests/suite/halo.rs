//! Halos on any blocks.

use std::collections::HashMap;

use anyhow::Result;
use fastrand::Rng;
use rankwire_exchange::group::{Group, Halo, Op};
use rankwire_exchange::layout::{Block, Selection, Slicer};
use rankwire_test::mpi_test;

use crate::support::{Padded, any_order, assert_fails, fails_on_all, slots, tiling};

/// For each slot of `part`, the cell that it holds or that a halo fills it from, and whether it is
/// a ghost.
fn cells(part: &Selection, periodic: &[bool], faces: bool) -> Vec<Option<(u64, bool)>> {
    let cell = |(index, outside): (Vec<i64>, usize)| {
        let mut axes = index.into_iter().zip(part.shape()).zip(periodic);
        let cell = axes.try_fold(1, |cell, ((at, &len), &wraps)| {
            (wraps || (0..len as i64).contains(&at)).then(|| cell * 100 + at.rem_euclid(len as i64))
        });
        cell.filter(|_| outside < 2 || !faces).map(|cell| (cell as u64, outside > 0))
    };
    slots(part).into_iter().map(cell).collect()
}

#[mpi_test(timeout = 240)]
fn halos_on_random_blocks_fill_and_accumulate_as_modelled(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    for seed in 0..24 {
        let random = &mut Rng::with_seed(seed);
        let shape = Vec::from_iter((0..=seed % 3).map(|_| random.usize(1..8)));
        let periodic = Vec::from_iter(shape.iter().map(|_| random.u8(..3) > 0));
        let mut widths = Vec::from_iter(shape.iter().map(|_| random.usize(..4)));
        widths[random.usize(..shape.len())] += 1;
        let (order, faces, blocks) =
            (any_order(random), seed % 4 == 3, tiling(random, &shape, size));
        // Only its shape and its periods count.
        let slicer = Slicer::along(&shape, 0, size + 1)?.with_periodic(&periodic)?;
        let part = |selection: Selection| selection.with_ghosts_along(&widths)?.with_order(order);
        let own = part(Selection::subarray::<u64>(&shape, &blocks[rank])?)?;
        let own_cells = cells(&own, &periodic, faces);
        let grid = |step: u64, has_ghosts: bool| -> Vec<u64> {
            let known = own_cells.iter().map(|cell| cell.filter(|(_, ghost)| has_ghosts || !ghost));
            known.map(|cell| cell.map_or(0, |(cell, _)| cell * step)).collect()
        };

        let halo = if faces { Halo::faces_only } else { Halo::new }(world, &slicer, &own)?;
        let [mut first, mut second, mut third] = [1, 2, 3].map(|step| grid(step, false));
        let pending = halo.start(&first)?;
        halo.exchange_many(&mut [&mut second, &mut third])?;
        pending.wait(&mut first)?;
        assert_eq!([first, second, third], [1, 2, 3].map(|step| grid(step, true)), "seed {seed}");

        let term = |rank: usize, slot: usize| (rank * 1000 + slot) as u64;
        let mut sums: HashMap<u64, u64> = HashMap::new();
        for (rank, block) in blocks.iter().enumerate() {
            let theirs =
                cells(&part(Selection::subarray::<u64>(&shape, block)?)?, &periodic, faces);
            for (slot, cell) in theirs.into_iter().enumerate() {
                cell.iter()
                    .for_each(|&(cell, _)| *sums.entry(cell).or_default() += term(rank, slot));
            }
        }
        let mut terms = Vec::from_iter((0..own.memory_len()).map(|slot| term(rank, slot)));
        halo.accumulate(&mut terms, Op::Sum)?;
        let due = own_cells.iter().enumerate().map(|(slot, cell)| match cell {
            Some((cell, false)) => sums[cell],
            _ => term(rank, slot),
        });
        assert_eq!(terms, Vec::from_iter(due), "seed {seed}");

        let own = part(Selection::subarray::<Padded>(&shape, &blocks[rank])?)?;
        let padded = |has_ghosts| Vec::from_iter(grid(1, has_ghosts).into_iter().map(Padded::of));
        let halo = if faces { Halo::faces_only } else { Halo::new }(world, &slicer, &own)?;
        let mut structs = padded(false);
        halo.exchange(&mut structs)?;
        assert_eq!(structs, padded(true), "seed {seed}");
    }
    Ok(())
}

#[mpi_test]
fn accumulated_ones_count_the_copies_of_each_cell(world: &Group) -> Result<()> {
    let (size, shape) = (world.size(), [world.size(), 1]);
    let slicer = Slicer::along(shape, 0, size)?.with_periodic([true; 2])?;
    let part = Selection::subarray::<f32>(shape, slicer.block(world.rank()?))?.with_ghosts(3)?;
    let (halo, mut ones) = (Halo::new(world, &slicer, &part)?, [1.0_f32; 49]);
    assert_fails(halo.accumulate(&mut ones, Op::BitOr), "bitwise or is not defined for f32");
    halo.accumulate(&mut ones, Op::Sum)?;
    // Each rank has one cell, and 49 slots that all are copies of some cell.
    assert_eq!((ones[24], ones.iter().sum::<f32>()), (49.0, 97.0));
    Ok(())
}

#[mpi_test(ranks = 3)]
fn the_blocks_of_a_halo_need_only_tile_the_grid(world: &Group) -> Result<()> {
    let (rank, slicer) = (world.rank()?, Slicer::balanced([4, 4], 3)?);
    let part = |last: Block| -> Result<Selection> {
        let blocks = [Block::new([0, 0], [2, 4])?, Block::new([2, 0], [2, 3])?, last];
        Ok(Selection::subarray::<u64>([4, 4], &blocks[rank])?.with_ghosts(1)?)
    };
    let plan = |part: &Selection| Halo::<u64>::new(world, &slicer, part);
    let own = part(Block::new([2, 3], [2, 1])?)?;
    let (due, mut grid): (Vec<u64>, Vec<u64>) = (cells(&own, &[false; 2], false).into_iter())
        .map(|cell| cell.map_or((0, 0), |(cell, ghost)| (cell, if ghost { 0 } else { cell })))
        .unzip();
    let envelopes = plan(&own)?.start(&grid)?.wait(&mut grid)?;
    assert_eq!(grid, due);
    let sizes = Vec::from_iter(envelopes.iter().map(|one| (one.source(), one.size() / 8)));
    assert_eq!(sizes, [[(1, 3), (2, 1)], [(0, 4), (2, 2)], [(0, 2), (1, 2)]][rank]);

    let gap = "the blocks leave a gap: none has the element at [3, 3]";
    fails_on_all(world, plan(&part(Block::new([2, 3], [1, 1])?)?), gap);
    let overlap = "the block [2..4, 0..3] of rank 1 overlaps [2..4, 2..4] of rank 2";
    fails_on_all(world, plan(&part(Block::new([2, 2], [2, 2])?)?), overlap);
    let list = Selection::indexed::<u64>(16, [0])?;
    fails_on_all(world, plan(&list), "an index list");
    let differing = if rank == 1 { Halo::<u64>::faces_only } else { Halo::new };
    fails_on_all(world, differing(world, &slicer, &own), "of faces only");
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_started_exchange_stores_into_a_buffer_that_is_longer_than_the_grid(
    world: &Group,
) -> Result<()> {
    let (rank, slicer) = (world.rank()?, Slicer::along([2], 0, 2)?.with_periodic([true])?);
    let part = Selection::subarray::<usize>([2], slicer.block(rank))?.with_ghosts(1)?;
    let mut buffer = [9, rank, 9, 9];
    Halo::new(world, &slicer, &part)?.start(&buffer[..3])?.wait(&mut buffer)?;
    assert_eq!(buffer, [1 - rank, rank, 1 - rank, 9]);
    Ok(())
}
