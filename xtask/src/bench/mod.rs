//! `cargo xtask bench`: builds suites, launches them, and reports on their rows.

mod check;
mod compare;
mod job;
mod outputs;
mod plot;
mod report;
#[path = "../../../benches/src/row.rs"]
mod row;
#[path = "../../../benches/src/save.rs"]
mod save;
mod suites;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Result, ensure};

pub use self::check::check_suites;
use self::job::{Job, read};
use self::row::Row;
use self::save::Stage;
use self::suites::Suite;
use crate::install::{Need, Setup};
use crate::launch::{self, Placement};
use crate::mpi::Mpi;
use crate::stacks::Transports;
use crate::{cargo, process};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Run only the cases whose names contain one of these
    filter: Vec<String>,
    /// The suites to run, with commas [default: all but formats and sweep]
    #[arg(long, value_delimiter = ',')]
    suite: Vec<Suite>,
    /// Rank counts, with commas [default: the suite's own]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = launch::rank_count)]
    ranks: Vec<usize>,
    /// Launch this often, and report the median of the ratios
    #[arg(long, value_name = "N", default_value = "1")]
    launches: NonZero<usize>,
    /// The time to spend on each case [default: 0.25]
    #[arg(long, value_name = "SECONDS")]
    budget: Option<f64>,
    /// Use tiny sizes, which check results and say nothing about speed
    #[arg(long)]
    tiny: bool,
    /// Measure each method under criterion, which compares it with its last run
    #[arg(long)]
    criterion: bool,
    /// A decomposition map in ParallelIO's text format [default: a generated one]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// The folder in which to measure I/O, which all ranks must share [default: cargo's target]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// End a launch after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    timeout: u64,
    /// Build the suites and stop
    #[arg(long, conflicts_with = "no_build")]
    build_only: bool,
    /// Run what was built before, without cargo
    #[arg(long)]
    no_build: bool,
    /// Launch nothing, and report on the rows of these earlier JSON files together
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["build_only", "mpi"])]
    merge: Vec<PathBuf>,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    transports: Transports,
    #[command(flatten)]
    outputs: outputs::Outputs,
    /// The sweep's own options; see `--suite sweep -- --help`
    #[arg(last = true, value_name = "SWEEP OPTIONS")]
    own: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    options.outputs.prepare()?;
    let mut rows = Vec::new();
    let outcome = if options.merge.is_empty() {
        measure(options, &mut rows)
    } else {
        merge(options, &mut rows)
    };
    // What was measured before a failure is still worth having.
    if !rows.is_empty() {
        options.outputs.write(&rows, Stage::Final)?;
        // A sweep has just printed its own table, which ends with its advice.
        let count = rows.len();
        rows.retain(|row| row.suite != Suite::Sweep.name() || !options.merge.is_empty());
        if options.tiny {
            println!("{count} results verified. At this size their times mean nothing.");
        } else if !rows.is_empty() {
            print!("{}", report::text(&rows)?);
        }
    }
    outcome.map(|()| ExitCode::SUCCESS)
}

fn merge(options: &Options, rows: &mut Vec<Row>) -> Result<()> {
    for path in &options.merge {
        let earlier = rows.iter().map(|row| row.launch).max().unwrap_or(0);
        let renumber = |row: Row| Row { launch: earlier + row.launch.max(1), ..row };
        rows.extend(read(path)?.into_iter().map(renumber));
    }
    let Options { suite, ranks, filter, .. } = options;
    rows.retain(|row| {
        (suite.is_empty() || suite.iter().any(|suite| suite.name() == row.suite))
            && (ranks.is_empty() || ranks.contains(&row.ranks))
            && (filter.is_empty() || filter.iter().any(|part| row.case.contains(part)))
    });
    ensure!(!rows.is_empty(), "these files have no such rows");
    Ok(())
}

/// The suites and rank counts that a file of results has rows for, in order.
pub fn measured(path: &Path) -> Result<Vec<(String, usize)>> {
    let distinct: BTreeSet<_> = read(path)?.into_iter().map(|row| (row.suite, row.ranks)).collect();
    Ok(distinct.into_iter().collect())
}

