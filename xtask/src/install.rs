//! The system packages that a command needs, and installing those that are missing.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use which::which;

use crate::mpi::{Choice, Family, Mpi};
use crate::{cargo, hdf5_library, process, slurm};

/// Its wheel works with Open MPI and with MPICH. Debian's package is for Open MPI only.
const MPI4PY: &str = "mpi4py==4.1.2";

/// They are large, and only `cargo xtask hdf5` uses them. They bring their own h5py and NumPy.
const VIEWERS: &str = "vtk==9.7.3 openpmd-api==0.17.1.post5 openPMD-validator==1.1.0.6 \
                       netCDF4==1.7.6 xarray==2026.9.0";

/// The options that choose MPIs.
#[derive(Debug, clap::Args)]
pub struct Setup {
    /// `openmpi`, `mpich` or an installation prefix; several with commas
    #[arg(long, value_delimiter = ',')]
    pub mpi: Vec<Choice>,
    /// Install missing system packages, through sudo when not root
    #[arg(long)]
    install: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Compiler,
    Libclang,
    Mpi(Family),
    NumPy,
    Mpi4py,
    Hdf5,
    Hdf5Readers,
    Viewers,
    ParallelHdf5(Family),
    Pnetcdf,
    Namespaces,
    Libfabric,
    Ucx,
    Munge,
    SlurmController,
    SlurmNode,
    SlurmClient,
    Pmix,
}

/// What every build against MPI needs besides MPI.
pub const BUILD: [Need; 2] = [Need::Compiler, Need::Libclang];

/// What the tests need beyond MPI.
pub const TESTS: [Need; 4] = [Need::NumPy, Need::Mpi4py, Need::Hdf5, Need::Hdf5Readers];

/// What `--slurm` needs.
pub const SLURM: [Need; 6] = [
    Need::Namespaces,
    Need::Munge,
    Need::SlurmController,
    Need::SlurmNode,
    Need::SlurmClient,
    Need::Pmix,
];

impl Need {
    fn is_met(self) -> Result<bool> {
        Ok(match self {
            Self::Compiler => which("cc").is_ok(),
            Self::Libclang => has_libclang(),
            Self::Mpi(family) => Mpi::find(&Choice::Family(family))?.is_some(),
            Self::NumPy => python().is_some(),
            Self::Mpi4py => python_path()?.is_some(),
            Self::Hdf5 => hdf5_library::is_installed(),
            Self::Hdf5Readers => python().is_some_and(|python| has_modules(&python, HDF5_READERS)),
            Self::Viewers => viewers_folder()?.join("vtkmodules").is_dir(),
            Self::ParallelHdf5(family) => hdf5_library::packaged(family.name()).is_some(),
            Self::Pnetcdf => has_library("libpnetcdf.so"),
            Self::Namespaces => ["ip", "nsenter", "unshare"].iter().all(|tool| which(tool).is_ok()),
            Self::Libfabric => has_library("libfabric.so.1"),
            Self::Ucx => has_library("libucp.so.0"),
            Self::Munge => Path::new(slurm::MUNGED).is_file(),
            Self::SlurmController => Path::new(slurm::SLURMCTLD).is_file(),
            Self::SlurmNode => Path::new(slurm::SLURMD).is_file(),
            Self::SlurmClient => which("srun").is_ok(),
            // Slurm loads it by the name without a version.
            Self::Pmix => has_library("libpmix.so"),
        })
    }

