//! Every suite once at its tiny size, for its results and not its times.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::job::Job;
use super::outputs::Outputs;
use super::row::Row;
use super::save::Stage;
use super::suites::Suite;
use crate::cargo::{self, Executable};
use crate::launch::Site;
use crate::mpi::Mpi;

const TIMEOUT: Duration = Duration::from_secs(180);
const SWEEP: &str =
    "--backends=sieve,collective --options= --elements=f32,f64 --ranks=1,2,4 --iterations=1";

/// Runs every suite among `built`, and returns those that fail.
pub fn check_suites(site: &Site, mpi: &Mpi, built: &[Executable]) -> Result<Vec<String>> {
    let run = |suite: Suite, ranks: usize, options: &str, more: &[OsString]| {
        let words = ["--tiny"].into_iter().chain(options.split_whitespace()).map(OsString::from);
        let program = cargo::program(built, suite.name())?;
        let job = Job { site, mpi, suite, program, ranks, dir: None, timeout: TIMEOUT };
        let mut rows = Vec::new();
        job.run(&words.chain(more.iter().cloned()).collect::<Vec<_>>(), &mut rows).map(|()| rows)
    };
    let mut failures = Vec::new();
    let mut note = |what: &str, outcome: Result<Vec<Row>>| match outcome {
        Ok(rows) => println!("{}, suite {what}: {} results verified", mpi.name, rows.len()),
        Err(error) => failures.push(format!("{}, suite {what}: {error:#}", mpi.name)),
    };

    for suite in Suite::COMPARISONS.into_iter().chain([Suite::Sweep]) {
        note(suite.name(), run(suite, suite.ranks().last().copied().unwrap_or(1), "", &[]));
    }
    note("group under criterion", run(Suite::Group, 2, "--criterion broadcast/8", &[]));
    let folder = TempDir::new()?;
    let rows = run(Suite::Sweep, 4, SWEEP, &["--report".into(), folder.path().into()]);
    note("sweep with a report", rows.and_then(|rows| check_report(rows, folder.path())));
    Ok(failures)
}

/// Completes the report of [`SWEEP`], which must have a sample of each rank for each setting.
fn check_report(rows: Vec<Row>, folder: &Path) -> Result<Vec<Row>> {
    Outputs::in_folder(folder).write(&rows, Stage::Final)?;
    for name in ["results.json", "results.csv", "ranks.svg", "sweep.txt", "sweep.csv", "sweep.json"]
    {
        let text = fs::read_to_string(folder.join(name))?;
        ensure!(text.contains("collective") && text.contains("f32"), "{name} lacks a setting");
    }

    let mut settings: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    type Key = (String, String, usize, String, usize, String);
    for line in csv::Reader::from_path(folder.join("sweep-samples.csv"))?.deserialize() {
        let (key, rank, ..): (Key, usize, usize, f64, u64) = line?;
        settings.entry(key).or_default().push(rank);
    }
    // Backends, elements, rank counts, and the write and the read.
    ensure!(settings.len() == 2 * 2 * 3 * 2, "the report has these settings: {settings:?}");
    for (key, ranks) in settings {
        ensure!(ranks.iter().copied().eq(0..key.2), "{key:?} has samples of ranks {ranks:?}");
    }
    Ok(rows)
}
