//! A path that leads each rank somewhere else.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, thread};

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::sieve::{Lock, SievedFile};
use rankwire_file::{SharedFile, View};
use rankwire_test::mpi_test;

use crate::{on_root, refused, scratch};

fn enter_own_folder(world: &Group) -> Result<()> {
    let folder = scratch(&format!("of rank {}", world.rank()?));
    fs::create_dir(&folder)?;
    Ok(env::set_current_dir(folder)?)
}

#[mpi_test(ranks = [2, 3])]
fn readers_may_have_a_copy_each_unless_the_copies_differ(world: &Group) -> Result<()> {
    let (is_odd, on_odd) = (world.rank()? == 1, "on rank 1");
    enter_own_folder(world)?;
    for len in [1, 60_000, 1_000_003] {
        let mut whole = vec![0; len];
        fastrand::Rng::with_seed(1).fill(&mut whole);
        fs::write("input", &whole)?;
        let mut read = vec![0_u8; len];
        SharedFile::open(world, "input")?.read_view_all(&View::contiguous(0), 0, &mut read)?;
        assert!(read == whole);

        // A small file is compared whole, and a large one at both ends and evenly in between.
        let middle = if len > 100_000 { len / 2..len / 2 + len / 15 } else { len / 3..len / 3 + 1 };
        for altered in [0..1, middle, len - 1..len] {
            let mut own = whole.clone();
            own[altered].iter_mut().for_each(|byte| *byte ^= u8::from(is_odd));
            fs::write("input", own)?;
            refused(world, SharedFile::open(world, "input"), &[on_odd, "input", "other contents"]);
        }
        fs::write("input", &whole[..len - usize::from(is_odd)])?;
        let sizes = format!("has {} bytes here and {len} on rank 0", len - 1);
        refused(world, SharedFile::open(world, "input"), &[on_odd, "input", &sizes]);
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn writers_of_two_files_are_refused_also_while_another_program_has_a_lock(
    world: &Group,
) -> Result<()> {
    enter_own_folder(world)?;
    let mut other = SievedFile::create("out")?;
    let mut access = other.access();
    assert!(access.lock(0..i64::MAX as u64, Lock::Exclusive)?);
    refused(world, SharedFile::update(world, "out"), &["on rank 1", "out is not the file"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_refused_create_leaves_no_file(world: &Group) -> Result<()> {
    enter_own_folder(world)?;
    refused(world, SharedFile::create(world, "new"), &["on rank 1", "cannot open new"]);
    assert_eq!(fs::read_dir(".")?.count(), 0);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_link_that_leads_nowhere_is_named(world: &Group) -> Result<()> {
    on_root(world, || Ok(symlink("not mounted/data", scratch("link"))?))?;
    for open in [SharedFile::open, SharedFile::create] {
        let outcome = open(world, scratch("link/file"));
        let error = refused(world, outcome, &["link is a link to not mounted/data"]);
        assert_eq!(error.io_kind(), Some(ErrorKind::NotFound));
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn one_file_that_grows_while_it_is_opened_is_no_pair_of_copies(world: &Group) -> Result<()> {
    let (rank, path, stop) = (world.rank()?, scratch("log"), AtomicBool::new(false));
    on_root(world, || Ok(fs::write(&path, "")?))?;
    thread::scope(|scope| {
        scope.spawn(|| {
            while rank == 0 && !stop.load(Ordering::Relaxed) {
                fs::File::options().append(true).open(&path).unwrap().write_all(b".").unwrap();
                thread::yield_now();
            }
        });
        let opened = (0..30).try_for_each(|_| SharedFile::open(world, &path).map(drop));
        stop.store(true, Ordering::Relaxed);
        Ok(opened?)
    })
}
