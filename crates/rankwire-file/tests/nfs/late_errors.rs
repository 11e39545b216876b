//! Writes that the server refuses after they have returned, and what a sync makes durable.

use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::{env, fs};

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::{Block, Selection};
use rankwire_file::sieve::SievedFile;
use rankwire_file::{SharedFile, View};
use rankwire_test::mpi_test;

use crate::client::{self, Locks, Mount, syncs_of};
use crate::{on_root, refused, scratch};

/// A file of which the server takes only the half of rank 0.
fn over_quota(world: &Group, sync_reports: bool) -> Result<SharedFile> {
    client::mount(Mount { quota: 10_000, sync_reports, ..Mount::default() });
    let half = Selection::subarray::<u8>([16_384], Block::new([8192 * world.rank()?], [8192])?)?;
    let mut file = SharedFile::create(world, scratch("out.npy"))?;
    file.write_npy_all(&half, &[1_u8; 8192])?;
    Ok(file)
}

#[mpi_test(ranks = 2, should_fail = ["rank 1: ", "out.npy", "quota exceeded", "dropped"])]
fn a_write_that_fails_when_the_file_is_dropped_fails_the_job(world: &Group) -> Result<()> {
    over_quota(world, false).map(drop)
}

#[mpi_test(ranks = 1, should_fail = ["alone", "quota exceeded", "dropped"])]
fn so_does_that_of_a_sieved_file(_: &Group) -> Result<()> {
    client::mount(Mount { quota: 2, ..Mount::default() });
    SievedFile::create(scratch("alone"))?.write_view(&View::contiguous(0), 0, b"too long")?;
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_failure_that_a_call_has_returned_is_the_programs_to_handle(world: &Group) -> Result<()> {
    let phrases = ["on rank 1", "out.npy", "quota exceeded"];
    for sync_reports in [true, false] {
        let error = refused(world, over_quota(world, sync_reports)?.close(), &phrases);
        assert_eq!(error.io_kind(), Some(ErrorKind::QuotaExceeded));
        refused(world, over_quota(world, sync_reports)?.sync(), &phrases);
    }

    // Without locks, each write waits for the server.
    client::mount(Mount { quota: 4, locks: Locks::Missing, ..Mount::default() });
    let mut file = SharedFile::create(world, scratch("out.npy"))?;
    let own = View::contiguous(4 * world.rank()? as u64);
    refused(world, file.write_view_all(&own, 0, b"four"), &phrases);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn the_first_sync_has_one_rank_sync_the_folder_that_holds_the_name(world: &Group) -> Result<()> {
    let (rank, folder) = (world.rank()?, scratch("folder"));
    on_root(world, || {
        fs::create_dir(&folder)?;
        Ok(symlink("folder/file", scratch("link"))?)
    })?;
    env::set_current_dir(scratch("."))?;
    let mut file = SharedFile::create(world, "link")?;
    env::set_current_dir("/")?;
    for _ in 0..2 {
        file.sync()?;
        assert_eq!(syncs_of(&folder), usize::from(rank == 0));
    }
    SievedFile::create(folder.join(rank.to_string()))?.sync()?;
    assert_eq!(syncs_of(&folder), usize::from(rank == 0) + 1);
    Ok(())
}
