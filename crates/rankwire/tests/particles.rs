//! The example `particles`, against itself on other numbers of ranks and against NumPy.

#[path = "../examples/particles.rs"]
#[allow(dead_code, reason = "the test takes the place of `main`")]
mod particles;

use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;
use rankwire::prelude::*;
use rankwire_test::{Output, mpi_test, scratch_dir};

/// The same twelve steps on the whole grid at once. Every folder must hold their result.
const NUMPY_CHECK: &str = "
import glob, sys, numpy
heat = numpy.zeros((23, 19, 17))
cells = numpy.argwhere(numpy.indices(heat.shape).sum(axis=0) % 11 == 0)
for step in range(12):
    ahead = [numpy.roll(heat, -1, axis) for axis in range(3)]
    around = sum(numpy.roll(heat, 1, axis) + ahead[axis] for axis in range(3))
    heat = heat + 0.125 * (around - 6 * heat)
    at = tuple(cells.T)
    numpy.add.at(heat, at, 1)
    cells = (cells + numpy.eye(3, dtype=int)[numpy.argmin([a[at] for a in ahead], axis=0)]) % heat.shape
charge = numpy.zeros(heat.shape)
numpy.add.at(charge, tuple(cells.T), 1)
for axis in range(3):
    charge = (numpy.roll(charge, 1, axis) + 2 * charge + numpy.roll(charge, -1, axis)) / 4
files = glob.glob(glob.escape(sys.argv[1]) + '/*/generation-*/heat.npy')
assert len(files) == 7, files
for file in files:
    assert numpy.array_equal(numpy.load(file), heat), file
    assert numpy.array_equal(numpy.load(file.removesuffix('heat.npy') + 'charge.npy'), charge), file
";

/// Runs the example on the first `ranks` ranks. The others get 0.
fn run(world: &Group, ranks: usize, steps: u64, folder: &str) -> Result<u64> {
    let group = world.subgroup("first", 0..ranks)?;
    let (steps, folder) = (format!("--steps={steps}"), scratch_dir().join(folder));
    let words = ["particles".as_ref(), steps.as_ref(), "--checkpoint".as_ref(), folder.as_os_str()];
    let options = particles::Options::try_parse_from(words)?;
    let checksum = if group.is_member() { particles::simulate(&group, &options)? } else { 0 };
    world.unregister("first")?;
    world.barrier()?;
    Ok(checksum)
}

fn has_restarts_and_tables(output: &Output) {
    assert_eq!(output.count("from step 0 to 12: checksum"), 4);
    assert_eq!(output.count("from step 5 to 12: checksum"), 3);
    assert_eq!(output.count("migrate"), 10);
}

#[mpi_test(ranks = 4, check_output = has_restarts_and_tables)]
fn the_result_is_the_same_on_any_ranks_and_after_any_restart(world: &Group) -> Result<()> {
    let (mut finals, mut earlier) = (Vec::new(), 0);
    for ranks in 1..=4 {
        finals.push(run(world, ranks, 12, &format!("on {ranks}"))?);
    }
    for ranks in [1, 2, 4] {
        let folder = format!("from 3 to {ranks}");
        earlier = run(world, 3, 5, &folder)?;
        finals.push(run(world, ranks, 12, &folder)?);
    }
    if world.rank()? == 0 {
        assert_eq!(finals, [finals[0]; 7]);
        assert_ne!(finals[0], earlier);
        let python = std::env::var_os("RANKWIRE_PYTHON").unwrap_or_else(|| "python3".into());
        ensure!(
            Command::new(python).args(["-c", NUMPY_CHECK]).arg(scratch_dir()).status()?.success()
        );
    }
    Ok(())
}

#[cfg(feature = "hdf5")]
#[mpi_test(ranks = 3)]
fn a_series_goes_on_from_the_checkpoint_and_ends_as_that_does(world: &Group) -> Result<()> {
    const CHECK: &str = "
import glob, os, sys, h5py, numpy, xarray
os.chdir(sys.argv[1])
run = xarray.open_dataset('run.h5', engine='netcdf4')
assert list(run.time) == [1, 2, 3, 4, 5, 6] and run.heat.dims == ('time', 'x', 'y', 'z')
assert numpy.array_equal(run.heat[-1], numpy.load(*glob.glob('early/*/heat.npy')))
assert len(h5py.File('run.h5')['data/5/particles/ions/position/x']) == round(float(run.heat[0].sum()))
";
    // The second run leaves steps in the series that are past the checkpoint of the third.
    let (alone, series) = (world.self_group()?, scratch_dir().join("run.h5"));
    for (group, steps, folder) in
        [(world, "3", "early"), (&alone, "8", "late"), (world, "6", "early")]
    {
        if group.size() > 1 || world.rank()? == 0 {
            let folder = scratch_dir().join(folder);
            let words =
                ["particles", "--steps", steps, "--checkpoint"].map(AsRef::as_ref).into_iter();
            let words = words.chain([folder.as_os_str(), "--series".as_ref(), series.as_os_str()]);
            particles::simulate(group, &particles::Options::try_parse_from(words)?)?;
        }
    }
    if world.rank()? == 0 {
        let python = std::env::var_os("RANKWIRE_PYTHON").unwrap_or_else(|| "python3".into());
        ensure!(Command::new(python).args(["-c", CHECK]).arg(scratch_dir()).status()?.success());
    }
    Ok(())
}
