//! The project's commands: `cargo xtask --help`.
//!
//! This program links no MPI, so that it builds on a machine that has none yet.

#![forbid(unsafe_code)]

mod bench;
mod cargo;
mod demo;
mod hdf5;
mod hdf5_library;
mod hosts;
mod install;
mod launch;
mod matrix;
mod mpi;
mod namespace;
mod package;
mod probe;
mod process;
mod rustdoc;
mod semver;
mod slurm;
mod slurm_checks;
mod soak;
mod stacks;
mod table;
mod test;
mod transport;
mod variables;

use std::process::ExitCode;

use clap::Parser;

/// Builds, launches and tests rankwire on real MPI.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Write a decomposed field to one shared file, and read it back
    Demo(demo::Options),
    /// Run every test: unit tests, doc tests and the MPI matrix
    Test(test::Options),
    /// Run the MPI tests on each MPI and rank count
    TestMpi(matrix::Options),
    /// Check HDF5 output with VTK and the openPMD tools, and the refusal of a wrong HDF5
    Hdf5(hdf5::Options),
    /// Measure rankwire against its peers, or sweep a cluster's I/O options
    Bench(Box<bench::Options>),
    /// Run random mixed work for a long time, checking every result and that nothing leaks
    Soak(soak::Options),
    /// Package the crates, and run programs outside the checkout against them
    Package(package::Options),
    /// Check that the public API is compatible with that of an earlier commit
    Semver(semver::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Demo(options) => demo::run(&options),
        Task::Hdf5(options) => hdf5::run(&options),
        Task::Package(options) => package::run(&options),
        Task::Semver(options) => semver::run(&options),
        Task::Soak(options) => soak::run(&options),
        Task::Test(options) => test::run(&options),
        Task::TestMpi(options) => matrix::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
