//! Finding the launcher that belongs to the MPI library of this process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, io};

use tempfile::TempDir;

use crate::system;

const OVERRIDE: &str = "RANKWIRE_TEST_LAUNCHER";
const INTEL_PIN: &str = "I_MPI_PIN";

/// `MPI_Get_library_version` is one of the few calls allowed before MPI starts.
static OPEN_MPI: LazyLock<bool> = LazyLock::new(|| {
    mpi::environment::library_version().is_ok_and(|version| version.contains("Open MPI"))
});

const OPEN_MPI_DEFAULTS: [(&str, &str); 4] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    // Open MPI yields by itself only when one job alone has more ranks than cores.
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    // Saves two seconds of pauses between signals when a job fails.
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
];

/// The command that starts `ranks` ranks of the program given as its next argument.
pub fn mpiexec(ranks: usize) -> io::Result<Command> {
    let mut command = launcher()?;
    command.arg("-n").arg(ranks.to_string());
    Ok(command)
}

/// The launcher and its options, up to the number of ranks.
pub(crate) fn launcher() -> io::Result<Command> {
    let mut command = match env::var(OVERRIDE) {
        Ok(line) => {
            let words = shlex::split(&line).unwrap_or_default();
            let (program, arguments) = words.split_first().ok_or_else(|| {
                io::Error::other(format!("{OVERRIDE} is {line:?}, which is not a command"))
            })?;
            let mut command = Command::new(program);
            command.args(arguments);
            command
        }
        Err(_) => {
            let mut command = Command::new(beside_library().unwrap_or_else(|| "mpiexec".into()));
            if *OPEN_MPI {
                // Bound, every job would sit on the first cores.
                command.args(["--oversubscribe", "--bind-to", "none"]);
            }
            command
        }
    };
    if *OPEN_MPI {
        command.envs(OPEN_MPI_DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
    }
    // Intel MPI binds by default, so every job would sit on the first cores.
    if env::var_os(OVERRIDE).is_none() && env::var_os(INTEL_PIN).is_none() {
        command.env(INTEL_PIN, "0");
    }
    Ok(command)
}

/// The nearest `bin/mpiexec` above the loaded library. Where MPIs share a prefix, as on Debian,
/// the plain name may be the other one's, so the name with a suffix comes first.
fn beside_library() -> Option<PathBuf> {
    let names = [if *OPEN_MPI { "mpiexec.openmpi" } else { "mpiexec.mpich" }, "mpiexec"];
    let library = system::mpi_library()?.canonicalize().ok()?;
    let candidates = |prefix: &Path| names.map(|name| prefix.join("bin").join(name));
    library.ancestors().flat_map(candidates).find(|path| path.is_file())
}

/// Gives the job a session folder of its own: launchers of Open MPI that share one remove it
/// under each other.
pub(crate) fn private_session(command: &mut Command) -> io::Result<TempDir> {
    let session = TempDir::new()?;
    for name in ["OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"] {
        if env::var_os(name).is_none() {
            command.env(name, session.path());
        }
    }
    Ok(session)
}

/// How many ranks of different jobs may share a core. Only Open MPI can be told to yield.
pub(crate) fn ranks_per_core() -> usize {
    if *OPEN_MPI { 2 } else { 1 }
}
