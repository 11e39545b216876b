//! The state of the files before and within each write, which is what a kill there would leave.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Order;
use rankwire_hdf5::{Hdf5File, SeriesOptions, repair};
use rankwire_test::mpi_test;

use crate::interpose::{Verdict, with_hook};
use crate::run::{CHECK, add_step};
use crate::support::{Part, python, scratch};

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

/// Copies the folder `live` to `0`, `1` and so on at each write of `work`. Returns the phase that
/// `work` had set at each of them.
fn record_states(work: impl FnOnce(&Cell<usize>) -> Result<()>) -> Result<Vec<usize>> {
    fs::create_dir(scratch("live"))?;
    let (phase, phases) = (Rc::new(Cell::new(0)), Rc::new(RefCell::new(Vec::new())));
    let (current, seen) = (phase.clone(), phases.clone());
    let hook = move || {
        copy_folder(&scratch("live"), &scratch(&seen.borrow().len().to_string()));
        seen.borrow_mut().push(current.get());
        Verdict::Halve
    };
    with_hook(hook, || work(&phase))?;
    Ok(phases.take())
}

/// Ten steps take the group of steps past the size at which HDF5 reorganises it.
fn check_series(world: &Group, options: &SeriesOptions) -> Result<usize> {
    let mut history: Vec<Vec<usize>> = vec![Vec::new()];
    let phases = record_states(|phase| {
        let mut series = options.create(world, scratch("live/run.h5"))?;
        for time in (0..10).chain([20, 21]) {
            let mut times = history[phase.get()].clone();
            if time == 20 {
                series.rewind(7)?;
                times.truncate(7);
                history.push(times.clone());
                phase.set(phase.get() + 1);
            }
            add_step(world, &mut series, time)?;
            history.push([times, vec![time]].concat());
            phase.set(phase.get() + 1);
        }
        Ok(series.close()?)
    })?;

    let (mut repairs, mut found) = (0, Vec::new());
    for (state, &phase) in phases.iter().enumerate() {
        let (repaired, resumed) = (scratch(&state.to_string()), scratch(&format!("{state}+")));
        copy_folder(&repaired, &resumed);
        repairs +=
            usize::from(repaired.join("run.h5").exists() && repair(repaired.join("run.h5"))?);
        let mut series = options.resume(world, resumed.join("run.h5"))?;
        // The call in progress may have taken effect. A rewind removes its files one by one.
        let (before, after) = (&history[phase], history.get(phase + 1).unwrap_or(&history[phase]));
        let (steps, longer) =
            (series.step_count() as usize, std::cmp::max_by_key(before, after, |it| it.len()));
        assert!((before.len().min(after.len())..=longer.len()).contains(&steps), "state {state}");
        found.push(&longer[..steps]);
        add_step(world, &mut series, 99)?;
        series.close()?;
    }
    let script = "
for state, due in enumerate(DUE):
    assert steps(f'{state}') == due and steps(f'{state}+') == due + [99], state
    assert all(name.endswith('.h5') for name in os.listdir(f'{state}+')), state
";
    println!("{} states, {repairs} repairs", phases.len());
    assert!(phases.len() > 100, "the hook sees too few writes");
    python(world, &format!("DUE = {found:?}{CHECK}{script}")).map(|()| repairs)
}

#[mpi_test(ranks = 1, timeout = 300)]
fn one_file_loses_no_finished_step(world: &Group) -> Result<()> {
    assert!(check_series(world, &SeriesOptions::new())? > 100);
    Ok(())
}

#[mpi_test(ranks = 1, timeout = 300)]
fn a_file_for_each_step_loses_none_and_needs_no_repair(world: &Group) -> Result<()> {
    check_series(world, &SeriesOptions::new().with_file_per_step(true)).map(drop)
}

#[mpi_test(ranks = 1, timeout = 300)]
fn an_updated_file_keeps_what_it_had(world: &Group) -> Result<()> {
    let part = Part::block::<u8>(world, &[5000], Order::C)?;
    let phases = record_states(|phase| {
        let mut file = Hdf5File::create(world, scratch("live/a.h5"))?;
        file.write_all("old", &part.selection, &part.data(|_| 1_u8))?;
        // An attribute of this size has space of its own, which a dataset could take over.
        file.set_attribute("old", "note", &[1_u8; 70_000])?;
        file.close()?;
        phase.set(1);
        let mut file = Hdf5File::update(world, scratch("live/a.h5"))?;
        file.set_attribute("old", "note", &[2_u8])?;
        for name in 0..10 {
            file.write_all(&name.to_string(), &part.selection, &part.data(|_| 3_u8))?;
        }
        Ok(file.close()?)
    })?;
    for (state, phase) in phases.into_iter().enumerate() {
        let path = scratch(&format!("{state}/a.h5"));
        if phase == 0 {
            assert!(Hdf5File::update(world, path)?.list()?.len() <= 2, "state {state}");
            continue;
        }
        let mut file = Hdf5File::open(world, path)?;
        let note = file.attribute::<u8>("old", "note")?;
        assert!(note == [1; 70_000] || note == [2], "state {state}");
        let entries = file.list()?;
        assert!(matches!(entries.len(), 2 | 12), "state {state}");
        for path in entries[1..].iter().map(|entry| entry.path()) {
            part.check(
                |_| if path == "/old" { 1_u8 } else { 3 },
                |part, data| file.read_all(path, part, data),
            );
        }
    }
    Ok(())
}
