//! Histories: what they keep, what they open, and what they take for a first run.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use rankwire_checkpoint::ErrorKind::{
    Busy, Damaged, InvalidCall, NoCheckpoint, Replaced, UnknownVersion,
};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, Error, History};
use rankwire_test::mpi_test;

use crate::{current, listing, on_root, refused, sample, scratch};

fn save(world: &Group, history: &History, steps: &[u64]) -> Result<(), Error> {
    steps.iter().try_for_each(|&step| {
        let mut save = history.create(step)?;
        sample::fill(world, &mut save, step)?;
        save.commit()
    })
}

/// The step that a history gives, once its checkpoint is found to be of that step.
fn step_of(found: Option<(u64, Checkpoint)>) -> Result<Option<u64>> {
    let Some((step, saved)) = found else { return Ok(None) };
    assert_eq!(saved.read_value::<u64>("step")?, step);
    Ok(Some(step))
}

fn flip_a_bit(path: &Path) -> Result<()> {
    let mut bytes = fs::read(path)?;
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    Ok(fs::write(path, bytes)?)
}

#[mpi_test(ranks = 1..=3)]
fn the_last_few_are_kept_and_each_opens(world: &Group) -> Result<()> {
    let path = scratch("runs/run");
    let history = History::new(world, &path)?;
    assert_eq!((history.steps()?, step_of(history.open_newest()?)?), (vec![], None));
    assert!(history.open_newest_intact()?.is_none());
    save(world, &history, &[0, 9, 10, 200])?;
    assert_eq!(history.steps()?, [0, 9, 10, 200]);

    let history = History::new(world, &path)?.keep_last(3);
    save(world, &history, &[1000])?;
    assert_eq!(history.steps()?, [10, 200, 1000]);
    assert_eq!(step_of(history.open_newest()?)?, Some(1000));
    assert_eq!(history.open(200)?.read_value::<u64>("step")?, 200);
    refused(world, history.open(9), NoCheckpoint, &["step 9", "[10, 200, 1000]"]);
    // Each step is an ordinary checkpoint.
    assert_eq!(sample::check(world, &path.join("step-10"))?, 10);
    on_root(world, || {
        let due = ["manifest.json", "rankwire.lock", "step-10", "step-1000", "step-200"];
        assert_eq!(listing(&path)?, due);
        Ok(())
    })
}

#[mpi_test(ranks = 2)]
fn a_run_that_has_gone_back_is_continued_from_its_own_checkpoints(world: &Group) -> Result<()> {
    let history = History::new(world, scratch("run"))?.keep_last(3);
    save(world, &history, &[100, 200, 300, 150])?;
    assert_eq!(history.steps()?, [200, 300, 150]);
    assert_eq!(step_of(history.open_newest()?)?, Some(150));
    save(world, &history, &[200, 250])?;
    assert_eq!(history.steps()?, [150, 200, 250]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn nothing_is_deleted_for_a_save_that_is_not_committed(world: &Group) -> Result<()> {
    let path = scratch("run");
    let history = History::new(world, &path)?.keep_last(1);
    save(world, &history, &[1])?;
    let mut unfinished = history.create(2)?;
    sample::fill(world, &mut unfinished, 2)?;
    assert_eq!(history.steps()?, [1]);
    refused(world, history.create(3), Busy, &["another writer"]);
    refused(world, unfinished.write_value("step", &2_u64), InvalidCall, &["already"]);
    refused(world, unfinished.commit(), InvalidCall, &["has failed"]);
    refused(world, history.clone().keep_last(0).create(4), InvalidCall, &["at least 1"]);
    refused(world, history.create(world.rank()? as u64), InvalidCall, &["step 0", "step 1"]);
    assert_eq!(sample::check(world, &path.join("step-1"))?, 1);
    on_root(world, || {
        assert_eq!(listing(&path)?, ["manifest.json", "rankwire.lock", "step-1"]);
        Ok(())
    })
}

#[mpi_test(ranks = 2, check_output = |out| {
    assert_eq!(out.count("step 3 is passed over"), 3);
    assert_eq!(out.count("step 2 is passed over"), 2);
})]
fn damage_to_the_newest_is_an_error_or_on_request_a_warning(world: &Group) -> Result<()> {
    let path = scratch("run");
    let history = History::new(world, &path)?.keep_last(3);
    save(world, &history, &[1, 2, 3])?;
    let spoil =
        |step: &str| on_root(world, || flip_a_bit(&current(&path.join(step))?.join("rho.npy")));
    spoil("step-3")?;
    let (step, newest) = history.open_newest()?.unwrap();
    assert_eq!(step, 3);
    let (part, due) = sample::density(world, 2)?;
    let mut grid = vec![-1.0; due.len()];
    refused(world, newest.read_array("rho", &part, &mut grid), Damaged, &["step-3", "rho.npy"]);
    let (step, intact) = history.open_newest_intact()?.unwrap();
    intact.read_array("rho", &part, &mut grid)?;
    assert!(step == 2 && grid == due);

    on_root(world, || flip_a_bit(&path.join("step-2/manifest.json")))?;
    assert_eq!(step_of(history.open_newest_intact()?)?, Some(1));
    spoil("step-1")?;
    refused(world, history.open_newest_intact(), Damaged, &["step-1", "rho.npy"]);
    Ok(())
}

