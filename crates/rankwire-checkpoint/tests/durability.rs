//! The order of syncs, renames and deletions, and a crash or a failure at each of them.
//!
//! This has a binary to itself, in which its own three functions take the place of the C library's.

#![cfg(target_os = "linux")]

#[path = "suite/sample.rs"]
mod sample;

use std::ffi::{CStr, c_char, c_int, c_long};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::Result;
use libc::AT_FDCWD;
use rankwire_checkpoint::group::{Group, Op};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, Error, ErrorKind, History, PendingSave};
use rankwire_test::{mpi_test, scratch_dir};

/// Sees each call before it is made, and says whether it succeeds.
type Watcher = Box<dyn FnMut(&str, &Path) -> bool + Send>;

/// Each rank runs one test, and a background save has a thread of its own.
static WATCHER: Mutex<Option<Watcher>> = Mutex::new(None);

fn watching<T>(
    watcher: impl FnMut(&str, &Path) -> bool + Send + 'static,
    work: impl FnOnce() -> T,
) -> T {
    *WATCHER.lock().unwrap() = Some(Box::new(watcher));
    let outcome = work();
    *WATCHER.lock().unwrap() = None;
    outcome
}

type Save = fn(&Group, &Path, u64) -> Result<(), Error>;

/// A blocking save, and one in the background.
const SAVES: [Save; 2] = [sample::save, |world, path, step| start(world, path, step)?.wait()];

fn start(world: &Group, path: &Path, step: u64) -> Result<PendingSave, Error> {
    let mut save = CheckpointWriter::create(world, path)?.in_background();
    sample::fill(world, &mut save, step)?;
    save.commit()
}

fn intercept(name: &str, path: impl FnOnce() -> PathBuf, call: impl FnOnce() -> c_long) -> c_int {
    if let Ok(mut watcher) = WATCHER.try_lock()
        && let Some(watcher) = &mut *watcher
        && !watcher(name, &path())
    {
        // SAFETY: this thread's `errno` is writable.
        unsafe { *libc::__errno_location() = libc::ENOSPC };
        return -1;
    }
    call() as c_int
}

