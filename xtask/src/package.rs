//! `cargo xtask package`: the published crates, as a user gets them.
//!
//! The programs in `xtask/outside` become crates of their own in a temporary folder. They are built
//! and run once against the unpacked packages, and once against a git URL of this checkout.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::install::Setup;
use crate::launch::{Binding, Placement, Site};
use crate::mpi::Mpi;
use crate::{cargo, process};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const IN_EVERY_PACKAGE: [&str; 3] = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"];
const TIMEOUT: Duration = Duration::from_secs(120);

/// Each program, and all that it depends on. One that needs MPI runs on two ranks and has a test.
const PROGRAMS: [Program; 5] = [
    Program { name: "sieve", crates: &["rankwire-sieve"] },
    Program { name: "codec", crates: &["rankwire-codec"] },
    Program { name: "dispatch", crates: &["rankwire-dispatch", "rankwire-test"] },
    Program { name: "file", crates: &["rankwire-file", "rankwire-report", "rankwire-test"] },
    Program { name: "facade", crates: &["rankwire"] },
];

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    setup: Setup,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let placement = Placement::default();
    let needs = [placement.needs(), vec![crate::install::Need::Hdf5]].concat();
    let (mpis, site) = (options.setup.prepare_default(&needs)?, placement.open()?);
    for mpi in &mpis {
        let unpacked = TempDir::new()?;
        let patches = package(mpi, unpacked.path())?;
        let packages = Origin { key: format!("version = \"{VERSION}\""), patches };

        let head = process::read(cargo::git().args(["rev-parse", "HEAD"]))?;
        let url = json!(format!("file://{}", cargo::root().display()));
        let key = format!("git = {url}, rev = \"{}\"", head.trim());
        let git = Origin { key, patches: String::new() };

        for (what, origin) in [("the packages", packages), ("the last commit's git URL", git)] {
            for program in &PROGRAMS {
                let what = format!("{}, the program {} against {what}", mpi.name, program.name);
                println!("== {what}");
                program.check(&origin, &site, mpi).context(what)?;
            }
        }
        println!("The packages in {} work.", cargo::target_dir(mpi)?.join("package").display());
    }
    Ok(ExitCode::SUCCESS)
}

/// Packages every published crate, unpacks it in `folder`, and returns the lines of a manifest that
/// put these in place of the registry's.
fn package(mpi: &Mpi, folder: &Path) -> Result<String> {
    let crates = cargo::published()?;
    let mut command = cargo::command("package", mpi)?;
    // The program `facade` builds all of them.
    command.args(["--no-verify", "--allow-dirty", "--quiet"]);
    process::run(command.args(crates.iter().flat_map(|name| ["-p", name])))?;

    let mut patches = String::from("[patch.crates-io]\n");
    for name in crates {
        let archive = cargo::target_dir(mpi)?.join(format!("package/{name}-{VERSION}.crate"));
        process::run(Command::new("tar").arg("-xzf").arg(archive).current_dir(folder))?;
        let path = folder.join(format!("{name}-{VERSION}"));
        for file in IN_EVERY_PACKAGE {
            let is_whole =
                fs::read(path.join(file)).ok() == Some(fs::read(cargo::root().join(file))?);
            ensure!(is_whole, "the package {name} lacks the workspace's {file}");
        }
        patches += &format!("{name} = {{ path = {} }}\n", json!(path));
    }
    Ok(patches)
}

/// Where a program's manifest gets the crates from.
struct Origin {
    /// What each dependency says.
    key: String,
    patches: String,
}

struct Program {
    name: &'static str,
    /// Any `rankwire-test` comes last.
    crates: &'static [&'static str],
}

impl Program {
    fn check(&self, origin: &Origin, site: &Site, mpi: &Mpi) -> Result<()> {
        let folder = TempDir::new()?;
        let (name, folder) = (format!("outside-{}", self.name), folder.path());
        fs::write(folder.join("Cargo.toml"), self.manifest(&name, origin))?;
        fs::copy(
            cargo::root().join(format!("xtask/outside/{}.rs", self.name)),
            folder.join("main.rs"),
        )?;
        // With the workspace's versions of other crates, their builds are there already.
        fs::copy(cargo::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;

        if self.crates.iter().all(|name| cargo::WITHOUT_MPI.contains(name)) {
            cargo::ensure_no_mpi(cargo::plain("tree").current_dir(folder))?;
            let mut run = cargo::without_mpi("run");
            return process::run(
                run.arg("--target-dir").arg(cargo::target()?).arg("-q").current_dir(folder),
            );
        }
        process::run(cargo::command("build", mpi)?.arg("-q").current_dir(folder))?;
        let mut launch = site.command(mpi, 2, Binding::Free)?;
        launch.arg(cargo::target_dir(mpi)?.join("debug").join(name)).current_dir(folder);
        let status = process::run_within(&mut launch, TIMEOUT)?;
        ensure!(status.success(), "it failed ({status})");

        let mut test = cargo::command("test", mpi)?;
        site.configure(mpi, test.current_dir(folder).env_remove("RANKWIRE_TEST_RANKS"))?;
        let output = process::read(&mut test)?;
        ensure!(output.contains("test works::mpi ... ok"), "its test did not run:\n{output}");
        Ok(())
    }

    fn manifest(&self, name: &str, Origin { key, patches }: &Origin) -> String {
        let dependency = |&name: &&str| match name {
            "rankwire" => format!("{name} = {{ {key}, features = [\"hdf5\", \"test\"] }}\n"),
            "rankwire-test" => format!("\n[dev-dependencies]\n{name} = {{ {key} }}\n"),
            _ => format!("{name} = {{ {key} }}\n"),
        };
        let dependencies: String = self.crates.iter().map(dependency).collect();
        format!(
            r#"[package]
name = "{name}"
edition = "2024"

[[bin]]
name = "{name}"
path = "main.rs"

[dependencies]
{dependencies}
{patches}
[profile.dev.package."*"]
debug = false

[workspace]
"#
        )
    }
}