fn measure(options: &Options, rows: &mut Vec<Row>) -> Result<()> {
    let mut needs = if options.no_build { Vec::new() } else { options.placement.needs() };
    needs.extend(options.transports.needs());
    let without_hdf5 =
        Vec::from_iter(Suite::COMPARISONS.into_iter().filter(|&it| it != Suite::Formats));
    let suites = if options.suite.is_empty() { &without_hdf5 } else { &options.suite };
    if suites.contains(&Suite::Formats) && !options.no_build {
        needs.extend(options.setup.peers_of_formats()?.into_iter().chain([Need::Hdf5]));
    }
    let mpis = options.setup.prepare_default(&needs)?;
    let has_sweep = suites.contains(&Suite::Sweep);
    ensure!(has_sweep || options.own.is_empty(), "only --suite sweep takes options after --");
    let launches = mpis.len() * options.transports.count() * options.launches.get();
    ensure!(
        !has_sweep || options.outputs.report.is_none() || launches == 1,
        "a sweep's --report is of one launch on one MPI and transport; `-- --iterations N` repeats \
         within it"
    );
    let mut programs = Vec::new();
    for mpi in &mpis {
        for &suite in suites {
            programs.push((mpi, suite, program(options, mpi, suite)?));
        }
    }
    if options.build_only {
        programs.iter().for_each(|(_, _, program)| println!("{}", program.display()));
        return Ok(());
    }

    if options.own.iter().any(|word| word == "--help" || word == "-h") {
        let (mpi, _, program) = &programs[0];
        let mut command = Command::new(program);
        mpi.load_with(&mut command)?;
        return process::run(command.arg("--help"));
    }

    let site = options.placement.open()?;
    let stacks = options.transports.stacks(&site, &mpis)?;
    let runs = stacks.mpis.iter().flat_map(|stack| {
        let own = programs.iter().filter(|(mpi, ..)| mpi.key == stack.key);
        own.map(move |(_, suite, program)| (stack, *suite, program))
    });
    for (mpi, suite, program) in runs {
        let mut counts =
            if options.ranks.is_empty() { suite.ranks() } else { &options.ranks }.to_vec();
        if suite == Suite::Sweep {
            // One launch tries all counts, for one report.
            counts = Vec::from_iter(counts.into_iter().max());
        }
        for ranks in counts {
            let timeout = Duration::from_secs(options.timeout);
            let (site, program, dir) = (&site, program, options.dir.as_deref());
            let job = Job { site, mpi, suite, program, ranks, dir, timeout };
            for launch in 1..=options.launches.get() {
                let earlier = rows.len();
                let outcome = job.run(&options.arguments(suite), rows);
                rows[earlier..].iter_mut().for_each(|row| row.launch = launch);
                outcome?;
                // A batch system may kill this program before the next launch is over.
                options.outputs.write(rows, Stage::Partial)?;
            }
        }
    }
    Ok(())
}

impl Options {
    /// What is passed on to the suite.
    fn arguments(&self, suite: Suite) -> Vec<OsString> {
        let mut words = Vec::new();
        if suite == Suite::Sweep {
            words.extend(self.own.clone());
            let listed = self.ranks.iter().filter(|_| self.ranks.len() > 1);
            words.extend(listed.map(|ranks| format!("--ranks={ranks}").into()));
            words.extend(self.outputs.report.iter().flat_map(|to| ["--report".into(), to.into()]));
            words.extend(io::stderr().is_terminal().then(|| "--progress".into()));
        }
        words.extend(self.tiny.then(|| "--tiny".into()));
        words.extend(self.criterion.then(|| "--criterion".into()));
        words.extend(self.budget.map(|seconds| format!("--budget={seconds}").into()));
        words.extend(self.map.iter().flat_map(|map| ["--map".into(), map.into()]));
        words.extend(self.filter.iter().map(OsString::from));
        words
    }
}

/// The suite's program, built first unless the user says otherwise.
fn program(options: &Options, mpi: &Mpi, suite: Suite) -> Result<PathBuf> {
    let name = suite.name();
    let path = cargo::target_dir(mpi)?.join("release").join(name);
    if options.no_build {
        ensure!(path.is_file(), "there is no {}; --build-only makes it", path.display());
        return Ok(path);
    }
    cargo::build_bench(mpi, name, if options.criterion { &["criterion"] } else { &[] })?;
    let commit = process::read(cargo::git().args(["describe", "--always", "--dirty"]));
    fs::write(path.with_extension("commit"), commit.unwrap_or("unknown".into()))?;
    Ok(path)
}
