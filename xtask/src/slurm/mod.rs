//! A Slurm of one node, in namespaces of its own.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, bail, ensure};

use crate::mpi::{Family, Mpi};
use crate::namespace::{Isolation, Namespace};
use crate::process;

/// Inside the namespaces a file system in memory covers this folder. It hides the machine's own
/// configuration, and takes all of the daemons' files with it.
const FOLDER: &str = "/etc/slurm";
// Whole paths, as a user's `PATH` may lack this folder.
pub const MUNGED: &str = "/usr/sbin/munged";
pub const SLURMCTLD: &str = "/usr/sbin/slurmctld";
pub const SLURMD: &str = "/usr/sbin/slurmd";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// A running controller and node. They and all their jobs end when this is dropped.
#[derive(Debug)]
pub struct Slurm {
    namespace: Namespace,
}

impl Slurm {
    pub fn start() -> Result<Self> {
        ensure!(rustix::process::geteuid().is_root(), "--slurm needs root, as Slurm's daemons do");
        let slurm = Self { namespace: Namespace::create("localhost", Isolation::Processes)? };
        // With only loopback, the C library resolves no name for Slurm.
        slurm.namespace.add_bridge(1)?;
        let mut start = slurm.command("sh", Path::new("/"));
        start.args(["-c", include_str!("start.sh"), "sh", FOLDER, MUNGED, SLURMCTLD, SLURMD]);
        let started = process::run(&mut start).and_then(|()| slurm.wait_for_node());
        if let Err(error) = started {
            bail!("Slurm did not start: {error:#}\n{}", slurm.logs());
        }
        Ok(slurm)
    }

    fn wait_for_node(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            let mut sinfo = self.command("sinfo", Path::new("/"));
            let state = process::read(sinfo.args(["--noheader", "--format=%T"]))?;
            if state.trim() == "idle" {
                return Ok(());
            }
            ensure!(start.elapsed() < START_TIMEOUT, "its node is {}", state.trim());
            thread::sleep(Duration::from_millis(100));
        }
    }

    fn logs(&self) -> String {
        let mut tail = self.command("sh", Path::new(FOLDER));
        process::read(tail.args(["-c", "tail *.log"])).unwrap_or_default()
    }

    /// The command that runs `program` in `folder`, as on a login node.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = self.namespace.command("sh");
        command.args(["-c", r#"cd "$0" && exec "$@""#]).arg(folder).arg(program);
        // Those of a real cluster would name its jobs, partitions and accounts.
        let prefixes = ["SLURM", "SRUN_", "SBATCH_", "SALLOC_", "SINFO_"];
        for (name, _) in env::vars_os() {
            if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.env("SLURM_CONF", format!("{FOLDER}/slurm.conf"));
        command
    }
}

/// The option by which `srun` talks to Debian's build of `mpi`.
pub fn flag(mpi: &Mpi) -> &'static str {
    match mpi.family {
        Family::OpenMpi => "--mpi=pmix",
        Family::Mpich => "--mpi=pmi2",
    }
}

/// `srun` and its options, up to the number of ranks.
pub fn launcher(mpi: &Mpi) -> Vec<String> {
    ["srun", flag(mpi), "--kill-on-bad-exit"].map(String::from).to_vec()
}
