//! Remaps between random splits.

use anyhow::Result;
use fastrand::Rng;
use rankwire_exchange::group::Group;
use rankwire_exchange::layout::{Block, Order, Selection};
use rankwire_exchange::{Remap, RemapOptions};
use rankwire_test::mpi_test;

use crate::support::{Padded, any_order, assert_fails, fails_on_all, slots, tiling, unflatten};

/// A rank's selection, and the index in the source array of what each slot of its memory holds.
type Side = (Option<Selection>, Vec<Option<Vec<usize>>>);

/// This rank's side of a random split over some of the ranks. Dimension d of the array is
/// dimension `axes[d]` of the source.
fn blocks(
    random: &mut Rng,
    world: &Group,
    source: &[usize],
    axes: &[usize],
    order: Order,
) -> Result<Side> {
    let shape = Vec::from_iter(axes.iter().map(|&axis| source[axis]));
    let ranks = random.usize(1..=world.size());
    let (blocks, first) = (tiling(random, &shape, ranks), random.usize(..world.size()));
    let widths =
        Vec::from_iter(shape.iter().map(|_| (random.usize(..3) + world.rank().unwrap()) % 3));
    let Some(block) = blocks.get((world.rank()? + first) % world.size()) else {
        return Ok((None, Vec::new()));
    };
    let part =
        Selection::subarray::<u64>(&shape, block)?.with_ghosts_along(widths)?.with_order(order)?;
    let in_source = |(index, outside): (Vec<i64>, usize)| {
        let along = |axis: usize| index[axes.iter().position(|&own| own == axis).unwrap()] as usize;
        (outside == 0).then(|| (0..axes.len()).map(along).collect())
    };
    let held = slots(&part).into_iter().map(in_source).collect();
    Ok((Some(part), held))
}

/// The same for index lists into the flat array, with unused slots.
fn lists(random: &mut Rng, world: &Group, source: &[usize], order: Order) -> Result<Side> {
    let (len, ranks) = (source.iter().product(), random.usize(1..=world.size()));
    let mut all = Vec::from_iter((0..len).map(Some).chain([None; 5]));
    random.shuffle(&mut all);
    all.retain(|_| Some(random.usize(..ranks)) == world.rank().ok());
    let held = all.iter().map(|flat| flat.map(|flat| unflatten(flat, source, order))).collect();
    Ok((Some(Selection::indexed::<u64>(len, all)?.with_order(order)?), held))
}

/// Runs the remap in every form, and then back.
fn check(
    world: &Group,
    source: &Side,
    target: &Side,
    options: RemapOptions,
    seed: u64,
) -> Result<()> {
    let filled = |side: &Side, step: u64| -> Vec<u64> {
        let value = |index: &Vec<usize>| index.iter().fold(step, |all, &at| all * 1000 + at as u64);
        side.1.iter().map(|index| index.as_ref().map_or(0, value)).collect()
    };
    let remap = Remap::with_options(world, source.0.as_ref(), target.0.as_ref(), options)?;
    let [mut first, mut second, mut third, mut fourth] = [(); 4].map(|()| vec![0; target.1.len()]);
    remap.run(&filled(source, 1), &mut first)?;
    let pending = remap.start(&filled(source, 2))?;
    remap.run_many(&[&filled(source, 3), &filled(source, 4)], &mut [&mut third, &mut fourth])?;
    pending.wait(&mut second)?;
    assert!(
        [first, second, third, fourth] == [1, 2, 3, 4].map(|step| filled(target, step)),
        "seed {seed}"
    );

    let mut again = vec![0; source.1.len()];
    remap.reversed()?.run(&filled(target, 5), &mut again)?;
    assert!(again == filled(source, 5), "seed {seed}");
    Ok(())
}

#[mpi_test(timeout = 240)]
fn random_remaps_move_each_element_there_and_back(world: &Group) -> Result<()> {
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let count = random.usize(1..=4);
        let shape =
            Vec::from_iter((0..count).map(|_| random.usize(1..[900, 45, 14, 7][count - 1])));
        let (same, mut axes) = (Vec::from_iter(0..count), Vec::from_iter(0..count));
        random.shuffle(&mut axes);
        // The smallest bound makes many chunks, and need not be the same on all ranks.
        let bound = [0, 20_000, 1 << 30][(random.usize(..3) + world.rank()? % 2) % 3];
        let (options, order) = (RemapOptions::new().with_buffer_size(bound), any_order(random));
        let mut side = |is_list: bool| match is_list {
            true => lists(random, world, &shape, order),
            false => blocks(random, world, &shape, &same, order),
        };
        let source = side([3, 4].contains(&(seed % 6)))?;
        if seed % 6 < 3 {
            let order = any_order(random);
            let target = blocks(random, world, &shape, &axes, order)?;
            check(world, &source, &target, options.with_axes(axes), seed)?;
        } else {
            check(world, &source, &side(seed % 6 > 3)?, options, seed)?;
        }
    }
    Ok(())
}

