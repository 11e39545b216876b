//! `cargo xtask test-mpi`: every `#[mpi_test]` on each MPI and rank count.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::cargo::{self, Executable};
use crate::install::{self, Setup};
use crate::launch::{self, Binding, Placement, Site};
use crate::mpi::{Family, Mpi};
use crate::slurm::Slurm;
use crate::slurm_checks::Checks;
use crate::stacks::Transports;
use crate::{process, table};

/// The packages whose tests run across hosts unless others are named.
const ACROSS_HOSTS: [&str; 3] = ["rankwire-dispatch", "rankwire-file", "rankwire-group"];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Run only the tests whose names contain one of these
    filter: Vec<String>,
    /// Build and test only these packages
    #[arg(short, long, value_name = "CRATE", value_delimiter = ',')]
    package: Vec<String>,
    /// Rank counts, with commas [default: 1 to 4, and 7 on Open MPI; 2 and 3 with --hosts]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = launch::rank_count)]
    ranks: Vec<usize>,
    /// Include the tests that need gigabytes of memory
    #[arg(long)]
    large: bool,
    /// Show what the ranks of passing tests print
    #[arg(long)]
    nocapture: bool,
    /// Launch with srun, under a Slurm that runs in namespaces of this machine; needs root
    #[arg(long, conflicts_with = "placement")]
    slurm: bool,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    transports: Transports,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut needs = [options.placement.needs(), options.transports.needs()].concat();
    if options.slurm {
        needs.extend(install::SLURM);
    }
    needs.extend(options.setup.if_installing(&install::TESTS));
    let mpis = options.setup.prepare(&needs)?;
    let site =
        if options.slurm { Site::Slurm(Slurm::start()?) } else { options.placement.open()? };
    let stacks = options.transports.stacks(&site, &mpis)?;
    let mut matrix = Matrix::new(&site, &options.ranks);
    matrix.nocapture = options.nocapture;
    // A few chosen tests cannot be expected to admit every default rank count.
    matrix.tolerates_empty_cells =
        options.ranks.is_empty() && !(options.filter.is_empty() && options.package.is_empty());

    let filter = &options.filter;
    let wanted = |name: &str| filter.is_empty() || filter.iter().any(|part| name.contains(part));
    for mpi in &stacks.mpis {
        let mut built = build(mpi, &options.package)?;
        if options.placement.hosts.is_some() && options.package.is_empty() {
            built.retain(|executable| ACROSS_HOSTS.contains(&executable.package()));
        }
        let mut binaries = list(mpi, &built, options.large)?;
        binaries.iter_mut().for_each(|binary| binary.tests.retain(|name| wanted(name)));
        matrix.run_row(mpi, &binaries)?;
        // With `-p`, the programs that they launch are not built.
        if options.slurm && options.package.is_empty() {
            let start = Instant::now();
            let results = Checks { site: &site, mpi, built: &built }.run(wanted);
            matrix.add_checks(results, start.elapsed());
        }
    }
    print!("\n{matrix}");
    stacks.absent.iter().for_each(|sentence| println!("not run: {sentence}"));
    Ok(if matrix.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Builds the tests of `packages`, or else the tests and programs of all that need MPI.
pub fn build(mpi: &Mpi, packages: &[String]) -> Result<Vec<Executable>> {
    let mut arguments = vec!["--all-features", "--tests"];
    arguments.extend(packages.iter().flat_map(|package| ["-p", package]));
    if packages.is_empty() {
        arguments.extend(cargo::packages_with_mpi());
        arguments.extend(["--bins", "--example=resume"]);
        if !crate::hdf5_library::is_installed() {
            println!("not run: the tests that need HDF5, which --install would bring");
            arguments[0] = "--features=mpi-0_8,ndarray-0_17,num-complex-0_4,serde,test";
            arguments.push("--exclude=rankwire-hdf5");
        }
    }
    cargo::build(mpi, &arguments)
}

/// A test binary, and the MPI tests to run from it.
#[derive(Debug)]
pub struct Binary<'a> {
    pub executable: &'a Executable,
    pub tests: Vec<String>,
}

