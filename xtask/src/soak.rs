//! `cargo xtask soak`: a long run of random mixed work, which must be right and leak nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::install::Setup;
use crate::launch::{self, Binding, Placement, Site};
use crate::mpi::Mpi;
use crate::stacks::Transports;
use crate::{cargo, process};

/// The name of the program of `rankwire-soak`.
pub const PROGRAM: &str = "soak";

/// Longer than the program itself waits for a rank that hangs.
const GRACE: Duration = Duration::from_secs(300);

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    plan: Plan,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    transports: Transports,
}

#[derive(Debug, clap::Args)]
pub struct Plan {
    /// The same seed and number of ranks give the same rounds of work
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How long to run on each MPI
    #[arg(long, value_name = "N", default_value_t = 600)]
    seconds: u32,
    /// The number of ranks
    #[arg(long, value_name = "N", default_value = "4", value_parser = launch::rank_count)]
    ranks: usize,
    /// The folder for its files, which all ranks must share [default: cargo's target]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let needs = [options.placement.needs(), options.transports.needs()].concat();
    let mpis = options.setup.prepare(&needs)?;
    let site = options.placement.open()?;
    let stacks = options.transports.stacks(&site, &mpis)?;
    for mpi in &stacks.mpis {
        let built = cargo::build(mpi, &["--release", "-p", "rankwire-soak"])?;
        let Plan { seed, seconds, ranks, .. } = options.plan;
        println!("Soaking {}, -n {ranks}, for {seconds} s with seed {seed}", mpi.name);
        println!("{}", options.plan.launch(&site, mpi, cargo::program(&built, PROGRAM)?)?);
    }
    Ok(ExitCode::SUCCESS)
}

impl Plan {
    /// What `cargo xtask test` runs.
    pub const BRIEF: Self = Self { seed: 1, seconds: 1, ranks: 3, dir: None };

    /// Returns the summary of a run that has passed.
    pub fn launch(&self, site: &Site, mpi: &Mpi, program: &Path) -> Result<String> {
        let Self { seed, seconds, ranks, .. } = *self;
        let folder = launch::scratch(self.dir.as_deref(), mpi)?;
        let log = NamedTempFile::new()?;
        let mut command = site.command(mpi, ranks, Binding::Free)?;
        command.arg(program).arg("--dir").arg(folder.path()).stderr(log.reopen()?);
        command.args([format!("--seed={seed}"), format!("--seconds={seconds}")]);
        command.arg(format!("--expect-ranks={ranks}"));
        // Otherwise the C library keeps ever more freed memory, in an arena for each thread and under
        // a threshold that rises, and that hides what is in use.
        command.envs([("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "131072")]);
        let status = process::run_within(&mut command, Duration::from_secs(seconds.into()) + GRACE);

        let complaints = String::from_utf8_lossy(&fs::read(log.path())?).into_owned();
        // The plan gives up saves on purpose.
        let unplanned = complaints.lines().filter(|line| !line.ends_with("without `commit`"));
        unplanned.for_each(|line| eprintln!("{line}"));
        let (what, status) = (format!("the soak test on {}", mpi.name), status?);
        ensure!(status.success(), "{what} failed ({status})");
        // MPICH says so at exit. rankwire warns of messages that nobody has received.
        ensure!(!complaints.contains("leaked"), "{what} leaked handles");
        ensure!(!complaints.contains("nobody received"), "{what} left messages behind");
        fs::read_to_string(folder.path().join("summary.txt"))
            .with_context(|| format!("{what} ended early"))
    }
}
