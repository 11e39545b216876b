//! Saves that are dropped, fail or meet, and what they leave in the folder.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::Result;
use rankwire_checkpoint::ErrorKind::{Busy, InvalidCall, Io, NoCheckpoint, Replaced, StorageFull};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, Error};
use rankwire_test::mpi_test;

use crate::{current, listing, on_root, refused, sample, scratch};

#[mpi_test(ranks = 2, check_output = |out| assert_eq!(out.count("without `commit`"), 2))]
fn a_save_without_a_commit_changes_nothing(world: &Group) -> Result<()> {
    let path = scratch("run");
    assert!(Checkpoint::open_if_exists(world, &path)?.is_none() && !path.exists());
    let mut first = CheckpointWriter::create(world, &path)?;
    sample::fill(world, &mut first, 1)?;
    // This is what a job finds if the first save was killed here.
    assert!(Checkpoint::open_if_exists(world, &path)?.is_none());
    drop(first);
    refused(world, Checkpoint::open(world, &path), NoCheckpoint, &["no checkpoint in", "run"]);
    assert_eq!(listing(&path)?, ["manifest.json", "rankwire.lock"]);

    sample::save(world, &path, 2)?;
    let before = listing(&path)?;
    sample::fill(world, &mut CheckpointWriter::create(world, &path)?, 3)?;
    assert_eq!((sample::check(world, &path)?, listing(&path)?), (2, before));

    let overtaken = Checkpoint::open(world, &path)?;
    sample::save(world, &path, 4)?;
    assert_eq!((sample::check(world, &path)?, listing(&path)?.len()), (4, 3));
    let (phrases, (part, mut grid)) = (["run was replaced", "again"], sample::density(world, 2)?);
    refused(world, overtaken.read_value::<u64>("step"), Replaced, &phrases);
    refused(world, overtaken.read_array("rho", &part, &mut grid), Replaced, &phrases);
    refused(world, overtaken.read_records::<sample::Track>("tracks"), Replaced, &phrases);
    refused(world, overtaken.verify(), Replaced, &phrases);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn only_what_a_save_has_made_is_deleted(world: &Group) -> Result<()> {
    let path = scratch("run");
    sample::save(world, &path, 1)?;
    let old = current(&path)?;
    let theirs = [
        path.join("notes.txt"),
        path.join("generation-1/rho.npy"),
        old.with_extension("kept").join("rho.npy"),
        old.join("smoothed.npy"),
        old.join("plots/rho.png"),
        scratch("archive/rho.npy"),
    ];
    on_root(world, || {
        for file in &theirs {
            fs::create_dir_all(file.parent().unwrap())?;
            fs::write(file, "mine")?;
        }
        fs::write(scratch("archive/files.txt"), "rho.npy\n")?;
        symlink(scratch("archive"), path.join("generation-9-0123456789abcdef"))?;
        let journal = fs::read_to_string(old.join("files.txt"))?;
        Ok(fs::write(old.join("files.txt"), journal + "../notes.txt\nplots/rho.png\n")?)
    })?;
    sample::save(world, &path, 2)?;
    sample::save(world, &path, 3)?;
    assert_eq!(sample::check(world, &path)?, 3);
    assert_eq!(listing(&old)?, ["plots", "smoothed.npy"]);
    for file in theirs {
        assert_eq!(fs::read_to_string(&file)?, "mine");
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn of_two_writers_one_fails_with_or_without_the_lock(world: &Group) -> Result<()> {
    let path = scratch("run");
    let mut first = CheckpointWriter::create(world, &path)?;
    sample::fill(world, &mut first, 1)?;
    if world.rank()? == 1 {
        let alone = world.self_group()?;
        refused(&alone, CheckpointWriter::create(&alone, &path), Busy, &["another writer", "run"]);
    }
    world.barrier()?;
    first.commit()?;

    // With its file gone, the lock keeps nobody out, as on a file system without locks.
    let mut earlier = CheckpointWriter::create(world, &path)?;
    sample::fill(world, &mut earlier, 2)?;
    on_root(world, || Ok(fs::remove_file(path.join("rankwire.lock"))?))?;
    let mut later = CheckpointWriter::create(world, &path)?;
    refused(world, earlier.commit(), Busy, &["another job"]);
    assert_eq!(sample::check(world, &path)?, 1);
    sample::fill(world, &mut later, 3)?;
    later.commit()?;
    assert_eq!((sample::check(world, &path)?, listing(&path)?.len()), (3, 3));
    Ok(())
}

/// Sets the size past which this process cannot write, and returns the old one.
fn limit_files(bytes: libc::rlim_t) -> libc::rlim_t {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the records outlive the calls, and ignoring a signal runs no handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::getrlimit(libc::RLIMIT_FSIZE, &mut old), 0);
        assert_eq!(
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: bytes, ..old }),
            0
        );
    }
    old.rlim_cur
}

