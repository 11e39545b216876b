//! Saves and restarts among hosts that cache, lack locks, or hear of failures late.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use rankwire_checkpoint::ErrorKind::StorageFull;
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::{Checkpoint, CheckpointWriter};
use rankwire_test::mpi_test;

use crate::client::{self, Locks, Mount, on_server};
use crate::{on_root, refused, sample, scratch};

const ANY_LOCKS: [Locks; 3] = [Locks::Server, Locks::Host, Locks::Missing];

#[mpi_test(ranks = [2, 3])]
fn parts_that_meet_inside_a_page_make_a_whole_checkpoint(world: &Group) -> Result<()> {
    let (path, rank) = (scratch("run"), world.rank()?);
    for (step, locks) in (1..).zip(ANY_LOCKS) {
        // The page of a higher rank has zeros for the parts of the lower ones, and comes last.
        let latency = Duration::from_millis(50) * rank as u32;
        client::mount(Mount { locks, latency, ..Mount::default() });
        let fill = |save: &mut CheckpointWriter| {
            sample::fill(world, save, step)?;
            save.write_records("parts", &[rank as u64 + 1; 10])
        };
        let mut save = CheckpointWriter::create(world, &path)?;
        fill(&mut save)?;
        save.commit()?;
        Checkpoint::open(world, &path)?.verify()?;
        let mut save = CheckpointWriter::create(world, &path)?.in_background();
        fill(&mut save)?;
        save.commit()?.wait()?;
        Checkpoint::open(world, &path)?.verify()?;
        on_root(world, || {
            assert_eq!(on_server(|| sample::check(&world.self_group()?, &path))?, step);
            Ok(())
        })?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_host_that_has_found_no_checkpoint_finds_the_next_and_each_later_one(
    world: &Group,
) -> Result<()> {
    let (path, alone) = (scratch("runs/run"), world.self_group()?);
    assert!(Checkpoint::open_if_exists(&alone, &path)?.is_none());
    world.barrier()?;
    sample::save(world, &path, 1)?;
    for step in 2..=4 {
        on_root(world, || {
            if step > 2 {
                fs::rename(scratch("runs"), scratch(&format!("before {step}")))?;
            }
            Ok(sample::save(&alone, &path, step)?)
        })?;
        assert_eq!(sample::check(if step == 4 { world } else { &alone }, &path)?, step);
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_quota_that_is_reported_late_fails_the_save_and_not_the_job(world: &Group) -> Result<()> {
    let path = scratch("run");
    sample::save(world, &path, 1)?;
    let records = [[7_u8; 5000]];
    for locks in ANY_LOCKS {
        client::mount(Mount { locks, quota: 4096, ..Mount::default() });
        refused(world, sample::save(world, &path, 2), StorageFull, &["rho.npy", "quota"]);
        let mut save = CheckpointWriter::create(world, &path)?;
        refused(world, save.write_records("long", &records), StorageFull, &["long.", "quota"]);
        drop(save);
        // The index is still open, with a failure of its own, when that of the records is met.
        let mut save = CheckpointWriter::create(world, &path)?;
        refused(world, save.write_records("many", &[7_u64; 999]), StorageFull, &["many.", "quota"]);
        drop(save);
        let mut save = CheckpointWriter::create(world, &path)?.in_background();
        sample::fill(world, &mut save, 2)?;
        refused(world, save.commit()?.wait(), StorageFull, &["rho.npy", "quota"]);
        assert_eq!(sample::check(world, &path)?, 1);
    }
    Ok(())
}
