//! Waits for a lock that somebody else keeps.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::Layout;
use rankwire_file::sieve::{Lock, SievedFile};
use rankwire_file::{SharedFile, View};
use rankwire_test::mpi_test;

use crate::scratch;

#[mpi_test(
    ranks = 1,
    check_output = |output| {
        assert_eq!(output.count("rank 0: warning: has waited 300ms in a lock on bytes 2..5 of"), 1)
    },
)]
fn a_long_wait_is_reported_and_then_the_write_goes_on(world: &Group) -> Result<()> {
    let mut file = SharedFile::create(world, scratch("file"))?;
    let mut stranger = SievedFile::update(scratch("file"))?;
    let mut access = stranger.access();
    access.lock(0..100, Lock::Exclusive)?;
    world.set_stall_report(Some(Duration::from_millis(300)));
    thread::scope(|scope| {
        scope.spawn(move || {
            thread::sleep(Duration::from_secs(2));
            drop(access);
        });
        file.write_view(&View::contiguous(2), 0, b"new")
    })?;
    // A wait that is over is no stall.
    world.set_stall_abort(Some(Duration::from_secs(1)));
    file.write_view(&View::contiguous(5), 0, b"!")?;
    thread::sleep(Duration::from_millis(1500));
    world.set_stall_abort(None);
    assert_eq!(std::fs::read(scratch("file"))?, b"\0\0new!");
    Ok(())
}

#[mpi_test(ranks = 2, should_fail = ["rank 0: stalled for 1s in a lock on", "kept", "crashed"])]
fn the_wait_of_an_aggregator_ends_the_job_if_stalls_are_to(world: &Group) -> Result<()> {
    let (rank, mut file) = (world.rank()?, SharedFile::create(world, scratch("kept"))?);
    let mut stranger = SievedFile::update(scratch("kept"))?;
    let mut access = stranger.access();
    if rank == 0 {
        access.lock(0..1, Lock::Exclusive)?;
        world.set_stall_abort(Some(Duration::from_secs(1)));
    }
    let view = View::new(rank as u64, &Layout::bytes(1).resized(0, 2)?)?;
    file.write_view_all(&view, 0, &[1_u8; 10])?;
    Ok(())
}
