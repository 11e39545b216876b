//! A rank that fails or stalls ends the job, and the log says why.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rankwire_group::{Group, Source};
use rankwire_test::mpi_test;

use crate::samples::ring;

#[mpi_test(ranks = 2.., timeout = 30, should_fail = ["rankwire: rank 1: panicked at", "out of fuel"])]
fn a_panic_beside_a_barrier_ends_the_job(world: &Group) -> Result<()> {
    let _pending = (world.irecv_vec::<u8>(0, 0)?, world.isend(0, 0, vec![0_u8; 1 << 20])?);
    assert!(world.rank()? != 1, "out of fuel");
    Ok(world.barrier()?)
}

#[mpi_test(
    ranks = [1, 3],
    timeout = 20,
    should_fail = "rankwire: rank 0: reading the mesh: out of fuel",
    check_output = |output| assert_eq!(output.count("rankwire: "), 1),
)]
fn an_error_is_reported_with_its_causes_and_nothing_else(world: &Group) -> Result<()> {
    let team = world.subgroup("team", 0..world.size())?;
    let _pending = (team.irecv_vec::<u8>(0, 0)?, team.isend(0, 1, vec![0_u8; 1 << 20])?);
    if world.rank()? == 0 {
        return Err(std::io::Error::other("out of fuel")).context("reading the mesh");
    }
    Ok(team.barrier()?)
}

#[mpi_test(
    ranks = 3..,
    timeout = 30,
    should_fail = "rankwire: ranks 1-",
    check_output = |output| assert_eq!(output.count("out of fuel"), 1),
)]
fn ranks_with_the_same_error_share_one_line(world: &Group) -> Result<()> {
    world.barrier()?;
    ensure!(world.rank()? == 0, "out of fuel");
    Ok(world.barrier()?)
}

#[mpi_test(
    ranks = 3,
    timeout = 20,
    should_fail = "rankwire: rank 1: out of fuel",
    check_output = |output| assert_eq!(output.count("out of fuel"), 1),
)]
fn the_job_ends_while_rank_zero_is_busy_elsewhere(world: &Group) -> Result<()> {
    world.barrier()?;
    ensure!(world.rank()? == 0, "out of fuel");
    std::thread::sleep(Duration::from_secs(600));
    Ok(())
}

#[mpi_test(ranks = [2, 3], timeout = 20, should_fail = "but rank 1 calls finish")]
fn a_rank_that_leaves_early_is_a_mismatch(world: &Group) -> Result<()> {
    if world.rank()? != 1 {
        // Not even ignoring the error makes the job succeed.
        let _ = world.barrier();
    }
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20, should_fail = "no message can come from any rank")]
fn a_receive_from_ranks_that_have_finished_ends_the_job(world: &Group) -> Result<()> {
    if world.rank()? == 0 {
        world.recv_vec::<u8>(Source::Any, 0)?;
    }
    Ok(())
}

#[mpi_test(
    ranks = 2,
    timeout = 20,
    should_fail = [
        "rank 0: warning: has waited 100ms in group \"all\", recv_vec (fluxes), for rank 1, tag 5",
        "rank 1: warning: has waited 100ms in group \"all\", recv_vec (fluxes), for rank 0, tag 5",
        "for rank 1, tag 5; a message from rank 1 with tag 6 waits to be received",
        "stalled for 1s in group \"all\", recv_vec (fluxes)",
    ],
)]
fn a_deadlock_is_reported_and_then_ends_the_job(world: &Group) -> Result<()> {
    world.send(ring(world)?.0, 6, &[0_u8])?;
    world.barrier()?;
    world.set_stall_report(Some(Duration::from_millis(100)));
    world.set_stall_abort(Some(Duration::from_secs(1)));
    world.with_label("fluxes").recv_vec::<u8>(ring(world)?.0, 5)?;
    Ok(())
}

#[mpi_test(
    ranks = 2,
    timeout = 20,
    should_fail = "stalled for 300ms in group \"all\", broadcast with rank 0 as its root, for other members"
)]
fn a_stalled_collective_does_not_blame_its_root(world: &Group) -> Result<()> {
    world.barrier()?;
    world.set_stall_abort(Some(Duration::from_millis(300)));
    match world.rank()? {
        0 => world.broadcast(0, &mut [0_u8])?,
        _ => std::thread::sleep(Duration::from_secs(15)),
    }
    Ok(())
}

/// That crate ignores return codes, so its errors must stay fatal. Open MPI 4 sometimes garbles
/// its own account of one, so the test looks only at how far the rank gets.
#[cfg(feature = "mpi-0_8")]
#[mpi_test(
    ranks = 2,
    timeout = 20,
    should_fail = "before the short receive",
    check_output = |out| assert_eq!(out.count("after the short receive"), 0),
)]
fn an_error_in_the_mpi_crate_still_ends_the_job(world: &Group) -> Result<()> {
    use mpi::traits::{Communicator, Destination, Source};

    let raw = mpi::topology::SimpleCommunicator::world();
    match world.rank()? {
        0 => raw.process_at_rank(1).send(&[0_u8; 16]),
        _ => {
            println!("before the short receive");
            raw.process_at_rank(0).receive_into(&mut [0_u8; 16][..8]);
            println!("after the short receive");
        }
    }
    Ok(())
}
