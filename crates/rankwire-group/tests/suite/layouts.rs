//! Messages through layouts, and halos against a grid that every rank can compute.

use anyhow::Result;
use rankwire_group::layout::{Layout, Order, Selection, Slicer};
use rankwire_group::{Batch, Group, Halo};
use rankwire_test::mpi_test;

use crate::samples::{Padded, Sample, assert_all_fail, assert_fails, ring, share};

#[mpi_test(ranks = [1, 2, 3])]
fn scattered_parts_travel_and_bad_layouts_are_refused(world: &Group) -> Result<()> {
    let (rank, (next, previous)) = (world.rank()?, ring(world)?);
    let numbers =
        |rank: usize| -> Vec<u32> { (0..60_000).map(|index| index * 10 + rank as u32).collect() };
    let even = Layout::of::<u32>().vector(30_000, 1, 2)?;

    // The received part overlaps the sent one.
    let (mut own, theirs) = (numbers(rank), numbers(previous));
    let front = Layout::of::<u32>().contiguous(30_000)?;
    let batch = Batch::new().send(next, 0, even.clone()).recv(previous, 0, front.clone());
    assert_eq!(world.run_batch(&batch, &mut own)?[0].source(), previous);
    assert!(own[..30_000].iter().eq(theirs.iter().step_by(2)));
    assert!(own[30_000..] == numbers(rank)[30_000..]);

    // A layout on one side meets a slice on the other, also for padded elements.
    let structs: Vec<Padded> = share(rank, 0, 6);
    let alternate = Layout::of::<Padded>().vector(3, 1, 2)?;
    let pending = world.irecv_vec::<Padded>(previous, 1)?;
    world.send_layout(next, 1, &alternate, &structs)?;
    assert!(
        pending.wait()?.0.into_iter().eq(share::<Padded>(previous, 0, 6).into_iter().step_by(2))
    );
    drop(world.isend(next, 2, [1, 2, 3].map(Padded::at))?);
    let mut spread = [Padded::at(0); 5];
    world.recv_layout_into(&alternate, &mut spread, previous, 2)?;
    assert_eq!(spread, [1, 0, 2, 0, 3].map(Padded::at));

    assert!(matches!(
        world.send_layout(next, 3, &even, &own[..100]).unwrap_err().kind(),
        rankwire_group::ErrorKind::Layout(_)
    ));
    assert_fails(world.send_layout(next, 3, &Layout::bytes(32), &structs), "padding");
    let before = own.clone();
    let short = Batch::new()
        .send(next, 3, even.clone())
        .send(next, 4, Layout::bytes(8))
        .recv(previous, 3, even.shifted(4)?)
        .recv(previous, 4, front);
    assert_fails(world.run_batch(&short, &mut own), "does not fit a layout of 120000 bytes");
    assert!(own == before);
    Ok(())
}

#[mpi_test(ranks = [1, 2])]
fn a_started_batch_has_packed_its_sends(world: &Group) -> Result<()> {
    let (rank, (next, previous)) = (world.rank()?, ring(world)?);
    let even = Layout::of::<usize>().vector(20_000, 1, 2)?;
    let batch = Batch::new().send(next, 0, even.clone()).recv(previous, 0, even);
    let mut data = vec![rank; 40_000];
    let pending = world.start_batch(&batch, &data)?;
    data.fill(99);
    while !pending.test() {}
    pending.wait(&mut data)?;
    assert!(data == [previous, 99].repeat(20_000));
    Ok(())
}

const OUTSIDE: i64 = -1;

fn check_halo(
    world: &Group,
    slicer: &Slicer,
    periodic: [bool; 3],
    ghosts: [usize; 3],
    order: Order,
) -> Result<()> {
    let slicer = slicer.clone().with_periodic(periodic)?;
    let block = slicer.block(world.rank()?);
    let part = Selection::subarray::<i64>(slicer.shape(), &block)?
        .with_ghosts_along(ghosts)?
        .with_order(order)?;
    let (mut grid, mut expected): (Vec<i64>, Vec<i64>) = (Vec::new(), Vec::new());
    for mut flat in 0..part.memory_len() {
        let (mut value, mut owned, mut exists) = (0, true, world.rank()? < slicer.ranks());
        for axis in if order == Order::C { [2, 1, 0] } else { [0, 1, 2] } {
            let local = (flat % part.memory_shape()[axis]) as i64 - ghosts[axis] as i64;
            flat /= part.memory_shape()[axis];
            let (global, len) = (block.start()[axis] as i64 + local, slicer.shape()[axis] as i64);
            value += global.rem_euclid(len) * 1000_i64.pow(axis as u32);
            owned &= (0..block.shape()[axis] as i64).contains(&local);
            exists &= periodic[axis] || (0..len).contains(&global);
        }
        grid.push(if owned { value } else { OUTSIDE });
        expected.push(if exists { value } else { OUTSIDE });
    }
    let halo = Halo::new(world, &slicer, &part)?;
    let mut twin = grid.clone();
    halo.exchange(&mut grid)?;
    assert!(grid == expected, "{slicer:?} with {ghosts:?} in {order:?}");
    halo.start(&twin)?.wait(&mut twin)?;
    assert!(twin == expected);
    Ok(())
}

#[mpi_test(timeout = 120)]
fn a_halo_fills_faces_edges_and_corners(world: &Group) -> Result<()> {
    let size = world.size();
    let balanced = Slicer::balanced([31, 23, 18], size)?;
    check_halo(world, &balanced, [true; 3], [1; 3], Order::C)?;
    check_halo(world, &balanced, [false, true, false], [2, 1, 0], Order::Fortran)?;
    // Blocks that are thinner than the ghost layer or empty, and a rank beyond the grid.
    check_halo(
        world,
        &Slicer::along([3, 2, 4], 0, size)?,
        [true, true, false],
        [4, 3, 1],
        Order::C,
    )?;
    check_halo(
        world,
        &Slicer::along([2, 9, 2], 1, (size - 1).max(1))?,
        [false; 3],
        [2; 3],
        Order::C,
    )?;

    let own = Selection::subarray::<i64>(balanced.shape(), balanced.block(world.rank()?))?;
    assert_all_fail(world, Halo::<f64>::new(world, &balanced, &own), "holds i64, not f64");
    assert_all_fail(world, Halo::<i64>::new(world, &balanced, &own), "has no ghost cells");
    assert_fails(
        Halo::<i64>::new(world, &balanced, &own.clone().with_ghosts(1)?)?.exchange(&mut []),
        "the grid has 0 elements",
    );
    if size > 1 {
        let differing = own.with_ghosts(1 + usize::from(world.rank()? == 1))?;
        assert_all_fail(world, Halo::<i64>::new(world, &balanced, &differing), "ghosts [1, 1, 1]");
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_dropped_halo_exchange_does_not_feed_the_next_one(world: &Group) -> Result<()> {
    let slicer = Slicer::along([2], 0, 2)?.with_periodic([true])?;
    let part = Selection::subarray::<u8>([2], slicer.block(world.rank()?))?.with_ghosts(1)?;
    let halo = Halo::new(world, &slicer, &part)?;
    // Rank 0 gives up before its neighbour has sent anything.
    for turn in 0..2 {
        if world.rank()? == turn {
            drop(halo.start(&[0_u8, 1, 0])?);
        }
        world.barrier()?;
    }
    let mut grid = [0, 2, 0];
    halo.exchange(&mut grid)?;
    assert_eq!(grid, [2; 3]);
    Ok(())
}