    /// Its name, and its packages for apt-get and for dnf.
    fn packages(self) -> [&'static str; 3] {
        match self {
            Self::Compiler => ["a C compiler", "gcc libc6-dev", "gcc"],
            Self::Libclang => ["libclang", "libclang-dev pkg-config", "clang-devel pkgconf"],
            Self::Mpi(Family::OpenMpi) => {
                ["Open MPI", "libopenmpi-dev openmpi-bin", "openmpi-devel"]
            }
            Self::Mpi(Family::Mpich) => ["MPICH", "libmpich-dev mpich", "mpich-devel"],
            Self::NumPy => ["NumPy", "python3-numpy", "python3-numpy"],
            // These bring the installer. The package itself goes into the target folder.
            Self::Mpi4py => ["mpi4py", "python3-pip", "python3-pip"],
            Self::Viewers => ["VTK and the openPMD tools", "python3-pip", "python3-pip"],
            Self::Hdf5 => ["HDF5", "libhdf5-dev", "hdf5-devel"],
            Self::Hdf5Readers => [
                "h5py, netCDF4 and xarray",
                "python3-h5py python3-netcdf4 python3-xarray",
                "python3-h5py python3-netcdf4 python3-xarray",
            ],
            Self::ParallelHdf5(Family::OpenMpi) => {
                ["HDF5 for Open MPI", "libhdf5-openmpi-dev", "hdf5-openmpi-devel"]
            }
            Self::ParallelHdf5(Family::Mpich) => {
                ["HDF5 for MPICH", "libhdf5-mpich-dev", "hdf5-mpich-devel"]
            }
            Self::Pnetcdf => ["PnetCDF", "libpnetcdf-dev", "pnetcdf-openmpi-devel"],
            Self::Namespaces => ["ip and nsenter", "iproute2 util-linux", "iproute util-linux"],
            Self::Libfabric => ["libfabric", "libfabric1", "libfabric"],
            Self::Ucx => ["UCX", "libucx0", "ucx"],
            Self::Munge => ["MUNGE", "munge", "munge"],
            Self::SlurmController => ["slurmctld", "slurmctld", "slurm-slurmctld"],
            Self::SlurmNode => ["slurmd", "slurmd", "slurm-slurmd"],
            Self::SlurmClient => ["srun", "slurm-client", "slurm"],
            Self::Pmix => ["PMIx", "libpmix-dev", "pmix-devel"],
        }
    }

    /// The command that installs it into the target folder, if it is one of those that pip does.
    fn pip(self) -> Result<Option<Command>> {
        let (folder, packages) = match self {
            Self::Mpi4py => (mpi4py_folder()?, MPI4PY),
            Self::Viewers => (viewers_folder()?, VIEWERS),
            _ => return Ok(None),
        };
        let mut command = Command::new(python().unwrap_or_else(|| "/usr/bin/python3".into()));
        command.args(["-m", "pip", "install", "--upgrade", "--no-compile", "--only-binary=:all:"]);
        command.arg("--target").arg(folder).args(packages.split(' '));
        Ok(Some(command))
    }

    /// The service that Debian starts when the package is installed, and at every boot.
    fn service(self) -> Option<&'static str> {
        matches!(self, Self::Munge | Self::SlurmController | Self::SlurmNode)
            .then(|| self.packages()[1])
    }
}

impl Setup {
    /// Those of `needs` that are worth installing, though only some tests fail without them.
    pub fn if_installing(&self, needs: &[Need]) -> Vec<Need> {
        if self.install { needs.to_vec() } else { Vec::new() }
    }

    /// The peers of the suite `formats`, where Debian builds them for the chosen MPIs.
    pub fn peers_of_formats(&self) -> Result<Vec<Need>> {
        let mut needs = Vec::new();
        if self.install && which("apt-get").is_ok() {
            let packaged = |mpi: &Mpi| mpi.key == mpi.family.name();
            for mpi in self.prepare_default(&[])?.into_iter().filter(packaged) {
                needs.push(Need::ParallelHdf5(mpi.family));
                needs.extend((mpi.family == Family::OpenMpi).then_some(Need::Pnetcdf));
            }
        }
        Ok(needs)
    }

