//! `cargo xtask semver`: whether the public API keeps what an earlier commit promised.
//!
//! There are two checks. cargo-semver-checks compares the items of the two APIs. It sees neither
//! what macros expand to nor the types of arguments, so the baseline's examples, doc tests and
//! manual are also built against the checkout.

mod api;
mod examples;
mod user;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use self::api::Api;
use self::user::{Package, User};
use crate::install::{self, Setup};
use crate::mpi::Mpi;
use crate::{cargo, process};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The commit, tag or branch to compare with
    #[arg(long, value_name = "REV")]
    baseline: String,
    /// Check only these packages [default: all that the baseline publishes]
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
    let source = unpack(baseline)?;
    // A crate that is new since the baseline has promised nothing.
    let mut packages = user::published(&source)?;
    let names: Vec<&str> = packages.iter().map(|package| package.name.as_str()).collect();
    for name in chosen {
        let known = names.contains(&name.as_str());
        ensure!(known, "--package {name} is none of the baseline's: {}", names.join(", "));
    }
    packages.retain(|package| chosen.is_empty() || chosen.contains(&package.name));

    let mut failures = Vec::new();
    if packages.iter().all(|package| cargo::WITHOUT_MPI.contains(&package.name.as_str())) {
        failures.extend(compare(&source, &packages, None)?);
    } else {
        for mpi in setup.prepare_default(&[&install::BUILD[..], &[install::Need::Hdf5]].concat())? {
            failures.extend(compare(&source, &packages, Some(&mpi))?);
        }
    }
    for what in &failures {
        println!("FAILED: {what}");
    }
    ensure!(failures.is_empty(), "the checkout breaks the API of {baseline}");
    println!("The checkout keeps the API of {baseline}.");
    Ok(ExitCode::SUCCESS)
}

/// The folder with the files of `revision`. It is kept, so that later runs reuse their builds.
fn unpack(revision: &str) -> Result<PathBuf> {
    let mut git = cargo::git();
    git.args(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
    let commit = process::read(&mut git).ok();
    let commit = commit.with_context(|| format!("--baseline {revision:?} names no commit"))?;

    let parent = cargo::target()?.join("semver");
    let folder = parent.join(commit.trim());
    if !folder.exists() {
        fs::create_dir_all(&parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let (archive, files) = (scratch.path().join("files.tar"), scratch.path().join("files"));
        process::run(cargo::git().args(["archive", commit.trim(), "--output"]).arg(&archive))?;
        fs::create_dir(&files)?;
        process::run(Command::new("tar").arg("-xf").arg(archive).current_dir(&files))?;
        fs::rename(files, &folder)?;
    }
    Ok(folder)
}

/// Runs both checks on `packages` of the baseline in `source`, and names those that fail.
fn compare(source: &Path, packages: &[Package], mpi: Option<&Mpi>) -> Result<Vec<String>> {
    println!("== the two APIs");
    let old_user = User::create("baseline", packages, source, mpi)?;
    let old_api = Api::document(&old_user, packages)?;
    let new_user = User::create("checkout", packages, cargo::root(), mpi)?;
    let new_api = Api::document(&new_user, packages)?;

    let mut tool = cargo::plain("semver-checks");
    for (option, api, user) in
        [("--baseline-rustdoc", &old_api, &old_user), ("--current-rustdoc", &new_api, &new_user)]
    {
        let path = user.folder.join("api.json");
        fs::write(&path, api.to_json())?;
        tool.arg(option).arg(path);
    }
    // No release may break a program, so a higher version number must not excuse it.
    tool.args(["--release-type", "minor"]);

    examples::write(&new_user.folder, source, packages, &old_api)?;
    let checks = [
        ("the items of the API", tool),
        ("the baseline's examples", examples::build_programs(&new_user)?),
        ("the baseline's doc tests and manual", examples::build_doc_tests(&new_user)?),
    ];
    let mut failures = Vec::new();
    for (what, mut command) in checks {
        let what = mpi.map_or(what.into(), |mpi| format!("{}, {what}", mpi.name));
        println!("\n== {what}");
        failures.extend((!process::spawn(&mut command)?.wait()?.success()).then_some(what));
    }
    Ok(failures)
}