#[mpi_test(ranks = [1, 2, 3])]
fn overlapping_targets_are_filled_but_have_no_way_back(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let own = Selection::subarray::<Padded>([size], Block::new([rank], [1])?)?;
    let indices = [size - 1, 0, rank, 0];
    let ring = Selection::indexed_for_reading::<Padded>(size, indices)?;
    let all = Selection::subarray::<Padded>([size], Block::new([0], [size])?)?;
    for (target, due) in [(&ring, indices.to_vec()), (&all, (0..size).collect())] {
        let (remap, mut values) =
            (Remap::new(world, &own, target)?, vec![Padded::of(99); due.len()]);
        remap.run(&[Padded::of(rank as u64)], &mut values)?;
        assert!(values.into_iter().eq(due.iter().map(|&index| Padded::of(index as u64))));
        if due.len() > 1 {
            fails_on_all(world, remap.reversed(), "the targets overlap");
        }
    }
    Ok(())
}

#[mpi_test(ranks = [2, 3])]
fn sources_that_overlap_or_leave_a_gap_are_named_on_all_ranks(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    let rows = |start: usize, len: usize| {
        Selection::subarray::<u8>([6, 4], Block::new([start, 0], [len, 4])?)
    };
    let by_rank =
        |first: &Selection, second: &Selection| [first, second].get(rank).copied().cloned();
    let plan = |source: &Option<Selection>, target: &Option<Selection>| {
        Remap::<u8>::new(world, source.as_ref(), target.as_ref())
    };
    let (top, bottom) = (rows(0, 3)?, rows(3, 3)?);
    let (halves, flat) = (by_rank(&top, &bottom), Some(Selection::indexed::<u8>(24, [12])?));
    let (gap, overlap) = (by_rank(&top, &rows(4, 2)?), by_rank(&top, &rows(2, 4)?));
    let other = Selection::subarray::<u8>([4, 6], Block::new([0, 0], [4, 6])?)?;
    let wide = Selection::subarray::<u16>([6, 4], Block::new([3, 0], [3, 4])?)?;
    for (source, target, phrase) in [
        (
            &gap,
            &halves,
            "a gap in the block [3..6, 0..4] of rank 1: none has the element at [3, 0]",
        ),
        (&overlap, &halves, "the block [0..3, 0..4] of rank 0 overlaps [2..6, 0..4] of rank 1"),
        (&gap, &flat, "nobody owns element 12, which rank 0 needs"),
        (&overlap, &flat, "is owned twice: by rank 0 and by rank 1"),
        (&halves, &Some(other.clone()), "needs a target of [6, 4], and not [4, 6]"),
        (&halves, &by_rank(&top, &other), "its target is of [4, 6] in C order, but that of rank 0"),
        (&halves, &Some(Selection::indexed::<u8>(25, [0])?), "but the target of [25]"),
        (&halves, &by_rank(&top, &wide), "the selection holds u16, not u8"),
        (&None, &halves, "no member has a source"),
    ] {
        fails_on_all(world, plan(source, target), phrase);
    }
    let permuted = |axes: [usize; 2]| {
        Remap::<u8>::with_options(
            world,
            halves.as_ref(),
            &other,
            RemapOptions::new().with_axes(axes),
        )
    };
    fails_on_all(world, permuted([1, 1]), "the axes [1, 1] are no permutation");
    fails_on_all(world, permuted(if rank == 0 { [0, 1] } else { [1, 0] }), "axes [1, 0]");

    // A gap that no target meets is no mistake.
    let remap = plan(&gap, &Some(top))?;
    assert_fails(remap.run(&[0; 13], &mut [0; 12]), "the array has 13 elements");
    assert_fails(remap.run_many(&[], &mut [&mut [0; 12]]), "0 source arrays, but 1 targets");
    Ok(())
}
