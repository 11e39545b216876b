//! `cargo xtask demo`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::install::{Need, Setup};
use crate::launch::{self, Binding, Placement, Site};
use crate::mpi::Family;
use crate::stacks::Transports;
use crate::{cargo, process};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// The number of ranks
    #[arg(long, value_name = "N", default_value = "4", value_parser = launch::rank_count)]
    ranks: usize,
    /// A decomposition map in ParallelIO's text format [default: a generated one]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// The number of records to write
    #[arg(long, value_name = "R")]
    records: Option<u64>,
    /// The file to write, which replaces any older one
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the records to this NetCDF-4 file instead, as the variable `field`
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    hdf5: Option<PathBuf>,
    /// Use collective two-phase I/O in place of the sieve
    #[arg(long)]
    collective: bool,
    /// End the job after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u64,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    transports: Transports,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut needs = [options.placement.needs(), options.transports.needs()].concat();
    needs.extend(options.hdf5.as_ref().map(|_| Need::Hdf5));
    let mut build = vec!["--release", "-p", "rankwire", "--example", "demo"];
    build.extend(options.hdf5.as_ref().map(|_| "--features=hdf5"));
    let mpis = options.setup.prepare_default(&needs)?;
    let site = options.placement.open()?;
    let stacks = options.transports.stacks(&site, &mpis)?;
    for mpi in &stacks.mpis {
        if stacks.mpis.len() > 1 {
            println!("== {}", mpi.name);
        }
        let built = cargo::build(mpi, &build)?;
        let mut command = site.command(mpi, options.ranks, Binding::Free)?;
        if mpi.family == Family::OpenMpi && !matches!(site, Site::Launcher(_)) {
            // Its banner about an abort would bury the rank's own message. Version 5 has no `--quiet`.
            command.env("OMPI_MCA_orte_execute_quiet", "1");
        }
        command.arg(&built.first().context("cargo built no demo")?.path);
        if let Some(map) = &options.map {
            command.arg("--map").arg(map);
        }
        if let Some(records) = options.records {
            command.arg("--records").arg(records.to_string());
        }
        if let Some(out) = &options.out {
            command.arg("--out").arg(out);
        }
        if let Some(file) = &options.hdf5 {
            command.arg("--hdf5").arg(file);
        }
        command.args(options.collective.then_some("--collective"));
        if !process::run_within(&mut command, Duration::from_secs(options.timeout))?.success() {
            // The job has named the cause.
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