/// Asks each test binary for its MPI tests, which `#[mpi_test]` marks by the end of their names.
pub fn list<'a>(mpi: &Mpi, built: &'a [Executable], large: bool) -> Result<Vec<Binary<'a>>> {
    let mut binaries = Vec::new();
    for executable in built.iter().filter(|executable| executable.is_test) {
        let names = |more: &[&str]| -> Result<Vec<String>> {
            let mut command = Command::new(&executable.path);
            mpi.load_with(command.args(["--list", "--format=terse"]).args(more))?;
            let listing = process::read(&mut command)?;
            Ok(listing.lines().filter_map(|l| l.strip_suffix(": test")).map(String::from).collect())
        };
        let (mut tests, ignored) = (names(&[])?, names(&["--ignored"])?);
        tests.retain(|name| {
            name.ends_with("::mpi") && !ignored.contains(name)
                || name.ends_with("::mpi_large") && large
        });
        binaries.push(Binary { executable, tests });
    }
    Ok(binaries)
}

/// The results so far, a row per MPI.
#[derive(Debug)]
pub struct Matrix<'a> {
    site: &'a Site,
    /// Empty for the defaults.
    ranks: &'a [usize],
    /// The variables that lead tests to Python and its packages.
    python: Vec<(&'static str, OsString)>,
    nocapture: bool,
    tolerates_empty_cells: bool,
    rows: Vec<(String, Vec<Cell>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Column {
    Ranks(usize),
    /// The tests that admit none of the default counts, and run on their own.
    #[default]
    OtherCounts,
    /// The [`Checks`] of `--slurm`.
    Slurm,
}

#[derive(Debug, Default)]
struct Cell {
    column: Column,
    /// As `package test`.
    passed: Vec<String>,
    failed: Vec<String>,
    seconds: u64,
}

impl Cell {
    fn is_empty(&self) -> bool {
        self.passed.is_empty() && self.failed.is_empty()
    }

    fn heading(&self) -> String {
        match self.column {
            Column::Ranks(1) => "1 rank".into(),
            Column::Ranks(ranks) => format!("{ranks} ranks"),
            Column::OtherCounts => "other counts".into(),
            Column::Slurm => "srun and sbatch".into(),
        }
    }

    fn verdict(&self) -> String {
        match (self.passed.len(), self.failed.len()) {
            (0, 0) => "no test ran".into(),
            (passed, 0) => format!("{passed} passed, {} s", self.seconds),
            (passed, failed) => format!("{failed} FAILED, {passed} passed"),
        }
    }
}

impl<'a> Matrix<'a> {
    pub fn new(site: &'a Site, ranks: &'a [usize]) -> Self {
        let program = install::python().map(|python| ("RANKWIRE_PYTHON", python.into()));
        let packages = install::python_path().ok().flatten().map(|path| ("PYTHONPATH", path));
        let (python, rows) = (program.into_iter().chain(packages).collect(), Vec::new());
        Self { site, ranks, python, nocapture: false, tolerates_empty_cells: false, rows }
    }

    /// Sets the environment in which tests run on `mpi`.
    pub fn configure(&self, mpi: &Mpi, command: &mut Command) -> Result<()> {
        // Some tests compile code.
        mpi.build_with(command);
        command.envs(self.python.iter().cloned());
        // On this machine the tests find their launcher as they do for any user.
        if !matches!(self.site, Site::Local) {
            let words = self.site.launcher(mpi, Binding::Free);
            command
                .env("RANKWIRE_TEST_LAUNCHER", shlex::try_join(words.iter().map(String::as_str))?);
        }
        self.site.configure(mpi, command)
    }

    /// The command that runs a test binary as cargo would.
    pub fn command(&self, mpi: &Mpi, executable: &Executable) -> Result<Command> {
        let mut command = self.site.program(&executable.path, Some(&executable.folder))?;
        command.env("CARGO_MANIFEST_DIR", &executable.folder);
        command.env("CARGO_PKG_NAME", executable.package());
        self.configure(mpi, &mut command)?;
        Ok(command)
    }

    pub fn run_row(&mut self, mpi: &Mpi, binaries: &[Binary]) -> Result<()> {
        let across_hosts = matches!(self.site, Site::Namespaces(_));
        let counts = match (self.ranks, mpi.family) {
            ([], _) if across_hosts => &[2, 3][..],
            ([], Family::OpenMpi) => &[1, 2, 3, 4, 7],
            // MPICH spins while it waits, which more ranks than cores make very slow.
            ([], Family::Mpich) => &[1, 2, 3, 4],
            (chosen, _) => chosen,
        };
        let mut cells = Vec::new();
        for &ranks in counts {
            cells.push(self.run_cell(mpi, Some(ranks), binaries)?);
        }
        if self.ranks.is_empty() && !across_hosts {
            // A test for Open MPI's 7 ranks is not left over on MPICH.
            let all = self.rows.iter().flat_map(|(_, cells)| cells).chain(&cells);
            let all = all.filter(|cell| matches!(cell.column, Column::Ranks(_)));
            let ran: BTreeSet<_> = all.flat_map(|c| c.passed.iter().chain(&c.failed)).collect();
            let left_over = binaries.iter().map(|&Binary { executable, ref tests }| {
                let tests = tests.iter().filter(|test| !ran.contains(&label(executable, test)));
                Binary { executable, tests: tests.cloned().collect() }
            });
            let cell = self.run_cell(mpi, None, &left_over.collect::<Vec<_>>())?;
            cells.extend((!cell.is_empty()).then_some(cell));
        }
        self.rows.push((mpi.name.clone(), cells));
        Ok(())
    }

    /// Adds a cell to the last row, unless there are no `results`.
    fn add_checks(&mut self, results: Vec<(&str, Result<()>)>, time: Duration) {
        let Some((mpi, cells)) = self.rows.last_mut() else { return };
        let mut cell = Cell { column: Column::Slurm, seconds: time.as_secs(), ..Cell::default() };
        for (name, result) in results {
            match result {
                Ok(()) => cell.passed.push(name.into()),
                Err(error) => {
                    println!("{mpi}, {name}: {error:#}");
                    cell.failed.push(name.into());
                }
            }
        }
        cells.extend((!cell.is_empty()).then_some(cell));
    }

    fn run_cell(&self, mpi: &Mpi, ranks: Option<usize>, binaries: &[Binary]) -> Result<Cell> {
        let start = Instant::now();
        let mut cell =
            Cell { column: ranks.map_or(Column::OtherCounts, Column::Ranks), ..Cell::default() };
        for Binary { executable, tests } in binaries.iter().filter(|b| !b.tests.is_empty()) {
            let log = NamedTempFile::new()?;
            let mut command = self.command(mpi, executable)?;
            command.args(tests).args(["--exact", "--include-ignored", "--quiet"]);
            command.args(self.nocapture.then_some("--nocapture"));
            command.env("RANKWIRE_TEST_LOG", log.path()).env_remove("RANKWIRE_TEST_RANKS");
            command.envs(ranks.map(|ranks| ("RANKWIRE_TEST_RANKS", ranks.to_string())));
            // Each test enforces its own timeout.
            let output = command.output()?;

            let log = fs::read_to_string(log.path())?;
            let (passed, failed) = (cell.passed.len(), cell.failed.len());
            for test in tests {
                match verdict(&log, test) {
                    Some("passed") => cell.passed.push(label(executable, test)),
                    Some("skipped") => {}
                    _ => cell.failed.push(label(executable, test)),
                }
            }
            if !output.status.success() && cell.failed.len() == failed {
                cell.failed.push(label(executable, &format!("({})", output.status)));
            }
            let (passed, failed) = (cell.passed.len() - passed, cell.failed.len() - failed);
            if failed > 0 || self.nocapture {
                print!("{}", String::from_utf8_lossy(&output.stdout));
                print!("{}", String::from_utf8_lossy(&output.stderr));
            }
            if passed + failed > 0 {
                let (name, size, package) = (&mpi.name, cell.heading(), executable.package());
                let target = &executable.name;
                println!("{name}, {size}, {package} {target}: {passed} passed, {failed} failed");
            }
        }
        cell.seconds = start.elapsed().as_secs();
        Ok(cell)
    }

    pub fn passed(&self) -> bool {
        self.rows.iter().all(|(_, cells)| {
            let empty = cells.iter().filter(|cell| cell.is_empty()).count();
            cells.iter().all(|cell| cell.failed.is_empty())
                && (empty == 0 || self.tolerates_empty_cells && empty < cells.len())
        })
    }
}

fn label(executable: &Executable, test: &str) -> String {
    format!("{} {test}", executable.package())
}

fn verdict<'a>(log: &'a str, test: &str) -> Option<&'a str> {
    log.lines().filter_map(|line| line.split_once('\t')).find(|line| line.1 == test).map(|l| l.0)
}