    /// Sees to `needs` and to the chosen MPIs, and returns those; without a choice, all there are.
    pub fn prepare(&self, needs: &[Need]) -> Result<Vec<Mpi>> {
        let mut missing = Vec::new();
        for choice in &self.mpi {
            if let (None, Choice::Family(family)) = (Mpi::find(choice)?, choice) {
                missing.push(Need::Mpi(*family));
            }
        }
        if self.mpi.is_empty() && Mpi::all()?.is_empty() {
            missing.push(Need::Mpi(Family::OpenMpi));
        }
        // An MPI in a prefix of its own brings its network libraries, or knows where they are.
        let is_prefix = |choice: &Choice| matches!(choice, Choice::Prefix(_));
        let only_prefixes = !self.mpi.is_empty() && self.mpi.iter().all(is_prefix);
        for &need in needs {
            let is_brought = only_prefixes && matches!(need, Need::Libfabric | Need::Ucx);
            if !is_brought && !need.is_met()? {
                missing.push(need);
            }
        }
        if !missing.is_empty() {
            self.supply(&missing)?;
        }
        if self.mpi.is_empty() {
            return Mpi::all();
        }
        self.mpi.iter().map(|choice| Mpi::find(choice)?.context("the MPI has gone")).collect()
    }

    /// As [`prepare`](Self::prepare), but without a choice only the user's default MPI.
    pub fn prepare_default(&self, needs: &[Need]) -> Result<Vec<Mpi>> {
        let mut mpis = self.prepare(needs)?;
        mpis.truncate(self.mpi.len().max(1));
        Ok(mpis)
    }

    fn supply(&self, missing: &[Need]) -> Result<()> {
        let names = missing.iter().map(|need| need.packages()[0]).collect::<Vec<_>>().join(", ");
        let Some(manager) = ["apt-get", "dnf"].into_iter().find(|name| which(name).is_ok()) else {
            bail!("missing: {names}. There is no apt-get or dnf here, so install them by hand");
        };
        let mut commands = commands(manager, missing, rustix::process::geteuid().is_root());
        let by_pip = || missing.iter().filter_map(|need| need.pip().transpose());
        if !self.install {
            commands.extend(by_pip().collect::<Result<Vec<_>>>()?);
            let lines = commands.iter().map(process::line).collect::<Vec<_>>().join(" && ");
            bail!("missing: {names}. Pass --install, or run\n\n    {lines}\n");
        }
        let run = |mut command: Command| {
            eprintln!("{}", process::line(&command));
            process::run(command.env("DEBIAN_FRONTEND", "noninteractive"))
        };
        commands.into_iter().try_for_each(run)?;
        // Only now is it known which Python has NumPy.
        by_pip().try_for_each(|command| run(command?))?;
        for need in missing {
            if !need.is_met()? {
                bail!("{} is still missing after installing", need.packages()[0]);
            }
        }
        Ok(())
    }
}

fn commands(manager: &str, missing: &[Need], root: bool) -> Vec<Command> {
    let command = |words: &[&str]| {
        let mut command = Command::new(if root { words[0] } else { "sudo" });
        command.args(&words[usize::from(root)..]);
        command
    };
    let packages =
        |column: usize| missing.iter().flat_map(move |need| need.packages()[column].split(' '));
    if manager != "apt-get" {
        let mut install = command(&[manager, "install", "-y"]);
        install.args(packages(2));
        return vec![install];
    }
    let mut install = command(&[manager, "install", "-y", "--no-install-recommends"]);
    install.args(packages(1));
    let mut commands = vec![command(&[manager, "update"]), install];
    // xtask runs daemons of its own. A service that was there before is the user's, and stays.
    for service in missing.iter().filter_map(|need| need.service()) {
        commands.push(command(&["/usr/sbin/invoke-rc.d", service, "stop"]));
        commands.push(command(&["/usr/sbin/update-rc.d", service, "disable"]));
    }
    commands
}