#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    let path = || fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap();
    // SAFETY: the call touches no memory.
    intercept("sync", path, || unsafe { libc::syscall(libc::SYS_fsync, descriptor) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: the caller passes C strings.
    unsafe {
        let call = || libc::syscall(libc::SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
        intercept("rename", || CStr::from_ptr(to).to_str().unwrap().into(), call)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unlink(path: *const c_char) -> c_int {
    // SAFETY: the caller passes a C string.
    unsafe {
        let call = || libc::syscall(libc::SYS_unlinkat, AT_FDCWD, path, 0);
        intercept("delete", || CStr::from_ptr(path).to_str().unwrap().into(), call)
    }
}

fn contents(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn generation(folder: &Path) -> PathBuf {
    contents(folder).into_iter().find(|path| path.is_dir()).unwrap()
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for path in contents(from) {
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy(&path, &target);
        } else {
            fs::copy(&path, &target).unwrap();
        }
    }
}

/// A watcher that copies `from` before each call, into a numbered folder within `to`.
fn photographer(from: &Path, to: &Path) -> impl FnMut(&str, &Path) -> bool + use<> {
    fs::create_dir(to).unwrap();
    let (from, to, mut numbers) = (from.to_owned(), to.to_owned(), 0..);
    move |_, _| {
        copy(&from, &to.join(numbers.next().unwrap().to_string()));
        true
    }
}

#[mpi_test(ranks = 2)]
fn all_is_synced_before_the_rename_and_nothing_deleted_before_the_last_sync(
    world: &Group,
) -> Result<()> {
    (0..2).try_for_each(|way| {
        check_order(world, &scratch_dir().canonicalize()?.join(way.to_string()), SAVES[way])
    })
}

fn check_order(world: &Group, scratch: &Path, save: Save) -> Result<()> {
    let (path, rank) = (scratch.join("run"), world.rank()?);
    sample::save(world, &path, 1)?;
    let old = generation(&path);
    let mut log = File::options().append(true).create(true).open(scratch.join("log"))?;
    let line = |rank: usize, call: &str, path: &Path| format!("{rank} {call} {}\n", path.display());
    let note =
        move |call: &str, path: &Path| log.write_all(line(rank, call, path).as_bytes()).is_ok();
    watching(note, || save(world, &path, 2))?;

    let (new, log) = (generation(&path), fs::read_to_string(scratch.join("log"))?);
    let (before, after) = log.split_once(&line(0, "rename", &path.join("manifest.json"))).unwrap();
    let synced = |rank: usize, path: &Path| before.find(&line(rank, "sync", path));
    let folder = before.rfind(&line(0, "sync", &new)).unwrap();
    for file in contents(&new).into_iter().chain([new.join("manifest.pending")]) {
        assert!(synced(0, &file).or(synced(1, &file)).is_some_and(|at| at < folder), "{file:?}");
    }
    for shared in ["rho.npy", "rho.npy.crc", "tracks.index"] {
        assert!((0..2).all(|rank| synced(rank, &new.join(shared)).is_some()), "{shared}: {log}");
    }
    assert!(synced(0, &path).is_some() && !before.contains(" delete "), "{log}");
    let (durable, deleting) = after.split_at(after.find("0 delete ").unwrap());
    assert!(durable.contains(&line(0, "sync", &path)), "{log}");
    assert!(deleting.contains(&line(0, "delete", &old.join("rho.npy"))), "{log}");
    Ok(())
}

/// After a loss of power, the next save could not delete a file that the journal lacks.
#[mpi_test(ranks = 1, check_output = |out| assert!(out.count("journal synced") > 1))]
fn no_file_is_made_before_the_journal_and_the_folder_are_durable(world: &Group) -> Result<()> {
    let scratch = scratch_dir().canonicalize()?;
    let path = scratch.join("made by the user");
    fs::create_dir(&path)?;
    let (mut listed, mut parent_is_synced) = (String::from("files.txt manifest.pending "), false);
    let check = move |call: &str, path: &Path| {
        parent_is_synced |= call == "sync" && path == scratch;
        if call == "sync" && path.ends_with("files.txt") {
            assert!(parent_is_synced);
            for file in contents(path.parent().unwrap()) {
                let name = file.file_name().unwrap().to_str().unwrap();
                assert!(listed.split_whitespace().any(|known| known == name), "{name}");
            }
            listed += &fs::read_to_string(path).unwrap();
            println!("journal synced");
        }
        true
    };
    Ok(watching(check, || sample::save(world, &path, 1))?)
}

#[mpi_test(ranks = 1)]
fn a_crash_at_any_step_leaves_one_whole_checkpoint_and_the_next_save_cleans_up(
    world: &Group,
) -> Result<()> {
    let (path, wrecks) = (scratch_dir().join("run"), scratch_dir().join("wrecks"));
    let photograph = photographer(&path, &wrecks);
    watching(photograph, || {
        (1..=3).try_for_each(|step| SAVES[step as usize / 3](world, &path, step))
    })?;

    let mut steps = Vec::new();
    for number in 0..contents(&wrecks).len() {
        let wreck = wrecks.join(number.to_string());
        let saved = Checkpoint::open_if_exists(world, &wreck)?;
        steps.push(saved.map(|_| sample::check(world, &wreck)).transpose()?);
        CheckpointWriter::create(world, &wreck)?.commit()?;
        assert_eq!(contents(&wreck).len(), 3, "{:?}", contents(&wreck));
    }
    steps.dedup();
    assert_eq!(steps, [None, Some(1), Some(2), Some(3)]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_failed_sync_or_rename_is_an_error_on_all_and_loses_nothing(world: &Group) -> Result<()> {
    (0..2)
        .try_for_each(|way| fail_each_call(world, &scratch_dir().join(way.to_string()), SAVES[way]))
}

fn fail_each_call(world: &Group, path: &Path, save: Save) -> Result<()> {
    let rank = world.rank()?;
    sample::save(world, path, 0)?;
    let (mut step, mut failures) = (0, [0; 2]);
    for victim in [1, 0] {
        for spared in 0.. {
            // A failure while old files are deleted is only a warning, which ends the loop.
            let mut calls = 0..;
            let fail = move |_: &str, _: &Path| rank != victim || calls.next() != Some(spared);
            let outcome = watching(fail, || save(world, path, step + 1));
            let found = sample::check(world, path)?;
            assert!(found == step + 1 || (found == step && outcome.is_err()), "{outcome:?}");
            let Err(error) = outcome else {
                step = found;
                break;
            };
            assert_eq!(error.kind(), ErrorKind::StorageFull, "{error}");
            failures[victim] += 1;
            step = found + u64::from(found > step);
            if step > found {
                // Only the last syncs have failed, so the older generation is still there too.
                assert_eq!(contents(path).len(), 4);
                sample::save(world, path, step)?;
            }
        }
    }
    world.all_reduce(&mut failures, Op::Min)?;
    assert!(failures[0] >= 15 && failures[1] >= 4, "{failures:?}");
    Ok(())
}

#[mpi_test(ranks = 1)]
fn a_crash_at_any_step_leaves_a_history_with_its_last_checkpoints_whole(
    world: &Group,
) -> Result<()> {
    let (path, wrecks) = (scratch_dir().join("run"), scratch_dir().join("wrecks"));
    let photograph = photographer(&path, &wrecks);
    let save = |path: &Path, step: u64| {
        let mut save = History::new(world, path)?.keep_last(1).create(step)?;
        save.write_value("step", &step)?;
        save.commit()
    };
    watching(photograph, || (1..=2).try_for_each(|step| save(&path, step)))?;

    let mut seen = Vec::new();
    for number in 0..contents(&wrecks).len() {
        let wreck = wrecks.join(number.to_string());
        let history = History::new(world, &wreck)?;
        for step in history.steps()? {
            assert_eq!(history.open(step)?.read_value::<u64>("step")?, step);
        }
        seen.push(history.steps()?);
        save(&wreck, 9)?;
        assert_eq!(contents(&wreck).len(), 3, "{:?}", contents(&wreck));
    }
    seen.dedup();
    assert_eq!(seen, [&[][..], &[1], &[1, 2], &[2]]);
    Ok(())
}

/// Whether a watcher has been called from the thread of a background save.
fn is_in_background() -> bool {
    thread::current().name() == Some("rankwire-save")
}

#[mpi_test(ranks = 2)]
fn the_program_goes_on_while_the_disk_holds_a_background_save_up(world: &Group) -> Result<()> {
    let (path, (release, released)) = (scratch_dir().join("run"), mpsc::channel::<()>());
    sample::save(world, &path, 1)?;
    let hold = move |_: &str, _: &Path| !is_in_background() || released.recv().is_err();
    watching(hold, || {
        let saving = start(world, &path, 2)?;
        assert_eq!(world.sum(1_usize)?, 2);
        // New groups take the communicators of closed ones, but must not wait for the save's.
        drop(saving);
        sample::save(world, &scratch_dir().join("other"), 5)?;
        drop(release);
        assert_eq!(sample::check(world, &path)?, 2);
        Ok(())
    })
}

#[mpi_test(ranks = 2, check_output = |out| assert_eq!(out.count("the commit has come"), 1))]
fn the_end_of_the_job_waits_for_a_background_save(world: &Group) -> Result<()> {
    *WATCHER.lock().unwrap() = Some(Box::new(|call, _| {
        if is_in_background() {
            thread::sleep(std::time::Duration::from_millis(20));
            if call == "rename" {
                println!("the commit has come");
            }
        }
        true
    }));
    drop(start(world, &scratch_dir().join("run"), 1)?);
    Ok(())
}

#[mpi_test(ranks = 2, should_fail = ["nobody waited for", "No space left"])]
fn a_background_save_that_fails_unseen_fails_the_job(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    *WATCHER.lock().unwrap() = Some(Box::new(move |_, _| rank == 0 || !is_in_background()));
    drop(start(world, &scratch_dir().join("run"), 1)?);
    Ok(())
}

#[mpi_test(ranks = 2, should_fail = ["nobody waited for", "No space left"])]
fn so_does_one_whose_handle_outlives_the_job(world: &Group) -> Result<()> {
    *WATCHER.lock().unwrap() = Some(Box::new(|_, _| !is_in_background()));
    let _saving = start(world, &scratch_dir().join("run"), 1)?;
    std::process::exit(0)
}