impl fmt::Display for Matrix<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = || self.rows.iter().flat_map(|(mpi, row)| row.iter().map(move |c| (mpi, c)));
        let columns: BTreeSet<_> = cells().map(|(_, cell)| (cell.column, cell.heading())).collect();
        let headings = || columns.iter().map(|(_, heading)| heading.clone());
        let mut rows = vec![["MPI".into()].into_iter().chain(headings()).collect()];
        for (mpi, row) in &self.rows {
            let verdicts = headings().map(|heading| {
                row.iter().find(|cell| cell.heading() == heading).map(Cell::verdict)
            });
            rows.push(
                [mpi.clone()].into_iter().chain(verdicts.map(Option::unwrap_or_default)).collect(),
            );
        }
        writeln!(f, "{}", table::render(&rows))?;
        for (mpi, cell) in cells() {
            for test in &cell.failed {
                writeln!(f, "failed on {mpi}, {}: {test}", cell.heading())?;
            }
        }
        writeln!(
            f,
            "MPI test result: {}. {} passed; {} failed; {} cells ran no test",
            if self.passed() { "ok" } else { "FAILED" },
            cells().map(|(_, cell)| cell.passed.len()).sum::<usize>(),
            cells().map(|(_, cell)| cell.failed.len()).sum::<usize>(),
            cells().filter(|(_, cell)| cell.is_empty()).count(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(tolerates_empty_cells: bool, cells: &[(usize, usize)]) -> bool {
        let cell = |&(passed, failed): &(usize, usize)| Cell {
            passed: vec![String::new(); passed],
            failed: vec![String::new(); failed],
            ..Cell::default()
        };
        let rows = vec![("mpich".into(), cells.iter().map(cell).collect())];
        let (site, python) = (&Site::Local, Vec::new());
        Matrix { site, ranks: &[], python, nocapture: false, tolerates_empty_cells, rows }.passed()
    }

    #[test]
    fn a_cell_that_ran_no_test_is_no_pass() {
        assert!(passes(false, &[(3, 0), (1, 0)]));
        assert!(!passes(false, &[(3, 0), (0, 0)]));
    }

    #[test]
    fn chosen_tests_may_leave_cells_empty_but_not_all_of_them() {
        assert!(passes(true, &[(1, 0), (0, 0)]));
        assert!(!passes(true, &[(0, 0), (0, 0)]));
    }

    #[test]
    fn one_failure_fails_the_matrix() {
        assert!(!passes(true, &[(3, 0), (5, 1)]));
    }
}
