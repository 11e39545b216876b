//! Pending exchanges, partners that differ or leave, and plans that outlive their use.

use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use futures::executor::block_on;
use rankwire_exchange::Ghosts;
use rankwire_exchange::group::{Group, Halo, Op};
use rankwire_exchange::layout::{Selection, Slicer};
use rankwire_test::mpi_test;

use crate::support::assert_fails;

/// A ring of ranks, each with one row of `len` cells between two rows of ghosts.
fn ring(world: &Group, len: usize) -> Result<Halo<u64>> {
    let slicer = Slicer::along([world.size(), len], 0, world.size())?.with_periodic([true; 2])?;
    let part = Selection::subarray::<u64>(slicer.shape(), slicer.block(world.rank()?))?;
    Ok(Halo::new(world, &slicer, &part.with_ghosts_along([1, 0])?)?)
}

/// This rank's rows of that ring before and after exchange number `step`.
fn rows(world: &Group, len: usize, step: usize) -> [Vec<u64>; 2] {
    let (rank, size) = (world.rank().unwrap(), world.size());
    let row = |offset: usize| vec![(step * 100 + (rank + offset) % size) as u64; len];
    [[vec![0; len], row(0), vec![0; len]].concat(), [row(size - 1), row(0), row(1)].concat()]
}

#[mpi_test(timeout = 120)]
fn pending_exchanges_finish_in_any_order_and_dropped_ones_leave_no_trace(
    world: &Group,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(world.rank()? as u64);
    for len in [1, 20_000] {
        let halo = ring(world, len)?;
        for round in 0..3 {
            let start = |step: usize| Ok((step, halo.start(&rows(world, len, step)[0])?));
            let mut pending = (0..11).map(start).collect::<Result<Vec<_>>>()?;
            let [mut grid, due] = rows(world, len, 11);
            if round == 1 {
                halo.exchange(&mut grid)?;
                assert!(grid == due);
            }
            random.shuffle(&mut pending);
            for (step, exchange) in pending {
                match random.u8(..5) {
                    0 => continue,
                    1 => block_on(exchange.ready()),
                    2 => while !exchange.test() {},
                    3 => assert!(exchange.wait_timeout(Duration::from_secs(100))),
                    _ => {}
                }
                let [mut grid, due] = rows(world, len, step);
                exchange.wait(&mut grid)?;
                assert!(grid == due, "exchange {step} of round {round}");
            }
        }
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn an_exchange_is_not_ready_before_its_partner_has_begun(world: &Group) -> Result<()> {
    let rank = world.rank()? as u64;
    let (ghosts, mut values) = (Ghosts::new(world, &[rank], &[1 - rank])?, [rank + 5, 0]);
    if rank == 1 {
        world.barrier()?;
    }
    let pending = ghosts.start_update(&values)?;
    if rank == 0 {
        assert!(!pending.test() && !pending.wait_timeout(Duration::from_millis(5)));
        assert_eq!(pending.ready().now_or_never(), None);
        world.barrier()?;
    }
    values[0] = 99;
    block_on(pending.ready());
    assert!(pending.test());
    pending.wait(&mut values)?;
    assert_eq!(values, [99, 6 - rank]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_started_halo_serves_its_neighbour_during_a_bare_mpi_call(world: &Group) -> Result<()> {
    const LEN: usize = 1 << 16;
    let (halo, mut signal) = (ring(world, LEN)?, vec![0_u8; 1 << 16]);
    // SAFETY: both ranks make the same broadcasts.
    let bare = unsafe { world.unchecked() };
    for step in 0..6 {
        let [mut grid, due] = rows(world, LEN, step);
        // Rank 0 stays in `MPI_Bcast` until rank 1 has finished its exchange.
        if world.rank()? == 0 {
            let pending = halo.start(&grid)?;
            bare.broadcast(1, &mut signal)?;
            pending.wait(&mut grid)?;
        } else {
            halo.exchange(&mut grid)?;
            bare.broadcast(1, &mut signal)?;
        }
        assert!(grid == due);
    }
    Ok(())
}

#[mpi_test(ranks = [2, 3])]
fn a_neighbour_that_has_left_is_an_error_after_its_last_values(world: &Group) -> Result<()> {
    for len in [1, 50_000] {
        let (halo, [mut grid, due]) = (ring(world, len)?, rows(world, len, 1));
        if world.rank()? == 0 {
            (0..6).try_for_each(|_| halo.start(&grid).map(drop))?;
            drop(halo);
        } else {
            (0..6).try_for_each(|_| halo.exchange(&mut grid))?;
            let pending = halo.start(&grid)?;
            assert_fails(halo.exchange(&mut grid.clone()), "no message can come from rank 0");
            while !pending.test() {}
            let mut untouched = vec![7; grid.len()];
            assert_fails(pending.wait(&mut untouched), "no message can come from rank 0");
            assert!(grid == due && untouched == vec![7; grid.len()]);
        }
        world.barrier()?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn partners_that_differ_in_an_exchange_both_fail_and_store_nothing(world: &Group) -> Result<()> {
    const LEN: usize = 30_000;
    let is_first = world.rank()? == 0;
    // Values flow only from rank 0 to rank 1.
    let ids = Vec::from_iter(0..LEN as u64);
    let (owned, copies) = if is_first { (&ids[..], &[][..]) } else { (&[][..], &ids[..]) };
    for mistake in 0..4 {
        let (ghosts, mut values) = (Ghosts::new(world, owned, copies)?, vec![world.rank()?; LEN]);
        let outcome = match mistake {
            _ if !is_first => ghosts.update(&mut values),
            0 => ghosts.update(&mut vec![0.5_f64; LEN]),
            1 => ghosts.update(&mut vec![[9_u64; 9]; LEN]),
            2 => ghosts.update_many(&mut [&mut values.clone(), &mut values]),
            _ => ghosts.start_accumulate(&values, Op::Sum)?.wait(&mut values),
        };
        assert_fails(outcome, "has made another exchange than this rank");
        assert_fails(ghosts.update(&mut values), "has made another exchange than this rank");
        assert!(values == vec![world.rank()?; LEN]);
    }
    Ok(())
}

#[mpi_test(ranks = [1, 2, 3])]
fn the_job_ends_in_order_beside_forgotten_plans_and_exchanges(world: &Group) -> Result<()> {
    let (halo, [grid, _]) = (ring(world, 50_000)?, rows(world, 50_000, 0));
    for _ in 0..7 * world.rank()? {
        std::mem::forget(halo.start(&grid)?);
    }
    std::mem::forget(halo);
    Ok(())
}

#[mpi_test(ranks = 2, should_fail = ["stalled", "halo, for rank 1"])]
fn a_stalled_exchange_names_its_partner(world: &Group) -> Result<()> {
    let halo = ring(world, 1)?;
    if world.rank()? == 0 {
        world.set_stall_abort(Some(Duration::from_millis(200)));
        halo.exchange(&mut [0; 3])?;
    }
    Ok(world.barrier()?)
}
