//! `cargo xtask test`: everything that can pass or fail.

use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::install::{Need, Setup};
use crate::launch::Placement;
use crate::matrix::{self, Binary, Matrix};
use crate::{bench, cargo, process};

/// The packages whose tests give the same result on every MPI, by the names of their folders.
const WITHOUT_MPI: [&str; 6] = [
    "rankwire-codec",
    "rankwire-derive",
    "rankwire-format",
    "rankwire-layout",
    "rankwire-sieve",
    "xtask",
];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Build the tests and stop
    #[arg(long)]
    no_run: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let placement = Placement::default();
    let mpis = options.setup.prepare(&[placement.needs(), vec![Need::NumPy]].concat())?;
    if options.no_run {
        mpis.iter().try_for_each(|mpi| matrix::build(mpi, &[]).map(drop))?;
        return Ok(ExitCode::SUCCESS);
    }
    let site = placement.open()?;
    let mut matrix = Matrix::new(&site, &[]);
    let mut failures = Vec::new();
    for (index, mpi) in mpis.iter().enumerate() {
        let built = matrix::build(mpi, &[])?;
        let binaries = matrix::list(mpi, &built, false)?;
        for Binary { executable, tests } in &binaries {
            if index == 0 || !WITHOUT_MPI.contains(&executable.package()) {
                let mut command = matrix.command(mpi, executable)?;
                command.args(["--quiet", "--exact"]);
                command.args(tests.iter().flat_map(|test| ["--skip", test]));
                let what = format!("{}, {} {}", mpi.name, executable.package(), executable.name);
                failures.extend(attempt(what, &mut command)?);
            }
        }
        if index == 0 {
            let mut command = cargo::command("test", mpi)?;
            command.args(["--doc", "--workspace", "--all-features", "--no-fail-fast", "--quiet"]);
            matrix.configure(mpi, &mut command)?;
            failures.extend(attempt(format!("{}, doc tests", mpi.name), &mut command)?);
        }
        println!("\n== {}, MPI tests", mpi.name);
        matrix.run_row(mpi, &binaries)?;
        println!("\n== {}, benchmark suites at their tiny sizes", mpi.name);
        failures.extend(bench::check_suites(&site, mpi, &built)?);
    }

    print!("\n{matrix}");
    for what in &failures {
        println!("FAILED: {what}");
    }
    let passed = failures.is_empty() && matrix.passed();
    println!("{}", if passed { "All tests passed." } else { "Some tests FAILED." });
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs `command` under the heading `what`, which it returns if the command fails.
fn attempt(what: String, command: &mut Command) -> Result<Option<String>> {
    println!("\n== {what}");
    Ok((!process::spawn(command)?.wait()?.success()).then_some(what))
}