/// The Python that tests use to check files from outside: `RANKWIRE_PYTHON`, or else one that has
/// NumPy, and the HDF5 readers if any has. A version manager's `python3` does not see the system's
/// packages, so both are tried.
pub fn python() -> Option<PathBuf> {
    let having = |modules: &[&str]| {
        let all = ["python3", "/usr/bin/python3"].map(PathBuf::from);
        all.into_iter().find(|python| has_modules(python, modules))
    };
    let chosen = env::var_os("RANKWIRE_PYTHON").map(PathBuf::from);
    chosen.or_else(|| having(HDF5_READERS)).or_else(|| having(&["numpy"]))
}

const HDF5_READERS: &[&str] = &["numpy", "h5py", "netCDF4", "xarray"];

fn has_modules(python: &Path, modules: &[&str]) -> bool {
    const CHECK: &str = "import importlib.util, sys
sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))";
    process::read(Command::new(python).args(["-c", CHECK]).args(modules)).is_ok()
}

/// The `PYTHONPATH` under which [`python`] has VTK and the openPMD tools.
pub fn viewers_folder() -> Result<PathBuf> {
    Ok(cargo::target()?.join("python-viewers"))
}

fn mpi4py_folder() -> Result<PathBuf> {
    Ok(cargo::target()?.join("python"))
}

/// The `PYTHONPATH` under which [`python`] has an mpi4py that chooses its MPI when it is loaded.
pub fn python_path() -> Result<Option<OsString>> {
    const CHECK: &str = "import importlib.util, mpi4py, os, sys
os.environ['MPI4PY_MPIABI'] = 'mpich'
sys.exit('.mpich.' not in importlib.util.find_spec('mpi4py.MPI').origin)";
    let Some(python) = python() else { return Ok(None) };
    let inherited = env::var_os("PYTHONPATH");
    let inherited = inherited.iter().flat_map(env::split_paths);
    let path = env::join_paths([mpi4py_folder()?].into_iter().chain(inherited))?;
    let check = process::read(Command::new(python).env("PYTHONPATH", &path).args(["-c", CHECK]));
    Ok(check.is_ok().then_some(path))
}

/// Looks for a shared library where the loader will.
fn has_library(name: &str) -> bool {
    let folders = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    env::split_paths(&folders).any(|folder| folder.join(name).exists())
        || process::read(Command::new("/sbin/ldconfig").arg("-p"))
            .is_ok_and(|cache| cache.split_whitespace().any(|word| word == name))
}

/// Looks for libclang where bindgen will.
fn has_libclang() -> bool {
    if cfg!(target_os = "macos") || env::var_os("LIBCLANG_PATH").is_some() {
        return true;
    }
    let mut folders = vec![PathBuf::from("/usr/lib"), PathBuf::from("/usr/lib64")];
    folders.extend(env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()));
    let versioned = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    folders.extend(versioned.map(|entry| entry.path().join("lib")));
    let configured = process::read(Command::new("llvm-config").arg("--libdir"));
    folders.extend(configured.ok().map(|line| line.trim().into()));
    folders.iter().any(|folder| folder.join("libclang.so").exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(manager: &str, root: bool) -> Vec<String> {
        let missing = [Need::Mpi(Family::Mpich), Need::NumPy];
        commands(manager, &missing, root).iter().map(process::line).collect()
    }

    #[test]
    fn only_missing_packages_are_installed_and_sudo_is_for_others_than_root() {
        assert_eq!(
            lines("apt-get", false),
            [
                "sudo apt-get update",
                "sudo apt-get install -y --no-install-recommends libmpich-dev mpich python3-numpy"
            ]
        );
        assert_eq!(lines("dnf", true), ["dnf install -y mpich-devel python3-numpy"]);
    }

    #[test]
    fn the_services_of_new_packages_are_stopped_and_no_others() {
        let commands = commands("apt-get", &[Need::SlurmNode, Need::SlurmClient], true);
        let after: Vec<_> = commands[2..].iter().map(process::line).collect();
        assert_eq!(
            after,
            ["/usr/sbin/invoke-rc.d slurmd stop", "/usr/sbin/update-rc.d slurmd disable"]
        );
    }
}
