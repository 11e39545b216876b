//! What is built on a user's unchecked handle makes its own collectives with checks.

use anyhow::Result;
use rankwire::checkpoint::ErrorKind;
use rankwire::prelude::*;
use rankwire_test::{mpi_test, scratch_dir};

#[mpi_test(ranks = 2, timeout = 30)]
fn a_receive_that_is_pending_on_one_rank_hinders_nothing_on_an_unchecked_handle(
    world: &Group,
) -> Result<()> {
    let rank = world.rank()?;
    let _pending = (rank == 0).then(|| world.irecv_vec::<u8>(1, 9)).transpose()?;
    // SAFETY: both ranks make the same calls.
    let fast = unsafe { world.unchecked() };
    assert_eq!(fast.sum(rank)?, 1);
    assert_eq!(Dispatcher::new(&fast)?.all_gather(&rank)?, [0, 1]);

    let columns = Selection::subarray::<u8>([2, 2], Block::new([0, rank], [2, 1])?)?;
    SharedFile::create(&fast, scratch_dir().join("file"))?.write_all(&columns, &[1_u8, 2])?;

    let folder = scratch_dir().join("checkpoint");
    assert_eq!(Checkpoint::open(&fast, &folder).unwrap_err().kind(), ErrorKind::NoCheckpoint);
    let mut writer = CheckpointWriter::create(&fast, &folder)?;
    writer.write_array("array", &columns, &[1_u8, 2])?;
    writer.commit()?;
    let mut read = [0_u8; 2];
    Checkpoint::open(&fast, &folder)?.read_array("array", &columns, &mut read)?;
    assert_eq!(read, [1, 2]);

    Ok(Report::new(&fast, 0)?.add_timers(&Timers::new())?)
}
