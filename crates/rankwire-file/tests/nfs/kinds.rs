//! What a file gets on a mount that calls itself Lustre, GPFS or something unknown.
//!
//! The model still caches as NFS does, which the first two do not. So for them these tests look at
//! the calls that are made, and not at what another host reads.

use std::fs;
use std::io::ErrorKind;

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::Layout;
use rankwire_file::sieve::SievedFile;
use rankwire_file::{Options, SharedFile, View};
use rankwire_test::mpi_test;

use crate::client::{self, Locks, Mount, opens_of};
use crate::{refused, scratch};

const LUSTRE: u32 = 0x0BD0_0BD0;
const GPFS: u32 = 0x4750_4653;
const NFS: u32 = 0x6969;
/// FUSE, which can be anything.
const UNKNOWN: u32 = 0x6573_5546;

#[mpi_test(ranks = 1)]
fn only_a_parallel_file_system_is_trusted_to_keep_caches_fresh(_: &Group) -> Result<()> {
    for (magic, is_trusted) in [(LUSTRE, true), (GPFS, true), (NFS, false), (UNKNOWN, false)] {
        client::mount(Mount { magic, locks: Locks::Missing, ..Mount::default() });
        let folder = scratch(&format!("{magic:x}"));
        fs::create_dir(&folder)?;
        let path = folder.join("file");
        let mut file = SievedFile::create(&path)?;
        assert_eq!(opens_of(&folder).is_empty(), is_trusted, "names on {magic:#x}");
        assert!(!file.sieves_writes(), "locks on {magic:#x}");

        file.read_view(&View::contiguous(0), 0, &mut [0_u8])?;
        assert_eq!(opens_of(&path).len() == 1, is_trusted, "reads on {magic:#x}");
        file.write_view(&View::contiguous(0), 0, &[1_u8])?;
        let writes_through = opens_of(&path).iter().any(|flags| flags & libc::O_DSYNC != 0);
        assert_eq!(writes_through, !is_trusted, "writes on {magic:#x}");
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn on_an_unknown_kind_a_reader_sees_what_another_host_has_synced(world: &Group) -> Result<()> {
    client::mount(Mount { magic: UNKNOWN, ..Mount::default() });
    let (rank, all) = (world.rank()?, View::contiguous(0));
    let mut file = SharedFile::create(world, scratch("file"))?;
    for step in 1..=3_u8 {
        let (data, mut read) = (vec![step; step.into()], vec![0_u8; step.into()]);
        file.write_view(&all, 0, if rank == 0 { &data } else { &[] })?;
        file.sync()?;
        file.read_view(&all, 0, &mut read)?;
        assert_eq!(read, data);
        world.barrier()?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn every_remote_kind_reports_a_late_error_at_the_close(world: &Group) -> Result<()> {
    let own = View::contiguous(8192 * world.rank()? as u64);
    for magic in [LUSTRE, GPFS, UNKNOWN] {
        client::mount(Mount { magic, quota: 10_000, ..Mount::default() });
        let mut file = SharedFile::create(world, scratch(&format!("{magic:x}")))?;
        // Releasing the lock has the model write back, and keeps the error for later.
        file.write_view_all(&own, 0, &[1_u8; 8192])?;
        let error = refused(world, file.close(), &["on rank 1", "quota exceeded"]);
        assert_eq!(error.io_kind(), Some(ErrorKind::QuotaExceeded));
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn every_remote_kind_has_its_domains_end_at_its_block_size(world: &Group) -> Result<()> {
    const KIB: usize = 1 << 10;
    let rank = world.rank()?;
    let alternate = Layout::bytes(KIB).resized(0, 2 * KIB as i64)?;
    let view = View::new((KIB * rank) as u64, &alternate)?;
    for magic in [LUSTRE, GPFS, UNKNOWN] {
        client::mount(Mount { magic, block_size: 128 << 10, ..Mount::default() });
        let mut file = SharedFile::create(world, scratch(&format!("{magic:x}")))?;
        file.set_options(Options::new())?;
        let stats = file.write_view_all(&view, 0, &vec![1_u8; 192 * KIB])?;
        assert_eq!(stats.moved_bytes(), [256, 128][rank] << 10, "{magic:#x}");
    }
    Ok(())
}
