//! The MPI installations of this machine.

use std::convert::Infallible;
use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use which::which;

use crate::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    /// MPICH and its descendants, which launch with Hydra.
    Mpich,
}

impl Family {
    const ALL: [Self; 2] = [Self::OpenMpi, Self::Mpich];

    fn name(self) -> &'static str {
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

/// One installation.
#[derive(Clone, Debug)]
pub struct Mpi {
    /// `openmpi` or `mpich` for the system's packages, and otherwise the prefix's last part.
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

        let shown = process::read(Command::new(&mpicc).arg("-show"))?;
        let words = shlex::split(&shown).unwrap_or_default();
        let libraries = words.iter().filter_map(|word| word.strip_prefix("-L")).map(PathBuf::from);
        let (family, name, key) = match packaged {
            Some((family, _)) => (family, family.name().into(), family.name().into()),
            None => {
                let open = process::read(Command::new(&mpicc).arg("--showme:version")).is_ok();
                let prefix = real.ancestors().nth(2).and_then(Path::file_name).unwrap_or_default();
                let name = prefix.to_string_lossy().into_owned();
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
            libraries: if on_debian { Vec::new() } else { libraries.collect() },
            lacks_compiler: words.first().is_some_and(|compiler| which(compiler).is_err()),
            name,
            family,
            mpiexec,
            mpicc,
            key,
        })
    }

    /// Makes whatever `command` compiles use this MPI.
    pub fn build_with(&self, command: &mut Command) {
        command.env("MPICC", &self.mpicc).env_remove("MPI_PKG_CONFIG");
        if self.lacks_compiler {
            command.env("OMPI_CC", "cc").env("MPICH_CC", "cc");
        }
    }

    /// Makes whatever `command` runs load this MPI. Binaries have no rpath, and would otherwise
    /// take another version from the system without a word.
    pub fn load_with(&self, command: &mut Command) -> Result<()> {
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
