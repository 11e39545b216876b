//! A disk that fails at each write in turn.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::Result;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Order;
use rankwire_hdf5::{ErrorKind, Hdf5File, SeriesOptions};
use rankwire_test::mpi_test;

use crate::interpose::{Verdict, with_hook};
use crate::run::{CHECK, add_step};
use crate::support::{Part, on_root, python, refused, scratch};

/// Runs `work` on a disk that is full for `rank` from its write number `first` on. Returns whether
/// any rank got that far.
fn with_full_disk<T>(
    world: &Group,
    rank: usize,
    first: usize,
    work: impl FnOnce() -> T,
) -> Result<(T, bool)> {
    let (writes, is_hit) = (Rc::new(Cell::new(0)), world.rank()? == rank);
    let counted = writes.clone();
    let hook = move || match is_hit && counted.replace(counted.get() + 1) >= first {
        true => Verdict::DiskFull,
        false => Verdict::Proceed,
    };
    let outcome = with_hook(hook, work);
    Ok((outcome, world.max(writes.get())? > first))
}

#[mpi_test(ranks = 1..=3)]
fn a_step_that_fails_is_dropped_and_the_series_goes_on(world: &Group) -> Result<()> {
    for (folder, separate) in [("one", false), ("separate", true)] {
        on_root(world, || Ok(std::fs::create_dir(scratch(folder))?))?;
        let options = SeriesOptions::new().with_file_per_step(separate);
        let (mut series, mut times) =
            (options.create(world, scratch(folder).join("run.h5"))?, Vec::new());
        for rank in 0..world.size() {
            for first in 0.. {
                let time = 1000 * rank + 2 * first;
                let (outcome, was_hit) =
                    with_full_disk(world, rank, first, || add_step(world, &mut series, time))?;
                match outcome {
                    Ok(()) => times.push(time),
                    outcome => refused(world, outcome, ErrorKind::StorageFull, &["No space left"]),
                }
                if !was_hit {
                    assert!(first > 0 && times.last() == Some(&time));
                    break;
                }
            }
        }
        series.close()?;
        python(world, &format!("{CHECK}assert steps('{folder}') == {times:?}"))?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_dataset_whose_data_is_lost_is_never_committed(world: &Group) -> Result<()> {
    let part = Part::block::<u8>(world, &[100], Order::C)?;
    let mut file = Hdf5File::create(world, scratch("a.h5"))?;
    file.write_all("kept", &part.selection, &part.data(|_| 1_u8))?;
    file.sync()?;
    let write = || file.write_all("lost", &part.selection, &part.data(|_| 1_u8));
    refused(
        world,
        with_full_disk(world, 1, 0, write)?.0,
        ErrorKind::StorageFull,
        &["No space left"],
    );
    refused(world, file.close(), ErrorKind::Io, &["earlier write"]);
    python(world, "import h5py; assert list(h5py.File('a.h5')) == ['kept']")
}
