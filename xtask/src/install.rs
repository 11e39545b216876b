//! The system packages that a command needs, and installing those that are missing.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use which::which;

use crate::mpi::{Choice, Family, Mpi};
use crate::process;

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
    Namespaces,
    Libfabric,
    Ucx,
}

/// What every build against MPI needs besides MPI.
pub const BUILD: [Need; 2] = [Need::Compiler, Need::Libclang];

impl Need {
    fn is_met(self) -> Result<bool> {
        Ok(match self {
            Self::Compiler => which("cc").is_ok(),
            Self::Libclang => has_libclang(),
            Self::Mpi(family) => Mpi::find(&Choice::Family(family))?.is_some(),
            Self::NumPy => python().is_some(),
            Self::Namespaces => ["ip", "nsenter", "unshare"].iter().all(|tool| which(tool).is_ok()),
            Self::Libfabric => has_library("libfabric.so.1"),
            Self::Ucx => has_library("libucp.so.0"),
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
            Self::Namespaces => ["ip and nsenter", "iproute2 util-linux", "iproute util-linux"],
            Self::Libfabric => ["libfabric", "libfabric1", "libfabric"],
            Self::Ucx => ["UCX", "libucx0", "ucx"],
        }
    }
}

impl Setup {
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
        if !self.install {
            let lines = commands.iter().map(process::line).collect::<Vec<_>>().join(" && ");
            bail!("missing: {names}. Pass --install, or run\n\n    {lines}\n");
        }
        for command in &mut commands {
            eprintln!("{}", process::line(command));
            process::run(command.env("DEBIAN_FRONTEND", "noninteractive"))?;
        }
        for need in missing {
            if !need.is_met()? {
                bail!("{} is still missing after installing", need.packages()[0]);
            }
        }
        Ok(())
    }
}

fn commands(manager: &str, missing: &[Need], root: bool) -> Vec<Command> {
    let command = |arguments: &[&str]| {
        let mut command = Command::new(if root { manager } else { "sudo" });
        command.args((!root).then_some(manager)).args(arguments);
        command
    };
    let (mut commands, mut install, column) = match manager {
        "apt-get" => {
            (vec![command(&["update"])], command(&["install", "-y", "--no-install-recommends"]), 1)
        }
        _ => (Vec::new(), command(&["install", "-y"]), 2),
    };
    install.args(missing.iter().flat_map(|need| need.packages()[column].split(' ')));
    commands.push(install);
    commands
}

/// The Python that tests use to check files from outside: `RANKWIRE_PYTHON`, or else one that has
/// NumPy. A version manager's `python3` does not see the system's packages, so both are tried.
pub fn python() -> Option<PathBuf> {
    env::var_os("RANKWIRE_PYTHON").map(PathBuf::from).or_else(|| {
        let has_numpy = |python: &PathBuf| {
            process::read(Command::new(python).args(["-c", "import numpy"])).is_ok()
        };
        ["python3", "/usr/bin/python3"].into_iter().map(PathBuf::from).find(has_numpy)
    })
}

/// Looks for a shared library where the loader will.
fn has_library(name: &str) -> bool {
    let folders = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    env::split_paths(&folders).any(|folder| folder.join(name).exists())
        || process::read(Command::new("/sbin/ldconfig").arg("-p"))
            .is_ok_and(|cache| cache.contains(name))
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
}
