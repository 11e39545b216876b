//! Saves that go to the disk while the program goes on.

use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use rankwire_checkpoint::ErrorKind::InvalidCall;
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::layout::{Element, Order, Selection, Slicer};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, Error, History, PendingSave};
use rankwire_test::mpi_test;

use crate::{current, listing, manifest, on_root, refused, sample, scratch};

fn start(world: &Group, path: &Path, step: u64) -> Result<PendingSave, Error> {
    let mut save = CheckpointWriter::create(world, path)?.in_background();
    sample::fill(world, &mut save, step)?;
    save.commit()
}

/// It has padding within and at its end.
#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
struct Cell {
    kind: u8,
    mass: f64,
    flag: u16,
}

fn fill_with_shapes(world: &Group, save: &mut CheckpointWriter) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let cells = |len: usize| -> Vec<Cell> {
        (0..len).map(|at| Cell { kind: rank as u8 + 1, mass: at as f64, flag: 7 }).collect()
    };
    for (name, axis, order) in
        [("rows", 0, Order::C), ("columns", 1, Order::C), ("f", 0, Order::Fortran)]
    {
        let block = Slicer::along([70, 900], axis, size)?.block(rank);
        let part = Selection::subarray::<Cell>([70, 900], block)?.with_order(order)?;
        save.write_array(name, &part, &cells(part.len()))?;
    }
    let dealt = Selection::indexed::<Cell>(1000, (rank..1000).step_by(size).rev())?;
    save.write_array("dealt", &dealt, &cells(dealt.len()))?;
    let none = Selection::indexed::<f32>(0, 0..0)?;
    save.write_array::<f32>("none", &none, &[])?;
    save.write_records("long", &vec![vec![rank as u8; 300_000]; 5])?;
    save.write_records("units", &vec![(); 200_000 * rank])?;
    Ok(sample::fill(world, save, 3)?)
}

fn both_ways_give_the_same_files(world: &Group) -> Result<()> {
    let (blocking, background) = (scratch("blocking"), scratch("background"));
    let mut save = CheckpointWriter::create(world, &blocking)?;
    fill_with_shapes(world, &mut save)?;
    save.commit()?;
    let mut save = CheckpointWriter::create(world, &background)?.in_background();
    fill_with_shapes(world, &mut save)?;
    save.commit()?.wait()?;
    Checkpoint::open(world, &background)?.verify()?;
    on_root(world, || {
        assert_eq!(manifest(&blocking)?["entries"], manifest(&background)?["entries"]);
        let (due, found) = (current(&blocking)?, current(&background)?);
        assert_eq!(listing(&due)?, listing(&found)?);
        for name in listing(&due)?.into_iter().filter(|name| name != "manifest.json") {
            assert!(fs::read(due.join(&name))? == fs::read(found.join(&name))?, "{name}");
        }
        Ok(())
    })
}

#[mpi_test(ranks = 1..=4)]
fn its_files_are_those_of_a_blocking_save(world: &Group) -> Result<()> {
    both_ways_give_the_same_files(world)
}

#[mpi_test(ranks = 3)]
fn so_they_are_without_sieving_and_with_domains_that_cut_elements(world: &Group) -> Result<()> {
    for (name, value) in [("RANKWIRE_WRITE_MODE", "never"), ("RANKWIRE_STRIPE", "7")] {
        // SAFETY: no other thread of this rank uses the environment.
        unsafe { std::env::set_var(name, value) };
    }
    both_ways_give_the_same_files(world)
}

#[mpi_test(ranks = 2)]
fn it_holds_the_data_as_it_was_at_the_call(world: &Group) -> Result<()> {
    let (path, (part, mut grid)) = (scratch("run"), sample::density(world, 1)?);
    let (due, mut notes) = (grid.clone(), vec!["before".to_owned()]);
    let mut save = CheckpointWriter::create(world, &path)?.in_background();
    save.write_array("rho", &part, &grid)?;
    save.write_records("notes", &notes)?;
    grid.fill(-1.0);
    notes[0].replace_range(.., "after");
    save.commit()?.wait()?;

    let saved = Checkpoint::open(world, &path)?;
    saved.read_array("rho", &part, &mut grid)?;
    assert!(grid == due);
    assert_eq!(saved.read_records::<String>("notes")?, ["before"]);
    Ok(())
}

