//! The examples, with the demo's file checked from outside.

#[cfg(feature = "mpi-0_8")]
#[path = "../examples/beside_mpi.rs"]
#[allow(dead_code, reason = "the test takes the place of `main`")]
mod beside_mpi;
#[path = "../examples/demo.rs"]
#[allow(dead_code, reason = "the test takes the place of `main`")]
mod demo;
#[path = "../examples/pipeline.rs"]
#[allow(dead_code, reason = "the test takes the place of `main`")]
mod pipeline;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;
use rankwire::prelude::*;
use rankwire_test::{Output, mpi_test, scratch_dir};

/// Twelve elements. Task 1 has none, a 0 is an unused slot, and nobody owns 3, 7 and the last.
const MAP: &str =
    "version 2001 npes 3 ndims 2\r\n4  3 \r\n0 5\n9 0 1 4\t11\n1 0\n\n2 6\n2 10 0 8 6 5\ntrace";

const NUMPY_CHECK: &str = "
import sys, numpy
due = numpy.arange(1.0, 37.0).reshape(3, 12)
due[:, [2, 6, 11]] = 0
assert open(sys.argv[1], 'rb').read() == due.astype('<f8').tobytes(), numpy.fromfile(sys.argv[1])
";

/// Runs the demo on this map, over an older and longer file.
fn run_demo(world: &Group, map: &str, out: &str, more: &[&str]) -> Result<PathBuf> {
    let (map_path, out) = (scratch_dir().join("map.dat"), scratch_dir().join(out));
    if world.rank()? == 0 {
        std::fs::write(&map_path, map)?;
        std::fs::write(scratch_dir().join("out.f64"), [0xff; 1000])?;
    }
    let paths =
        ["demo".as_ref(), "--map".as_ref(), map_path.as_os_str(), "--out".as_ref(), out.as_ref()];
    demo::demo(
        world,
        &demo::Options::try_parse_from(paths.into_iter().chain(more.iter().map(OsStr::new)))?,
    )?;
    Ok(out)
}

#[mpi_test]
fn the_demo_writes_the_file_that_numpy_expects(world: &Group) -> Result<()> {
    for options in [&["--records", "3"][..], &["--records", "3", "--collective"]] {
        let out = run_demo(world, MAP, "out.f64", options)?;
        ["source", "writers"].into_iter().try_for_each(|name| world.unregister(name))?;
        if world.rank()? == 0 {
            let python = std::env::var_os("RANKWIRE_PYTHON").unwrap_or_else(|| "python3".into());
            ensure!(Command::new(python).args(["-c", NUMPY_CHECK]).arg(out).status()?.success());
        }
    }
    Ok(())
}

#[cfg(feature = "hdf5")]
#[mpi_test]
fn the_demo_writes_the_variable_that_netcdf_expects(world: &Group) -> Result<()> {
    const CHECK: &str = "
import sys, netCDF4, numpy
field = netCDF4.Dataset(sys.argv[1])['field']
assert field.dimensions[0] == 'time' and field.shape == (3, 3, 4)
due = numpy.arange(1.0, 37.0).reshape(3, 12)
due[:, [2, 6, 11]] = field._FillValue
assert numpy.array_equal(field[:].data.reshape(3, 12), due) and field[:].mask.sum() == 9
";
    let (map, out) = (scratch_dir().join("map.dat"), scratch_dir().join("out.nc"));
    if world.rank()? == 0 {
        std::fs::write(&map, MAP)?;
    }
    let words = ["demo", "--records=3", "--map"].map(OsStr::new).into_iter();
    let words = words.chain([map.as_os_str(), "--hdf5".as_ref(), out.as_os_str()]);
    demo::demo(world, &demo::Options::try_parse_from(words)?)?;
    if world.rank()? == 0 {
        let python = std::env::var_os("RANKWIRE_PYTHON").unwrap_or_else(|| "python3".into());
        ensure!(Command::new(python).args(["-c", CHECK]).arg(out).status()?.success());
    }
    Ok(())
}

fn few_calls_for_many_pieces(output: &Output) {
    assert_eq!(output.count("values in"), 1);
    let text = output.text();
    let line = text.lines().find(|line| line.starts_with("Wrote ")).unwrap();
    let numbers: Vec<u64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(numbers[0] > 100 * numbers[1], "{line}");
}

#[mpi_test(ranks = [1, 3], check_output = few_calls_for_many_pieces)]
fn the_demo_runs_on_its_generated_map(world: &Group) -> Result<()> {
    let out = scratch_dir().join("out.f64");
    let words = ["demo".as_ref(), "--records=2".as_ref(), "--out".as_ref(), out.as_os_str()];
    demo::demo(world, &demo::Options::try_parse_from(words)?)
}

fn one_message(output: &Output) {
    assert_eq!(output.count("rankwire: "), 1);
}

#[mpi_test(ranks = 3, should_fail = ["map.dat", "line 8", "twice"], check_output = one_message)]
fn an_index_that_is_owned_twice_is_one_message_with_its_line(world: &Group) -> Result<()> {
    run_demo(world, &MAP.replace("8 6 5", "8 6 4"), "out.f64", &[]).map(drop)
}

#[mpi_test(ranks = 1, timeout = 20)]
fn a_huge_array_that_a_map_barely_uses_is_refused_before_any_file(world: &Group) -> Result<()> {
    let map = "version 2001 npes 1 ndims 1\n10000000000\n0 1\n1\n";
    let error = run_demo(world, map, "new.f64", &["--records=1"]).unwrap_err().to_string();
    assert!(error.contains("map.dat") && error.contains("1 of 10000000000 elements"), "{error}");
    assert!(!scratch_dir().join("new.f64").exists());
    Ok(())
}

#[mpi_test(ranks = 4, should_fail = ["absent/out.f64", "No such file"], check_output = one_message)]
fn an_unwritable_output_is_one_message(world: &Group) -> Result<()> {
    run_demo(world, MAP, "absent/out.f64", &[]).map(drop)
}

#[cfg(feature = "mpi-0_8")]
#[mpi_test(ranks = 3, check_output = |output| assert_eq!(output.count("[0.0, 1.0, 1.0, 2.0, 2.0, 2.0]"), 1))]
fn the_mpi_crate_and_rankwire_gather_the_same(world: &Group) -> Result<()> {
    beside_mpi::compare(&world.to_communicator()?)
}

#[mpi_test(
    ranks = [2, 3],
    check_output = |output| {
        assert_eq!(output.count("all 1000 results are right: 143 events filtered, 286 without a gain"), 1);
    },
)]
fn the_pipeline_gets_every_result_back_in_order(world: &Group) -> Result<()> {
    pipeline::pipeline(world)
}
