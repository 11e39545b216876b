//! Where ranks run, and the command that starts them there.

use std::ffi::OsStr;
use std::num::NonZero;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::hosts::Hosts;
use crate::install::{self, Need};
use crate::mpi::{Family, Mpi};
use crate::slurm::{self, Slurm};
use crate::transport::Transport;
use crate::{cargo, variables};

/// With any of these set, a plain `mpiexec` may start ranks on other hosts.
const CLUSTER: [&str; 11] = [
    "SLURM_JOB_ID",
    "PBS_JOBID",
    "LSB_JOBID",
    "PE_HOSTFILE",
    "FLUX_URI",
    "COBALT_JOBID",
    "HYDRA_HOST_FILE",
    "I_MPI_HYDRA_HOST_FILE",
    "OMPI_MCA_orte_default_hostfile",
    "PRTE_MCA_prte_default_hostfile",
    "OMPI_MCA_prte_default_hostfile",
];

const OPEN_MPI_DEFAULTS: [(&str, &str); 3] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    // Saves two seconds of pauses between signals when a job fails.
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
];

/// The options that say where ranks run.
#[derive(Debug, Default, clap::Args)]
#[group(id = "placement", multiple = false)]
pub struct Placement {
    /// The command to use in place of mpiexec, such as "srun --mpi=pmix"; `-n RANKS` is appended
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// A host file in the MPI's own format; ranks are dealt out to its hosts in turn
    #[arg(long, value_name = "FILE")]
    hostfile: Option<PathBuf>,
    /// Run across this many network namespaces of this machine, over TCP; needs root
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=64))]
    pub hosts: Option<u8>,
}

impl Placement {
    /// What building and launching here need.
    pub fn needs(&self) -> Vec<Need> {
        install::BUILD.into_iter().chain(self.hosts.map(|_| Need::Namespaces)).collect()
    }

    pub fn open(&self) -> Result<Site> {
        Ok(if let Some(line) = &self.launcher {
            let words = shlex::split(line).filter(|words| !words.is_empty());
            Site::Launcher(words.with_context(|| format!("--launcher {line:?} is not a command"))?)
        } else if let Some(file) = &self.hostfile {
            ensure!(file.is_file(), "there is no host file {}", file.display());
            Site::HostFile(path::absolute(file)?)
        } else if let Some(count) = self.hosts {
            Site::Namespaces(Hosts::create(count)?)
        } else if CLUSTER.iter().any(|name| env::var_os(name).is_some()) {
            Site::Allocation
        } else {
            Site::Local
        })
    }
}

/// Where ranks run.
#[derive(Debug)]
pub enum Site {
    Local,
    /// Wherever a batch system or the user's variables send a plain `mpiexec`.
    Allocation,
    HostFile(PathBuf),
    Launcher(Vec<String>),
    Namespaces(Hosts),
    Slurm(Slurm),
}

/// Whether each rank should keep to a core of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Free,
    Cores,
}

impl Site {
    /// Whether all ranks are known to run on this machine, in one network.
    pub fn is_one_host(&self) -> bool {
        matches!(self, Self::Local | Self::Slurm(_))
    }

    /// The command that runs `program` where it can use the [`launcher`](Self::launcher), in
    /// `folder` or else in the current one.
    pub fn program(&self, program: impl AsRef<OsStr>, folder: Option<&Path>) -> Result<Command> {
        if let Self::Slurm(slurm) = self {
            return Ok(slurm.command(program, &path::absolute(folder.unwrap_or(Path::new(".")))?));
        }
        let mut command = Command::new(program);
        if let Some(folder) = folder {
            command.current_dir(folder);
        }
        Ok(command)
    }