/// The step in `path`, as another program would see it.
fn committed(path: &Path) -> Option<u64> {
    Some(u64::from_le_bytes(
        fs::read(current(path).ok()?.join("step.value")).ok()?.try_into().ok()?,
    ))
}

#[mpi_test(ranks = 1..=3)]
fn it_is_committed_during_other_calls_and_while_a_closure_is_served(world: &Group) -> Result<()> {
    let (path, is_root) = (scratch("run"), world.rank()? == 0);
    let saving = start(world, &path, 1)?;
    // The root comes last to each collective, so it never waits in one.
    while world.max(u8::from(is_root && committed(&path) == Some(1)))? == 0 {
        thread::sleep(Duration::from_millis(if is_root { 5 } else { 0 }));
    }
    saving.wait()?;

    let saving = start(world, &path, 2)?;
    world.serve(|| {
        while is_root && committed(&path) != Some(2) {
            thread::sleep(Duration::from_millis(1));
        }
    })?;
    Ok(saving.wait()?)
}

#[mpi_test(ranks = 2)]
fn it_can_be_polled_and_awaited_and_is_not_committed_before_all_have_confirmed(
    world: &Group,
) -> Result<()> {
    let (path, go) = (scratch("run"), rankwire_test::scratch_dir().join("go"));
    sample::save(world, &path, 1)?;
    let mut saving = start(world, &path, 2)?;
    if world.rank()? == 0 {
        assert!(!saving.wait_timeout(Duration::from_millis(200)) && !saving.test());
        assert_eq!(committed(&path), Some(1));
        fs::write(&go, "")?;
    }
    // Listing the folder makes a host of NFS look again.
    while !listing(&scratch(""))?.contains(&"go".to_owned()) {
        thread::sleep(Duration::from_millis(1));
    }
    let mut context = Context::from_waker(Waker::noop());
    while Pin::new(&mut saving).poll(&mut context)? == Poll::Pending {}
    assert!(saving.test());
    assert_eq!(sample::check(world, &path)?, 2);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn unchecked_collectives_run_beside_it(world: &Group) -> Result<()> {
    let saving = start(world, &scratch("run"), 1)?;
    // SAFETY: all members make the same calls.
    let bare = unsafe { world.unchecked() };
    while bare.min(u8::from(saving.test()))? == 0 {}
    Ok(saving.wait()?)
}

#[mpi_test(ranks = 2)]
fn the_next_save_or_open_waits_for_it(world: &Group) -> Result<()> {
    let path = scratch("run");
    let (first, second) = (start(world, &path, 1)?, start(world, &path, 2)?);
    assert!(first.test());
    drop(second);
    assert_eq!(sample::check(world, &path)?, 2);

    let history = History::new(world, scratch("history"))?.keep_last(2);
    for step in 1..=4 {
        let mut save = history.create(step)?.in_background();
        sample::fill(world, &mut save, step)?;
        drop(save.commit()?);
    }
    assert_eq!(history.steps()?, [3, 4]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn mistakes_are_refused_at_the_call(world: &Group) -> Result<()> {
    let path = scratch("run");
    sample::save(world, &path, 1)?;
    let mut save = CheckpointWriter::create(world, &path)?.in_background();
    let twice = Selection::indexed::<u8>(2, vec![0])?;
    refused(world, save.write_array("twice", &twice, &[1_u8]), InvalidCall, &["twice"]);
    refused(world, save.commit(), InvalidCall, &["has failed"]);

    let mut save = CheckpointWriter::create(world, &path)?;
    let outcome = match world.rank()? {
        0 => save.in_background().write_value("step", &2_u64),
        _ => save.write_value("step", &2_u64),
    };
    refused(world, outcome, InvalidCall, &["in the background"]);
    assert_eq!(sample::check(world, &path)?, 1);
    Ok(())
}
