//! What a job left behind.

use std::path::Path;
use std::{fmt, fs, io};

pub(crate) const LAUNCHER_OUTPUT: &str = "launcher";
/// The start of the name of a process's folder, which holds the three files below.
pub(crate) const PROCESS: &str = "process-";
pub(crate) const PRINTED: &str = "printed";
pub(crate) const PLACE: &str = "place";
pub(crate) const FINISHED: &str = "finished";

/// How many of a process's last lines a failure shows.
const SHOWN_LINES: usize = 200;

/// What a job printed to standard output and standard error, for the option `check_output`.
#[derive(Debug)]
pub struct Output {
    processes: Vec<Process>,
    launcher: String,
}

#[derive(Debug)]
struct Process {
    /// `None` if it ended before it reached the test.
    place: Option<Place>,
    finished: bool,
    printed: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    rank: usize,
    size: usize,
}

impl Output {
    /// What one rank printed. It is empty for a rank that never reached the test.
    pub fn of_rank(&self, rank: usize) -> &str {
        self.process(rank).map_or("", |process| &process.printed)
    }

    /// What the ranks printed, in their order, and then what the launcher printed.
    pub fn text(&self) -> String {
        let ranks = self.processes.iter().map(|process| process.printed.as_str());
        ranks.chain([self.launcher.as_str()]).collect()
    }

    /// How often `text` appears in [`text`](Self::text).
    pub fn count(&self, text: &str) -> usize {
        self.text().matches(text).count()
    }

    pub(crate) fn read(job: &Path) -> io::Result<Self> {
        let mut processes = Vec::new();
        for entry in fs::read_dir(job)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(PROCESS) {
                let folder = entry.path();
                processes.push(Process {
                    place: Place::parse(&read_text(&folder.join(PLACE))?),
                    finished: folder.join(FINISHED).try_exists()?,
                    printed: read_text(&folder.join(PRINTED))?,
                });
            }
        }
        processes.sort_by_key(|process| process.place);
        // Each rank's test harness greets before the rank takes its output elsewhere.
        let launcher = read_text(&job.join(LAUNCHER_OUTPUT))?.replace("running 1 test\n", "");
        Ok(Self { processes, launcher: launcher.trim_start().into() })
    }

    /// The size of the world, as seen by each process that reached the test.
    pub(crate) fn world_sizes(&self) -> impl Iterator<Item = usize> {
        self.processes.iter().filter_map(|process| Some(process.place?.size))
    }

    pub(crate) fn unfinished(&self, ranks: usize) -> Vec<usize> {
        (0..ranks).filter(|&rank| !self.process(rank).is_some_and(|p| p.finished)).collect()
    }

    fn process(&self, rank: usize) -> Option<&Process> {
        self.processes.iter().find(|process| process.place.is_some_and(|at| at.rank == rank))
    }
}

/// Shows the last lines of each rank under a heading.
impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for process in &self.processes {
            match process.place {
                Some(Place { rank, .. }) => section(f, &format!("rank {rank}"), &process.printed)?,
                None => section(f, "a process that did not reach the test", &process.printed)?,
            }
        }
        section(f, "the launcher", &self.launcher)
    }
}

fn section(f: &mut fmt::Formatter<'_>, who: &str, text: &str) -> fmt::Result {
    let lines = text.lines().count();
    let hidden = lines.saturating_sub(SHOWN_LINES);
    match (lines, hidden) {
        (0, _) => {}
        (_, 0) => writeln!(f, "== {who} printed:")?,
        _ => writeln!(f, "== {who} printed {hidden} lines, and then:")?,
    }
    text.lines().skip(hidden).try_for_each(|line| writeln!(f, "   {line}"))
}

impl Place {
    fn parse(line: &str) -> Option<Self> {
        let (rank, size) = line.strip_suffix('\n')?.split_once(' ')?;
        Some(Self { rank: rank.parse().ok()?, size: size.parse().ok()? })
    }
}

/// The text of a file, which is empty if its process was ended before making it.
fn read_text(path: &Path) -> io::Result<String> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        bytes => Ok(String::from_utf8_lossy(&bytes?).into_owned()),
    }
}
