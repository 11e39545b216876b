//! `cargo xtask semver`: whether the public API keeps what an earlier commit promised.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::install::{self, Setup};
use crate::{cargo, process};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The commit, tag or branch to compare with
    #[arg(long, value_name = "REV")]
    baseline: String,
    /// Check only these packages [default: all that are published]
    #[arg(short, long, value_name = "CRATE", value_delimiter = ',')]
    package: Vec<String>,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Options { baseline, package: chosen, setup } = options;
    ensure!(
        process::read(cargo::plain("semver-checks").arg("--version")).is_ok(),
        "missing: cargo-semver-checks. Run\n\n    cargo install --locked cargo-semver-checks\n"
    );
    let mut git = cargo::git();
    git.args(["rev-parse", "--verify", "--end-of-options", &format!("{baseline}^{{commit}}")]);
    let commit = process::read(&mut git).ok();
    let commit = commit.with_context(|| format!("--baseline {baseline:?} names no commit"))?;

    let mut packages = cargo::published()?;
    // The tool cannot see into macros.
    packages.retain(|name| name != "rankwire-derive");
    for name in chosen {
        ensure!(packages.contains(name), "--package {name} is none of {}", packages.join(", "));
    }
    packages.retain(|name| chosen.is_empty() || chosen.contains(name));

    let check = |target| {
        let mut command = cargo::plain("semver-checks");
        command.args(["--all-features", "--baseline-rev", commit.trim()]);
        // No release may break a program, so a higher version number must not excuse it.
        command.args(["--release-type", "minor"]);
        command.args(packages.iter().flat_map(|name| ["-p", name])).env("CARGO_TARGET_DIR", target);
        command
    };
    if packages.iter().all(|name| cargo::WITHOUT_MPI.contains(&name.as_str())) {
        process::run(&mut check(cargo::target()?))?;
        return Ok(ExitCode::SUCCESS);
    }
    for mpi in setup.prepare_default(&install::BUILD)? {
        let mut command = check(cargo::target_dir(&mpi)?);
        mpi.build_with(&mut command);
        process::run(&mut command)?;
    }
    Ok(ExitCode::SUCCESS)
}
