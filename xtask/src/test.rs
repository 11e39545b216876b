//! `cargo xtask test`: everything that can pass or fail.

use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::install::{self, Setup};
use crate::launch::Placement;
use crate::matrix::{self, Binary, Matrix};
use crate::{bench, cargo, process, rustdoc, soak};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Build the tests and stop
    #[arg(long)]
    build_only: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let placement = Placement::default();
    let mpis = options.setup.prepare(&[placement.needs(), install::TESTS.to_vec()].concat())?;
    let without_mpi = [("crates without MPI", &cargo::WITHOUT_MPI[..]), ("xtask", &["xtask"])];
    let packages = cargo::WITHOUT_MPI.into_iter().chain(["xtask"]);
    cargo::ensure_no_mpi(cargo::plain("tree").args(packages.flat_map(|name| ["-p", name])))?;
    if options.build_only {
        for (_, packages) in without_mpi {
            process::run(test_without_mpi(packages).arg("--no-run"))?;
        }
        mpis.iter().try_for_each(|mpi| matrix::build(mpi, &[]).map(drop))?;
        return Ok(ExitCode::SUCCESS);
    }

    let mut failures = Vec::new();
    for (what, packages) in without_mpi {
        failures.extend(attempt(what.into(), &mut test_without_mpi(packages))?);
    }
    // With the same packages, this shares the build of their tests.
    let mut benchmarks = test_without_mpi(&cargo::WITHOUT_MPI);
    benchmarks.args(["--bench=without_mpi", "--", "--test"]);
    failures.extend(attempt("criterion benchmarks, each once".into(), &mut benchmarks)?);
    let site = placement.open()?;
    let mut matrix = Matrix::new(&site, &[]);
    for (index, mpi) in mpis.iter().enumerate() {
        let built = matrix::build(mpi, &[])?;
        let binaries = matrix::list(mpi, &built, false)?;
        for Binary { executable, tests } in &binaries {
            let mut command = matrix.command(mpi, executable)?;
            command.args(["--quiet", "--exact"]);
            command.args(tests.iter().flat_map(|test| ["--skip", test]));
            let what = format!("{}, {} {}", mpi.name, executable.package(), executable.name);
            failures.extend(attempt(what, &mut command)?);
        }
        if index == 0 {
            let mut command = cargo::command("test", mpi)?;
            rustdoc::as_nightly(&mut command);
            command.args(["--doc", "--all-features", "--no-fail-fast", "--quiet"]);
            matrix.configure(mpi, command.args(cargo::packages_with_mpi()))?;
            failures.extend(attempt(format!("{}, doc tests", mpi.name), &mut command)?);
        }
        println!("\n== {}, MPI tests", mpi.name);
        matrix.run_row(mpi, &binaries)?;
        println!("\n== {}, benchmark suites at their tiny sizes", mpi.name);
        failures.extend(bench::check_suites(&site, mpi, &built)?);
        println!("\n== {}, a brief soak", mpi.name);
        match soak::Plan::BRIEF.launch(&site, mpi, cargo::program(&built, soak::PROGRAM)?) {
            Ok(summary) => print!("{summary}"),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }

    print!("\n{matrix}");
    for what in &failures {
        println!("FAILED: {what}");
    }
    let passed = failures.is_empty() && matrix.passed();
    println!("{}", if passed { "All tests passed." } else { "Some tests FAILED." });
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// `cargo test` with doc tests, and with MPI hidden.
fn test_without_mpi(packages: &[&str]) -> Command {
    let mut command = cargo::without_mpi("test");
    rustdoc::as_nightly(&mut command);
    command.args(["--all-features", "--no-fail-fast", "--quiet"]);
    command.args(packages.iter().flat_map(|package| ["-p", package]));
    command.envs(install::python().map(|python| ("RANKWIRE_PYTHON", python)));
    command
}

/// Runs `command` under the heading `what`, which it returns if the command fails.
fn attempt(what: String, command: &mut Command) -> Result<Option<String>> {
    println!("\n== {what}");
    Ok((!process::spawn(command)?.wait()?.success()).then_some(what))
}
