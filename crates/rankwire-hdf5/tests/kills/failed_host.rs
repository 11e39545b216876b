//! A host that fails, after which each file is either as it was written or as it was last synced.

use std::cell::{Cell, RefCell};
use std::fs;
use std::rc::Rc;

use anyhow::Result;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::{SeriesOptions, repair};
use rankwire_test::mpi_test;

use crate::interpose::{SYNCED, Verdict, with_hook};
use crate::run::{CHECK, add_step};
use crate::support::{python, scratch};

const NAMES: [&str; 2] = ["run.h5", "run.h5.rankwire-journal"];

#[mpi_test(ranks = 1, timeout = 300)]
fn a_series_with_syncs_loses_no_finished_step(world: &Group) -> Result<()> {
    SYNCED.set(Some(scratch("synced")));
    fs::create_dir(scratch("synced"))?;
    let mut series = SeriesOptions::new().with_sync(true).create(world, scratch(NAMES[0]))?;
    let (finished, states) = (Rc::new(Cell::new(0)), Rc::new(RefCell::new(Vec::new())));
    let (current, seen) = (finished.clone(), states.clone());
    let hook = move || {
        for folders in [["synced", "synced"], ["synced", "."], [".", "synced"]] {
            let state = scratch(&seen.borrow().len().to_string());
            fs::create_dir(&state).unwrap();
            for (folder, name) in folders.into_iter().zip(NAMES) {
                fs::copy(scratch(folder).join(name), state.join(name)).unwrap();
            }
            seen.borrow_mut().push(current.get());
        }
        Verdict::Proceed
    };
    with_hook(hook, || {
        (0..3).try_for_each(|time| {
            add_step(world, &mut series, time).map(|()| finished.set(time + 1))
        })
    })?;
    SYNCED.set(None);

    let states = states.take();
    for state in 0..states.len() {
        repair(scratch(&state.to_string()).join(NAMES[0]))?;
    }
    let script = "
assert len(FINISHED) > 60
for state, count in enumerate(FINISHED):
    assert steps(str(state)) in [list(range(count)), list(range(count + 1))], state
";
    python(world, &format!("FINISHED = {states:?}{CHECK}{script}"))
}
