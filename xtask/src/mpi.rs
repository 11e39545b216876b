//! The MPI installations of this machine.

use std::convert::Infallible;
use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use which::which;

use crate::transport::Transport;
use crate::{hdf5_library, process};

const INTEL_ROOT: &str = "I_MPI_ROOT";
const CRAY_ROOT: &str = "CRAY_MPICH_DIR";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    /// MPICH and its descendants, which launch with Hydra.
    Mpich,
}

impl Family {
    const ALL: [Self; 2] = [Self::OpenMpi, Self::Mpich];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
        }
    }

    /// Where Debian and Fedora put this family's compiler wrapper.
    fn packaged_mpicc(self) -> Option<PathBuf> {
        let name = self.name();
        which(format!("mpicc.{name}"))
            .or_else(|_| which(format!("/usr/lib64/{name}/bin/mpicc")))
            .ok()
    }
}

/// A value of `--mpi`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Family(Family),
    Prefix(PathBuf),
}

impl FromStr for Choice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let family = Family::ALL.into_iter().find(|family| family.name() == text);
        Ok(family.map_or_else(|| Self::Prefix(text.into()), Self::Family))
    }
}

/// One installation, and the transport on which it is to run.
#[derive(Clone, Debug)]
pub struct Mpi {
    /// `openmpi` or `mpich` for the system's packages, and otherwise the prefix's last part. A
    /// network transport follows a slash.
    pub name: String,
    pub family: Family,
    pub mpiexec: PathBuf,
    mpicc: PathBuf,
    /// Tells the builds of different installations apart.
    pub key: String,
    /// Library folders that the loader may not search by itself.
    libraries: Vec<PathBuf>,
    /// The wrapper names a compiler that this machine lacks, as conda's do.
    lacks_compiler: bool,
    /// The prefix of an Intel MPI, whose wrapper learns it only from `I_MPI_ROOT`.
    intel_root: Option<PathBuf>,
    /// `None` leaves the choice to the place where ranks run.
    pub transport: Option<Transport>,
}

impl Mpi {
    /// Every installation in reach. The user's own, from `MPICC` or `PATH`, comes first.
    pub fn all() -> Result<Vec<Self>> {
        let own = match env::var_os("MPICC") {
            Some(name) => Some(which(&name).with_context(|| format!("MPICC is {name:?}"))?),
            None => which("mpicc").ok(),
        };
        let packaged = Family::ALL.into_iter().filter_map(Family::packaged_mpicc);
        let mut found: Vec<Self> = Vec::new();
        for mpicc in own.into_iter().chain(packaged) {
            let mpi = Self::of_wrapper(mpicc)?;
            if found.iter().all(|other| other.key != mpi.key) {
                found.push(mpi);
            }
        }
        Ok(found)
    }

    /// The chosen installation, or `None` for a family that is not installed.
    pub fn find(choice: &Choice) -> Result<Option<Self>> {
        match choice {
            Choice::Family(family) => Ok(Self::all()?.into_iter().find(|m| m.family == *family)),
            Choice::Prefix(prefix) => {
                let mpicc = path::absolute(prefix)?.join("bin/mpicc");
                ensure!(
                    mpicc.is_file(),
                    "--mpi takes openmpi, mpich or an installation prefix, and there is no {}",
                    mpicc.display()
                );
                Self::of_wrapper(mpicc).map(Some)
            }
        }
    }

    fn of_wrapper(mpicc: PathBuf) -> Result<Self> {
        let real = mpicc.canonicalize()?;
        let packaged = Family::ALL.into_iter().find_map(|family| {
            let wrapper = family.packaged_mpicc()?;
            (wrapper.canonicalize().ok()? == real).then_some((family, wrapper))
        });
        let mpicc = packaged.as_ref().map_or(mpicc, |(_, wrapper)| wrapper.clone());

        let prefix = real.ancestors().nth(2);
        let intel_root = prefix.filter(|_| real.with_file_name("impi_info").is_file());
        let mut show = Command::new(&mpicc);
        show.arg("-show").envs(intel_root.map(|root| (INTEL_ROOT, root)));
        let shown = process::read(&mut show)?;
        let words = shlex::split(&shown).unwrap_or_default();
        let libraries = words.iter().filter_map(|word| word.strip_prefix("-L")).map(PathBuf::from);
        let (family, name, key) = match packaged {
            Some((family, _)) => (family, family.name().into(), family.name().into()),
            None => {
                let open = process::read(Command::new(&mpicc).arg("--showme:version")).is_ok();
                let name = prefix.and_then(Path::file_name).unwrap_or_default();
                let name = name.to_string_lossy().into_owned();
                let mut hasher = DefaultHasher::new();
                (&real, &shown).hash(&mut hasher);
                let key = format!("{name}-{:08x}", hasher.finish() as u32);
                (if open { Family::OpenMpi } else { Family::Mpich }, name, key)
            }
        };
        // Debian's wrappers have a suffix, and their launchers the same one.
        let mpiexec =
            mpicc.with_file_name("mpiexec").with_extension(mpicc.extension().unwrap_or_default());
        let on_debian = mpicc.extension().is_some() && name == key;
        Ok(Self {
            libraries: libraries.filter(|_| !on_debian).chain(hdf5_library::chosen()).collect(),
            lacks_compiler: words.first().is_some_and(|compiler| which(compiler).is_err()),
            intel_root: intel_root.map(PathBuf::from),
            transport: None,
            name,
            family,
            mpiexec,
            mpicc,
            key,
        })
    }