#[mpi_test(ranks = 2, check_output = |out| assert_eq!(out.count("step 2 is moved to"), 2))]
fn a_step_without_its_manifest_is_damaged_and_a_later_save_gets_past_it(
    world: &Group,
) -> Result<()> {
    let harms: [fn(&Path) -> Result<()>; 3] = [
        |step| flip_a_bit(&step.join("manifest.json")),
        |step| Ok(fs::remove_file(step.join("manifest.json"))?),
        // A purge of old files leaves the folders.
        |step| {
            for folder in [current(step)?, step.to_owned()] {
                let files = listing(&folder)?.into_iter().map(|name| folder.join(name));
                files.filter(|path| path.is_file()).try_for_each(fs::remove_file)?;
            }
            Ok(())
        },
    ];
    for (number, harm) in harms.into_iter().enumerate() {
        let path = scratch(&format!("run {number}"));
        let history = History::new(world, &path)?.keep_last(2);
        save(world, &history, &[1, 2])?;
        on_root(world, || harm(&path.join("step-2")))?;
        assert_eq!(history.steps()?, [1, 2]);
        refused(world, history.open_newest(), Damaged, &["step-2", "manifest"]);
        assert_eq!(step_of(history.open_newest_intact()?)?, Some(1));
        save(world, &history, &[2])?;
        assert_eq!(step_of(history.open_newest()?)?, Some(2));
        on_root(world, || {
            let is_aside = listing(&path)?.iter().any(|name| name.starts_with("step-2.aside"));
            assert_eq!(is_aside, number < 2, "what a purge has left is not worth keeping");
            Ok(())
        })?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_folder_that_holds_something_else_is_no_first_run(world: &Group) -> Result<()> {
    for (number, other) in ["results.csv", "step-007", "step-1.bak", "step-3"].iter().enumerate() {
        let path = scratch(&format!("run {number}"));
        let history = History::new(world, &path)?;
        on_root(world, || Ok(fs::create_dir(&path).and(fs::write(path.join(other), "mine"))?))?;
        refused(world, History::new(world, &path), InvalidCall, &[other, "first run"]);
        refused(world, history.open_newest(), InvalidCall, &[other]);
        refused(world, history.create(1), InvalidCall, &[other]);
        on_root(world, || {
            assert_eq!(listing(&path)?, [*other]);
            Ok(())
        })?;
    }

    let (single, path) = (scratch("single"), scratch("history"));
    sample::save(world, &single, 7)?;
    refused(world, History::new(world, &single), InvalidCall, &["a single checkpoint"]);
    on_root(world, || Ok(fs::create_dir(&path).and(fs::write(path.join(".gitkeep"), ""))?))?;
    save(world, &History::new(world, &path)?, &[1])?;
    refused(world, Checkpoint::open_if_exists(world, &path), InvalidCall, &["a history"]);
    refused(world, CheckpointWriter::create(world, &path), InvalidCall, &["a history"]);

    let later = r#"{"format": "rankwire-history", "version": 2}"#;
    on_root(world, || Ok(fs::write(path.join("manifest.json"), later)?))?;
    refused(world, History::new(world, &path), UnknownVersion, &["version 2"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_history_that_has_lost_its_steps_is_no_first_run(world: &Group) -> Result<()> {
    let path = scratch("run");
    save(world, &History::new(world, &path)?, &[7])?;
    on_root(world, || Ok(fs::remove_dir_all(path.join("step-7"))?))?;
    refused(world, History::new(world, &path), Damaged, &["has lost", "step 7"]);
    // So a copy looks that was cut short.
    on_root(world, || {
        Ok(fs::remove_file(path.join("manifest.json")).and(fs::create_dir(path.join("step-7")))?)
    })?;
    refused(world, History::new(world, &path), InvalidCall, &["step-7"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_newest_step_that_is_gone_is_damage_until_the_next_save(world: &Group) -> Result<()> {
    let path = scratch("run");
    let history = History::new(world, &path)?;
    save(world, &history, &[1, 2, 3])?;
    on_root(world, || Ok(fs::remove_dir_all(path.join("step-3"))?))?;
    refused(world, history.open_newest(), Damaged, &["step-3 is missing"]);
    assert_eq!(step_of(history.open_newest_intact()?)?, Some(2));
    save(world, &history, &[4])?;
    assert_eq!(history.steps()?, [1, 2, 4]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn the_newest_step_is_not_given_up_for_a_save_if_it_is_a_link(world: &Group) -> Result<()> {
    let (path, archive) = (scratch("run"), scratch("archive"));
    sample::save(world, &archive, 7)?;
    on_root(world, || Ok(fs::create_dir(&path).and(symlink(&archive, path.join("step-7")))?))?;
    let history = History::new(world, &path)?;
    refused(world, history.create(7), InvalidCall, &["step-7", "a link"]);
    assert_eq!(step_of(history.open_newest()?)?, Some(7));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn checkpoints_that_are_moved_in_take_their_places_by_their_steps(world: &Group) -> Result<()> {
    let (single, path) = (scratch("single"), scratch("history"));
    let move_in = |saves: u64, step: u64| {
        (0..saves).try_for_each(|_| sample::save(world, &single, step))?;
        let folder = path.join(format!("step-{step}"));
        on_root(world, || Ok(fs::create_dir_all(&path).and(fs::rename(&single, folder))?))
    };
    move_in(3, 10).and_then(|()| move_in(1, 20))?;
    let history = History::new(world, &path)?;
    assert_eq!(step_of(history.open_newest()?)?, Some(20));
    save(world, &history, &[30])?;
    move_in(1, 15).and_then(|()| move_in(1, 40))?;
    // An old step that cannot be read is in no restart's way.
    on_root(world, || Ok(symlink("/not/mounted", path.join("step-5"))?))?;
    assert_eq!(history.steps()?, [5, 10, 15, 20, 30, 40]);
    assert_eq!(step_of(history.open_newest()?)?, Some(40));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn two_jobs_that_no_lock_keeps_apart_do_not_delete_each_others_steps(world: &Group) -> Result<()> {
    let path = scratch("run");
    let history = History::new(world, &path)?.keep_last(1);
    save(world, &history, &[1])?;
    let mut slow = history.create(2)?;
    sample::fill(world, &mut slow, 2)?;
    on_root(world, || {
        // The other job has begun at the same moment, and has not seen this one's folder.
        fs::remove_file(path.join("rankwire.lock"))?;
        Ok(fs::rename(path.join("step-2"), scratch("hidden"))?)
    })?;
    save(world, &history, &[3])?;
    on_root(world, || Ok(fs::rename(scratch("hidden"), path.join("step-2"))?))?;
    slow.commit()?;
    assert_eq!(history.steps()?, [2, 3]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn deleting_a_step_spares_what_is_the_users_and_tells_its_readers(world: &Group) -> Result<()> {
    let (path, archive) = (scratch("run"), scratch("archive"));
    let history = History::new(world, &path)?;
    save(world, &history, &[1, 2, 3])?;
    on_root(world, || {
        fs::write(path.join("step-1/notes.txt"), "mine")?;
        fs::rename(path.join("step-2"), &archive)?;
        Ok(symlink(&archive, path.join("step-2"))?)
    })?;
    let opened = history.open(3)?;
    save(world, &history.clone().keep_last(1), &[4, 5])?;
    assert_eq!(history.steps()?, [2, 5]);
    refused(world, opened.read_value::<u64>("step"), Replaced, &["step-3", "deleted"]);
    let mut again = history.create(2)?;
    sample::fill(world, &mut again, 9)?;
    again.commit()?;
    assert_eq!(
        (sample::check(world, &archive)?, sample::check(world, &path.join("step-2"))?),
        (2, 9)
    );
    on_root(world, || {
        assert_eq!(listing(&path.join("step-1"))?, ["manifest.json", "notes.txt", "rankwire.lock"]);
        Ok(())
    })
}
