//! A rank that polls hears what a rank that waits hears.

use std::time::{Duration, Instant};

use anyhow::Result;
use rankwire_group::layout::Layout;
use rankwire_group::{Batch, ErrorKind, Group, Source};
use rankwire_test::mpi_test;

use crate::samples::ring;

#[mpi_test(ranks = 2, timeout = 20)]
fn a_test_turns_true_when_the_sender_has_left(world: &Group) -> Result<()> {
    if world.rank()? == 0 {
        return Ok(());
    }
    for source in [Source::Rank(0), Source::Any] {
        let receive = world.irecv_vec::<u8>(source, 0)?;
        while !receive.test() {}
        // The wait has nothing left to find out.
        world.set_stall_abort(Some(Duration::from_nanos(1)));
        assert_eq!(receive.wait().unwrap_err().kind(), &ErrorKind::Deserted(source));
        world.set_stall_abort(None);
    }
    let batch = Batch::new().recv(0, 0, Layout::of::<u8>());
    let pending = world.start_batch::<u8>(&batch, &[])?;
    while !pending.test() {}
    assert_eq!(pending.wait(&mut [0]).unwrap_err().kind(), &ErrorKind::Deserted(Source::Rank(0)));
    Ok(())
}

/// Calls `poll` for a second and a half, and keeps the processor busy in between.
fn compute_and(mut poll: impl FnMut()) {
    for _ in 0..300 {
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(5) {}
        poll();
    }
}

#[mpi_test(ranks = [1, 2], timeout = 20)]
fn a_rank_that_computes_between_its_tests_can_still_send_to_itself(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        return Ok(());
    }
    world.set_stall_abort(Some(Duration::from_secs(1)));
    let receives = [world.irecv_vec::<u8>(0, 0)?, world.irecv_vec(Source::Any, 0)?];
    compute_and(|| assert!(!receives.iter().any(|receive| receive.test())));
    for receive in receives {
        world.send(0, 0, &[7_u8])?;
        assert_eq!(receive.wait()?.0, [7]);
    }
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20)]
fn the_first_test_after_other_work_does_not_count_the_polls_before_it(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        return Ok(());
    }
    let deserted = world.irecv_vec::<u8>(Source::Any, 0)?;
    while !deserted.test() {}
    world.send(0, 1, &[6_u8])?;
    world.recv_vec::<u8>(0, 1)?;
    assert!(!world.irecv_vec::<u8>(Source::Any, 2)?.test());
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 30)]
fn a_rank_that_communicates_between_its_tests_is_not_stalled(world: &Group) -> Result<()> {
    world.set_stall_abort(Some(Duration::from_secs(1)));
    let stop = world.irecv_vec::<u8>(ring(world)?.0, 0)?;
    for _ in 0..150 {
        assert!(!stop.test());
        std::thread::sleep(Duration::from_millis(10));
        world.barrier()?;
    }
    Ok(())
}

fn poll_until_ended(world: &Group, mut poll: impl FnMut() -> Result<bool>) -> Result<()> {
    world.barrier()?;
    world.set_stall_report(Some(Duration::from_millis(100)));
    world.set_stall_abort(Some(Duration::from_secs(1)));
    while !poll()? {}
    Ok(())
}

#[mpi_test(
    ranks = 2,
    timeout = 20,
    should_fail = [
        "rank 0: warning: has waited 100ms in group \"all\", irecv, for rank 1, tag 5",
        "rank 1: warning: has waited 100ms in group \"all\", try_probe, for rank 0, tag 5",
        "stalled for 1s",
    ],
)]
fn ranks_that_poll_for_each_other_are_reported_and_ended(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        return poll_until_ended(world, || {
            std::thread::sleep(Duration::from_millis(5));
            Ok(world.try_probe(0, 5)?.is_some())
        });
    }
    let receive = world.irecv_vec::<u8>(1, 5)?;
    poll_until_ended(world, || Ok(receive.test()))
}

#[mpi_test(ranks = 2, timeout = 20, should_fail = "stalled for 1s in group \"all\", isend")]
fn a_rank_that_polls_its_send_is_ended(world: &Group) -> Result<()> {
    world.barrier()?;
    if world.rank()? == 1 {
        // Intel MPI would take in a message of any length while this rank called it.
        std::thread::sleep(Duration::from_secs(600));
    }
    world.set_stall_abort(Some(Duration::from_secs(1)));
    // Testing one that has long finished is no sign of life.
    let (finished, send) = (world.isend(1, 6, [0_u8])?, world.isend(1, 5, vec![0_u8; 256 << 20])?);
    while !(finished.test() && send.test()) {}
    Ok(())
}
