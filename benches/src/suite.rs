//! One launch of a suite: its options, its folder and its results.

use std::cell::RefCell;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Parser;
use mpi::Threading;
use rankwire_engine::{OrFail, abort_on_panic};
use rankwire_group::Group;

use crate::context;
use crate::row::{Context, Row};
use crate::save::{Stage, save};

/// A benchmark suite, to be started under mpiexec. `cargo xtask bench` does that.
#[derive(Debug, Parser)]
struct Arguments<Own: clap::Args> {
    #[command(flatten)]
    own: Own,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every suite")]
struct Shared {
    /// Run only the cases whose names contain one of these
    filter: Vec<String>,
    /// Use tiny sizes, which check results and say nothing about speed
    #[arg(long)]
    tiny: bool,
    /// The time to spend on each case
    #[arg(long, value_name = "SECONDS", default_value = "0.25", value_parser = seconds)]
    budget: Duration,
    /// A decomposition map in ParallelIO's text format [default: a generated one]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// The folder in which to measure I/O, which all ranks must share
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    dir: PathBuf,
    /// Write the results here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Fail unless the world has this size, as it has not under another MPI's launcher
    #[arg(long, value_name = "N")]
    expect_ranks: Option<usize>,
    /// Measure each method under criterion in place of alternating them
    #[cfg(feature = "criterion")]
    #[arg(long)]
    criterion: bool,
}

#[derive(Debug, clap::Args)]
struct NoOptions {}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

/// Runs the suite `name` on every rank, as the whole of `main`.
pub fn run(name: &str, cases: impl FnOnce(&Suite) -> Result<()>) -> ExitCode {
    run_with(name, |suite, NoOptions {}| cases(suite))
}

/// As [`run`], for a suite that has options of its own.
pub fn run_with<Own: clap::Args>(
    name: &str,
    cases: impl FnOnce(&Suite, Own) -> Result<()>,
) -> ExitCode {
    rankwire_group::run(|world| parse_and_launch(name, world, cases))
}

/// As [`run`], on an MPI that any thread may call.
pub fn run_threaded(name: &str, cases: impl FnOnce(&Suite) -> Result<()>) -> ExitCode {
    let Some((universe, Threading::Multiple)) = mpi::initialize_with_threading(Threading::Multiple)
    else {
        rankwire_engine::fail(&"this MPI does not offer MPI_THREAD_MULTIPLE")
    };
    let world = Group::adopt("all", &universe.world()).or_fail();
    abort_on_panic(|| parse_and_launch(name, &world, |suite, NoOptions {}| cases(suite)).or_fail());
    ExitCode::SUCCESS
}

fn parse_and_launch<Own: clap::Args>(
    name: &str,
    world: &Group,
    cases: impl FnOnce(&Suite, Own) -> Result<()>,
) -> Result<(), String> {
    let outcome = match Arguments::try_parse() {
        Ok(Arguments { own, shared }) => launch(name, world, shared, |s| cases(s, own)),
        Err(error) if error.use_stderr() => Err(anyhow!("{}", error.to_string().trim())),
        Err(help) if world.rank().is_ok_and(|rank| rank == 0) => Ok(_ = help.print()),
        Err(_) => Ok(()),
    };
    outcome.map_err(|error| format!("{error:#}"))
}

/// Fails unless the world has as many ranks as were launched.
fn expect_ranks(world: &Group, launched: usize) -> Result<()> {
    let size = world.size();
    ensure!(
        size == launched,
        "{launched} ranks were launched, but the world has {size}: the launcher may be another MPI's"
    );
    Ok(())
}

fn launch(
    name: &str,
    world: &Group,
    options: Shared,
    cases: impl FnOnce(&Suite) -> Result<()>,
) -> Result<()> {
    options.expect_ranks.map(|ranks| expect_ranks(world, ranks)).transpose()?;
    let is_root = world.rank()? == 0;
    let make_folder =
        || tempfile::Builder::new().prefix("rankwire-").tempdir_in(options.dir.canonicalize()?);
    let owned = is_root.then(make_folder).transpose();
    let owned = owned.with_context(|| format!("cannot write in {}", options.dir.display()))?;
    let mut path =
        owned.as_ref().map_or(Vec::new(), |dir| dir.path().as_os_str().as_bytes().into());
    world.broadcast_vec(0, &mut path)?;
    let folder = PathBuf::from(OsString::from_vec(path));

    let context = context::gather(world, &folder)?;
    let suite = Suite { name, world, options, folder, context, rows: RefCell::default() };
    cases(&suite)?;
    world.barrier()?;
    if !is_root {
        return Ok(());
    }
    let rows = suite.rows.borrow();
    ensure!(!rows.is_empty(), "no case of the suite {name} matches {:?}", suite.options.filter);
    if suite.options.json.is_none() {
        for Row { case, method, seconds, .. } in rows.iter() {
            println!("{case:32} {method:24} {seconds:.3e} s");
        }
    }
    suite.save(Stage::Final)
}

/// The running suite. Every rank declares the same cases in the same order.
#[derive(Debug)]
pub struct Suite<'a> {
    name: &'a str,
    world: &'a Group,
    options: Shared,
    folder: PathBuf,
    context: Context,
    rows: RefCell<Vec<Row>>,
}

impl<'a> Suite<'a> {
    /// All ranks of the launch.
    pub fn world(&self) -> &'a Group {
        self.world
    }

    /// Whether to use sizes so small that a debug build runs all cases in a second or two.
    pub fn tiny(&self) -> bool {
        self.options.tiny
    }

    /// The decomposition map that the user has named.
    pub fn map(&self) -> Option<&Path> {
        self.options.map.as_deref()
    }

    /// A new folder for the suite's files, the same on all ranks. It is removed at the end.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where this launch runs. Only rank 0 knows the hosts.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether the filter admits the case of this name. Ask before building costly state.
    pub fn wants(&self, case: &str) -> bool {
        let filter = &self.options.filter;
        filter.is_empty() || filter.iter().any(|part| case.contains(part))
    }

    /// Adds the results of a finished case, filling in their suite and context, and saves all so
    /// far. Only rank 0's results are kept.
    pub fn record(&self, finished: Vec<Row>) -> Result<()> {
        for row in finished {
            let (suite, context) = (self.name.into(), self.context.clone());
            self.rows.borrow_mut().push(Row { suite, context, launch: 1, ..row });
        }
        self.save(Stage::Partial)
    }

    fn save(&self, stage: Stage) -> Result<()> {
        match &self.options.json {
            Some(path) if self.world.rank()? == 0 => {
                save(path, (serde_json::to_string_pretty(&self.rows)? + "\n").as_bytes(), stage)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn budget(&self) -> Duration {
        if self.tiny() { Duration::ZERO } else { self.options.budget }
    }

    #[cfg(feature = "criterion")]
    pub(crate) fn under_criterion(&self) -> bool {
        self.options.criterion
    }
}