#[mpi_test(ranks = [1, 3])]
fn a_full_disk_on_one_rank_keeps_the_last_checkpoint(world: &Group) -> Result<()> {
    let (path, rank, last) = (scratch("run"), world.rank()?, world.size() - 1);
    sample::save(world, &path, 1)?;
    let before = listing(&path)?;
    type Write = fn(&Group, &mut CheckpointWriter) -> Result<(), Error>;
    let cases: [(usize, &str, Write); 5] = [
        (last, "rho.npy", |world, save| sample::fill(world, save, 2)),
        (last, "long.records", |_, save| save.write_records("long", &[[7_u8; 400]])),
        (last, "many.index", |_, save| save.write_records("many", &[(); 50])),
        (0, "big.value", |_, save| save.write_value("big", &[7_u8; 400])),
        (0, "manifest.json", |_, save| save.write_value(&"n".repeat(300), &7)),
    ];
    for (victim, file, write) in cases {
        let mut save = CheckpointWriter::create(world, &path)?;
        let old = (rank == victim).then(|| limit_files(300));
        let (written, committed) = (write(world, &mut save), save.commit());
        old.map(limit_files);
        if written.is_err() {
            refused(world, committed.clone(), InvalidCall, &["cannot go on"]);
        }
        refused(world, written.and(committed), StorageFull, &[file, "File too large"]);
        assert_eq!((sample::check(world, &path)?, &listing(&path)?), (1, &before));
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_path_that_is_no_shared_folder_is_refused(world: &Group) -> Result<()> {
    let own = scratch(&format!("of rank {}", world.rank()?));
    refused(world, CheckpointWriter::create(world, &own), InvalidCall, &["rank 0\"", "rank 1\""]);
    refused(world, CheckpointWriter::create(world, ""), InvalidCall, &["\"\" is no folder"]);
    on_root(world, || Ok(fs::write(scratch("file"), "mine")?))?;
    refused(world, CheckpointWriter::create(world, scratch("file")), Io, &["file"]);
    refused(world, Checkpoint::open_if_exists(world, scratch("file")), Io, &["Not a directory"]);

    // Each rank has a "run" of its own, as on disks that are local to the hosts.
    fs::create_dir(&own)?;
    std::env::set_current_dir(&own)?;
    sample::save(&world.self_group()?, "run".as_ref(), 1)?;
    refused(world, sample::save(world, "run".as_ref(), 2), InvalidCall, &["rank 1", "hosts share"]);
    assert_eq!(sample::check(&world.self_group()?, "run".as_ref())?, 1);
    Ok(())
}

#[mpi_test(ranks = 1)]
fn a_generation_that_cannot_be_examined_does_not_count_as_empty(world: &Group) -> Result<()> {
    let path = scratch("run");
    sample::save(world, &path, 1)?;
    let home = current(&path)?;
    fs::remove_file(path.join("manifest.json"))?;
    // Permissions would not stop root, but a link to itself does.
    for name in ["files.txt", "manifest.json"] {
        fs::remove_file(home.join(name))?;
        symlink(name, home.join(name))?;
    }
    refused(world, Checkpoint::open_if_exists(world, &path), Io, &["files.txt"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_link_that_leads_nowhere_is_no_first_run(world: &Group) -> Result<()> {
    on_root(world, || {
        symlink(scratch("not mounted"), scratch("link"))?;
        symlink("link", scratch("chain"))?;
        fs::create_dir(scratch("folder"))?;
        Ok(symlink(scratch("not mounted"), scratch("folder/manifest.json"))?)
    })?;
    for (path, link) in
        [("link", "link"), ("link/a/run", "link"), ("chain", "chain"), ("folder", "manifest.json")]
    {
        let phrases = [&*format!("/{link} is a link to"), "mounted"];
        refused(world, Checkpoint::open_if_exists(world, scratch(path)), Io, &phrases);
        refused(world, CheckpointWriter::create(world, scratch(path)), Io, &phrases);
    }
    on_root(world, || Ok(fs::create_dir(scratch("not mounted"))?))?;
    assert!(Checkpoint::open_if_exists(world, scratch("chain/run"))?.is_none());
    Ok(())
}

#[mpi_test(ranks = 2)]
fn the_lock_of_a_dead_host_is_named_with_a_remedy_that_works(world: &Group) -> Result<()> {
    let (path, lock) = (scratch("run"), scratch("run/rankwire.lock"));
    sample::save(world, &path, 1)?;
    let kept = fs::File::options().write(true).open(&lock)?;
    on_root(world, || Ok(kept.lock()?))?;
    let remedy = format!("delete {}", lock.display());
    refused(world, sample::save(world, &path, 2), Busy, &["another writer", "crashed", &remedy]);
    on_root(world, || Ok(fs::remove_file(&lock)?))?;
    sample::save(world, &path, 2)?;
    assert_eq!(sample::check(world, &path)?, 2);
    Ok(())
}

#[mpi_test(ranks = 3)]
fn readers_beside_a_job_that_saves_get_a_whole_checkpoint_or_hear_of_the_next(
    world: &Group,
) -> Result<()> {
    let (path, readers) = (scratch("run"), world.subgroup("readers", [1, 2])?);
    sample::save(world, &path, 0)?;
    if !readers.is_member() {
        let alone = world.self_group()?;
        return Ok((1..=20).try_for_each(|step| sample::save(&alone, &path, step))?);
    }
    loop {
        match sample::check(&readers, &path).map_err(|error| error.downcast::<Error>().unwrap()) {
            Ok(20) => return Ok(()),
            Ok(_) => {}
            Err(error) => assert_eq!(error.kind(), Replaced, "{error}"),
        }
    }
}
