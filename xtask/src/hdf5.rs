//! `cargo xtask hdf5`: the checks of HDF5 output that need more than the other tests do.

use std::fs::{self, File};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::install::{self, Need, Setup};
use crate::launch::{self, Binding, Placement, Site};
use crate::matrix::Matrix;
use crate::mpi::{Family, Mpi};
use crate::{cargo, hdf5_library, process};

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Install what is missing and stop
    #[arg(long)]
    install_only: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let placement = Placement::default();
    let own = vec![Need::NumPy, Need::Hdf5, Need::Hdf5Readers, Need::Viewers];
    let needs = [placement.needs(), own, options.setup.peers_of_formats()?].concat();
    let mpis = options.setup.prepare_default(&needs)?;
    if options.install_only {
        return Ok(ExitCode::SUCCESS);
    }
    let tree = process::read(cargo::plain("tree").args(["-p", "rankwire", "--prefix=none"]))?;
    ensure!(!tree.contains("hdf5-metno"), "rankwire needs HDF5 without its feature `hdf5`");
    let site = placement.open()?;
    check_viewers(&site, mpis.first().context("there is no MPI")?)?;
    // The build for the last MPI is left with the wrong library, and is renewed by the next one.
    check_wrong_library(&site, mpis.last().context("there is no MPI")?)?;
    Ok(ExitCode::SUCCESS)
}

/// The arguments that build one `target` and share all else with the build of the tests.
fn beside_tests(target: [&'static str; 2]) -> Vec<&'static str> {
    [&["--all-features"][..], &cargo::packages_with_mpi(), &target].concat()
}

fn check_viewers(site: &Site, mpi: &Mpi) -> Result<()> {
    println!("== {}, VTK and the openPMD tools", mpi.name);
    let built = cargo::build(mpi, &beside_tests(["--test", "viewers"]))?;
    let tests = built.iter().find(|built| built.is_test).context("cargo built no test")?;
    let mut command = Matrix::new(site, &[]).command(mpi, tests)?;
    // Each test enforces its own timeout.
    process::run(
        command.env("PYTHONPATH", install::viewers_folder()?).env("RANKWIRE_TEST_RANKS", "2"),
    )
}

/// Links the demo with Debian's HDF5 for the other MPI, which it must refuse.
fn check_wrong_library(site: &Site, mpi: &Mpi) -> Result<()> {
    let other = if mpi.family == Family::OpenMpi { Family::Mpich } else { Family::OpenMpi }.name();
    let Some(wrong) = hdf5_library::packaged(other) else {
        println!("not run: there is no HDF5 for {other} to refuse on {}", mpi.name);
        return Ok(());
    };
    println!("== {}, with the HDF5 for {other}", mpi.name);
    let mut build = cargo::command("build", mpi)?;
    process::run(build.args(beside_tests(["--example", "demo"])).env(hdf5_library::ROOT, wrong))?;

    let folder = launch::scratch(None, mpi)?;
    let (log, file) = (folder.path().join("log"), folder.path().join("demo.nc"));
    let mut demo = site.command(mpi, 2, Binding::Free)?;
    demo.arg(cargo::target_dir(mpi)?.join("debug/examples/demo")).arg("--hdf5").arg(&file);
    let status = process::run_within(demo.stderr(File::create(&log)?), TIMEOUT)?;
    let log = fs::read_to_string(log)?;
    print!("{log}");
    let is_refused = !status.success() && !file.exists() && log.contains("built for another MPI");
    ensure!(is_refused, "the demo has not refused the library ({status})");
    println!("It is refused, as it should be.");
    Ok(())
}
