//! What a launched process does.
//!
//! It makes a folder of its own in the job's folder, and leaves there what it printed, its place in
//! the world, and a mark that it finished. Files survive an abort, which output on its way through
//! a launcher does not, and keep the ranks apart.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::time::Duration;
use std::{env, io};

use rankwire_group::Group;

use crate::output::{FINISHED, PLACE, PRINTED, PROCESS};
use crate::system;

/// How long a launcher gets to take its ranks down.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

/// The start of the argument that names the job's folder.
pub(crate) const MARKER: &str = "rankwire-job=";
pub(crate) const SCRATCH: &str = "scratch";

/// A folder that all ranks of the running test share. It starts empty for each job, and is removed
/// after it, however the job ends.
///
/// # Panics
///
/// Outside the function of an [`mpi_test`](crate::mpi_test).
#[track_caller]
pub fn scratch_dir() -> PathBuf {
    job_folder().expect("scratch_dir is called outside an #[mpi_test]").join(SCRATCH)
}

/// The job's folder, if this process is a rank.
pub(crate) fn job_folder() -> Option<PathBuf> {
    env::args().find_map(|argument| argument.strip_prefix(MARKER).map(PathBuf::from))
}

/// A process's record of how far it has come.
#[derive(Debug)]
pub struct Attendance {
    folder: PathBuf,
}

impl Attendance {
    /// Records that this process has reached the test, in this group of all the test's ranks.
    pub fn arrive(&self, ours: &Group) -> io::Result<()> {
        self.arrive_as(ours.rank().map_err(io::Error::other)?, ours.size())
    }

    /// [`arrive`](Self::arrive) for a process that has no group.
    pub fn arrive_as(&self, rank: usize, size: usize) -> io::Result<()> {
        fs::write(self.folder.join(PLACE), format!("{rank} {size}\n"))
    }
}

/// Runs `main`, which starts and ends MPI, as one rank, and exits.
pub(crate) fn serve(
    job: PathBuf,
    timeout: Duration,
    main: impl FnOnce(&Attendance) -> ExitCode,
) -> ! {
    // If the test that launched us is killed, nobody else enforces the timeout.
    system::die_after(timeout + 2 * GRACE);
    let folder = enter(&job).unwrap_or_else(|error| panic!("{}: {error}", job.display()));
    if main(&Attendance { folder: folder.clone() }) != ExitCode::SUCCESS {
        process::exit(1);
    }
    File::create(folder.join(FINISHED)).expect("the rank's folder is writable");
    process::exit(0)
}

fn enter(job: &Path) -> io::Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix(PROCESS).tempdir_in(job)?.keep();
    system::redirect_output(&File::create(folder.join(PRINTED))?)?;
    Ok(folder)
}