    /// The launcher and its options, up to the number of ranks.
    pub fn launcher(&self, mpi: &Mpi, binding: Binding) -> Vec<String> {
        let mut words = match self {
            Self::Launcher(words) => return words.clone(),
            Self::Slurm(_) => return slurm::launcher(mpi),
            Self::Namespaces(hosts) => hosts.launcher(mpi),
            _ => vec![mpi.mpiexec.display().to_string()],
        };
        let mut add = |more: &[&str]| words.extend(more.iter().map(|&word| word.to_owned()));
        match (self, mpi.family) {
            (Self::HostFile(file), Family::OpenMpi) => {
                add(&["--hostfile", &file.to_string_lossy(), "--map-by", "node"]);
            }
            (Self::HostFile(file), Family::Mpich) => add(&["-f", &file.to_string_lossy()]),
            _ => {}
        }
        match (mpi.family, binding) {
            (Family::OpenMpi, Binding::Free) => add(&["--oversubscribe", "--bind-to", "none"]),
            (Family::OpenMpi, Binding::Cores) if matches!(self, Self::Local) => {
                // The machine's cores were counted as hardware threads.
                add(&["--oversubscribe", "--bind-to", "core:overload-allowed"]);
            }
            (Family::OpenMpi, Binding::Cores) => add(&["--bind-to", "core"]),
            // Intel MPI binds unless it is told not to.
            (Family::Mpich, Binding::Cores) if mpi.is_intel() => {}
            (Family::Mpich, Binding::Free) if mpi.is_intel() => add(&["-genv", "I_MPI_PIN", "0"]),
            (Family::Mpich, Binding::Cores) => add(&["-bind-to", "core"]),
            (Family::Mpich, Binding::Free) => {}
        }
        if mpi.family == Family::OpenMpi && mpi.has_library_path() {
            add(&["-x", "LD_LIBRARY_PATH"]);
        }
        words
    }

    /// The binding for a measurement: to cores, unless ranks would then share one.
    pub fn binding_for(&self, ranks: usize) -> Binding {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        match self {
            Self::Local if ranks > cores => Binding::Free,
            // Each namespace would bind its first rank to the same core.
            Self::Namespaces(_) => Binding::Free,
            _ => Binding::Cores,
        }
    }

    /// Sets the environment of a command that launches ranks, itself or through others.
    pub fn configure(&self, mpi: &Mpi, command: &mut Command) -> Result<()> {
        let unset = |(name, _): &(&str, &str)| env::var_os(name).is_none();
        // A cluster gets these variables only if the user has named a transport.
        let default = self.is_one_host().then_some(Transport::Shm);
        if let Some(transport) = mpi.transport.or(default) {
            command.envs(variables::of(mpi, transport).into_iter().filter(unset));
        }
        if let Self::Namespaces(hosts) = self {
            for name in variables::of(mpi, Transport::Shm).into_keys() {
                command.env_remove(name);
            }
            hosts.configure(command);
        }
        if mpi.family == Family::OpenMpi {
            command.envs(OPEN_MPI_DEFAULTS.into_iter().filter(unset));
        }
        mpi.load_with(command)
    }

    /// The command that starts `ranks` ranks of the program given as its next argument.
    pub fn command(&self, mpi: &Mpi, ranks: usize, binding: Binding) -> Result<Command> {
        let words = self.launcher(mpi, binding);
        let mut command = self.program(&words[0], None)?;
        command.args(&words[1..]).arg("-n").arg(ranks.to_string());
        self.configure(mpi, &mut command)?;
        Ok(command)
    }
}

/// A new folder for a job's files, in `--dir` or else in the MPI's target folder. It is ours to
/// remove even if the job is killed.
pub fn scratch(dir: Option<&Path>, mpi: &Mpi) -> Result<TempDir> {
    let parent = dir.map_or_else(|| cargo::target_dir(mpi), |dir| Ok(dir.into()))?;
    ensure!(parent.is_dir(), "there is no folder {}", parent.display());
    let folder = tempfile::Builder::new().prefix("rankwire-").tempdir_in(&parent);
    folder.with_context(|| format!("cannot write in {}", parent.display()))
}

/// Parses a value of `--ranks`.
pub fn rank_count(text: &str) -> Result<usize, &'static str> {
    text.trim().parse().map(NonZero::get).map_err(|_| "expected a number of ranks, at least 1")
}