    pub fn is_intel(&self) -> bool {
        self.intel_root.is_some()
    }

    fn is_under(&self, prefix: &Path) -> bool {
        let wrappers = [&prefix.join("bin/mpicc"), &self.mpicc].map(|path| path.canonicalize());
        matches!(wrappers, [Ok(its), Ok(own)] if its == own)
    }

    /// The transports that it was built with, by its own account.
    pub fn transports(&self) -> Result<Vec<Transport>> {
        if self.is_intel() {
            return Ok(vec![Transport::Shm, Transport::Ofi]);
        }
        let (tool, arguments): (&str, &[&str]) = match self.family {
            Family::OpenMpi => ("ompi_info", &["--parsable"]),
            Family::Mpich => ("mpichversion", &["--device"]),
        };
        let mut command = Command::new(self.mpicc.with_file_name(tool));
        self.load_with(command.args(arguments))?;
        Ok(transports_in(self.family, &process::read(&mut command)?))
    }

    /// The same installation, on `transport`.
    pub fn on(&self, transport: Transport) -> Self {
        let name = match transport {
            Transport::Shm => self.name.clone(),
            _ => format!("{}/{transport}", self.name),
        };
        Self { name, transport: Some(transport), ..self.clone() }
    }

    /// The command that compiles and links a C program.
    pub fn compiler(&self) -> Command {
        let mut command = Command::new(&self.mpicc);
        self.build_with(&mut command);
        command
    }

    /// Makes whatever `command` compiles use this MPI.
    pub fn build_with(&self, command: &mut Command) {
        // The build of `mpi-sys` prefers `MPI_PKG_CONFIG` and `CRAY_MPICH_DIR` to `MPICC`.
        command.env("MPICC", &self.mpicc).env_remove("MPI_PKG_CONFIG");
        if !env::var_os(CRAY_ROOT).is_some_and(|root| self.is_under(root.as_ref())) {
            command.env_remove(CRAY_ROOT);
        }
        command.envs(self.intel_root.iter().map(|root| (INTEL_ROOT, root)));
        hdf5_library::build_with(&self.key, command);
        if self.lacks_compiler {
            command.env("OMPI_CC", "cc").env("MPICH_CC", "cc");
        }
    }

    /// Makes whatever `command` runs load this MPI. Binaries have no rpath, and would otherwise
    /// take another version from the system without a word.
    pub fn load_with(&self, command: &mut Command) -> Result<()> {
        command.envs(self.intel_root.iter().map(|root| (INTEL_ROOT, root)));
        if !self.libraries.is_empty() {
            let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let inherited = env::split_paths(&inherited).filter(|path| path != Path::new(""));
            let paths = self.libraries.iter().cloned().chain(inherited);
            command.env("LD_LIBRARY_PATH", env::join_paths(paths)?);
        }
        Ok(())
    }

    /// Whether [`load_with`](Self::load_with) sets a library path.
    pub fn has_library_path(&self) -> bool {
        !self.libraries.is_empty()
    }
}

/// The transports in what `ompi_info --parsable` or `mpichversion --device` has printed.
fn transports_in(family: Family, account: &str) -> Vec<Transport> {
    let [ofi, ucx] = match family {
        Family::OpenMpi => ["mca:mtl:ofi:", "mca:pml:ucx:"],
        Family::Mpich => ["ofi", "ucx"],
    };
    let networks = [(ofi, Transport::Ofi), (ucx, Transport::Ucx)].into_iter();
    let built = networks.filter(|(mark, _)| account.contains(mark)).map(|(_, network)| network);
    [Transport::Shm].into_iter().chain(built).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use Transport::{Ofi, Shm, Ucx};

    #[test]
    fn no_inherited_variable_overrides_the_chosen_mpi() -> Result<()> {
        let prefix = tempfile::tempdir()?;
        std::fs::create_dir(prefix.path().join("bin"))?;
        let mpicc = prefix.path().join("bin/mpicc");
        std::os::unix::fs::symlink(which("echo")?, &mpicc)?;
        let mpi = Mpi::of_wrapper(mpicc)?;

        let mut command = Command::new("env");
        mpi.build_with(command.env(CRAY_ROOT, "/opt/cray").env("MPI_PKG_CONFIG", "mpich"));
        let seen = process::read(&mut command)?;
        for (name, is_set) in [("MPICC=", true), (CRAY_ROOT, false), ("MPI_PKG_CONFIG", false)] {
            assert_eq!(seen.lines().any(|line| line.starts_with(name)), is_set, "{name}");
        }
        assert!(mpi.is_under(prefix.path()), "Cray's own MPI keeps its variable");
        Ok(())
    }

    #[test]
    fn an_mpi_has_the_transports_that_carry_its_tagged_messages() {
        assert_eq!(transports_in(Family::Mpich, "MPICH Device: ch4:ucx ofi"), [Shm, Ofi, Ucx]);
        assert_eq!(transports_in(Family::Mpich, "MPICH Device: ch3:nemesis"), [Shm]);
        let components = "mca:btl:ofi:version:1\nmca:pml:ucx:version:1\n";
        assert_eq!(transports_in(Family::OpenMpi, components), [Shm, Ucx]);
    }
}
