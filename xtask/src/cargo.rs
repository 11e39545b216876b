//! Building the workspace against one MPI.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::mpi::Mpi;
use crate::process;

/// The libraries that need no MPI. They are tested once, and not for each MPI.
pub const WITHOUT_MPI: [&str; 10] = [
    "rankwire-cases",
    "rankwire-cli",
    "rankwire-codec",
    "rankwire-derive",
    "rankwire-format",
    "rankwire-journal",
    "rankwire-layout",
    "rankwire-shm",
    "rankwire-sieve",
    "rankwire-store",
];

/// The arguments that select all packages that need MPI. Commands that share them share a build.
pub fn packages_with_mpi() -> Vec<&'static str> {
    let others = WITHOUT_MPI.into_iter().chain(["xtask"]).flat_map(|name| ["--exclude", name]);
    ["--workspace"].into_iter().chain(others).collect()
}

/// The workspace's folder.
pub fn root() -> &'static Path {
    // `cargo run` tells where it is now. Cargo does not rebuild a checkout that has been moved.
    static XTASK: LazyLock<PathBuf> = LazyLock::new(|| {
        let by_cargo = env::var("CARGO_PKG_NAME").is_ok_and(|name| name == env!("CARGO_PKG_NAME"));
        let now = env::var_os("CARGO_MANIFEST_DIR").filter(|_| by_cargo);
        now.unwrap_or(env!("CARGO_MANIFEST_DIR").into()).into()
    });
    XTASK.parent().expect("xtask is inside the workspace")
}

/// The names of the packages that are published.
pub fn published() -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        /// The registries that it is restricted to.
        publish: Option<Vec<String>>,
    }

    let text = process::read(plain("metadata").args(["--no-deps", "--format-version=1"]))?;
    let packages = serde_json::from_str::<Metadata>(&text)?.packages.into_iter();
    Ok(packages.filter(|package| package.publish.is_none()).map(|package| package.name).collect())
}

/// The target folder of builds without MPI.
pub fn target() -> Result<PathBuf> {
    // This program is TARGET/debug/xtask, wherever the user has put TARGET.
    let own = env::current_exe()?;
    Ok(own.ancestors().nth(2).context("xtask is not in a target folder")?.into())
}

/// Each MPI has its own target folder, because cargo does not rebuild when `MPICC` changes.
pub fn target_dir(mpi: &Mpi) -> Result<PathBuf> {
    Ok(target()?.join(&mpi.key))
}

/// `git` in the workspace.
pub fn git() -> Command {
    let mut command = Command::new("git");
    command.current_dir(root());
    command
}

/// `cargo SUBCOMMAND` in the workspace.
pub fn plain(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root()).arg(subcommand);
    command
}

/// `cargo SUBCOMMAND`, set so that every search for an MPI or for libclang fails.
pub fn without_mpi(subcommand: &str) -> Command {
    let mut command = plain(subcommand);
    command.env("MPI_PKG_CONFIG", "none").env("LIBCLANG_PATH", "/nonexistent");
    command
}

/// Fails if `tree`, which is a `cargo tree`, lists a crate that needs MPI, libclang or HDF5. Hiding
/// those from a build would not show the use of bindings that an earlier build has left.
pub fn ensure_no_mpi(tree: &mut Command) -> Result<()> {
    let listing = process::read(tree.args(["--all-features", "--prefix=none"]))?;
    for name in listing.lines().filter_map(|line| line.split(' ').next()) {
        ensure!(
            !["mpi-sys", "clang-sys", "hdf5-metno-sys"].contains(&name),
            "`{}` has {name}",
            process::line(tree)
        );
    }
    Ok(())
}

/// `cargo SUBCOMMAND` for `mpi`.
pub fn command(subcommand: &str, mpi: &Mpi) -> Result<Command> {
    let mut command = plain(subcommand);
    command.arg("--target-dir").arg(target_dir(mpi)?);
    mpi.build_with(&mut command);
    Ok(command)
}

/// A program that cargo has built.
#[derive(Debug)]
pub struct Executable {
    /// The name of its target.
    pub name: String,
    pub path: PathBuf,
    /// The folder of its package.
    pub folder: PathBuf,
    pub is_test: bool,
}

impl Executable {
    /// The name of its package's folder, which under `crates/` is the package's own.
    pub fn package(&self) -> &str {
        self.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

/// Runs `cargo build` with `arguments`.
pub fn build(mpi: &Mpi, arguments: &[&str]) -> Result<Vec<Executable>> {
    #[derive(Deserialize)]
    struct Artifact {
        executable: PathBuf,
        manifest_path: PathBuf,
        target: Target,
        profile: Profile,
    }
    #[derive(Deserialize)]
    struct Target {
        name: String,
    }
    #[derive(Deserialize)]
    struct Profile {
        test: bool,
    }

    let mut command = command("build", mpi)?;
    command.args(arguments).arg("--message-format=json-render-diagnostics");
    let output = process::spawn(command.stdout(Stdio::piped()))?.wait_with_output()?;
    ensure!(output.status.success(), "the build for {} failed", mpi.name);
    // Messages of other kinds lack these fields.
    let mut executables: Vec<Executable> = String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .map(|artifact| Executable {
            name: artifact.target.name,
            path: artifact.executable,
            folder: artifact.manifest_path.parent().unwrap_or(root()).into(),
            is_test: artifact.profile.test,
        })
        .collect();
    executables.sort_by(|a, b| (&a.folder, &a.name).cmp(&(&b.folder, &b.name)));
    Ok(executables)
}

/// Builds a program of `benches` in release mode, with the feature of its name and `features`.
pub fn build_bench(mpi: &Mpi, name: &str, features: &[&str]) -> Result<PathBuf> {
    let features = [&[name], features].concat().join(",");
    let package = ["--release", "-p", "rankwire-benches", "--no-default-features"];
    let mut built =
        build(mpi, &[&package[..], &["--features", &features, "--bin", name]].concat())?;
    Ok(built.pop().with_context(|| format!("cargo built no {name}"))?.path)
}

/// The program `name` among `built`.
pub fn program<'a>(built: &'a [Executable], name: &str) -> Result<&'a Path> {
    let found = built.iter().find(|built| !built.is_test && built.name == name);
    Ok(&found.with_context(|| format!("cargo built no {name}"))?.path)
}
