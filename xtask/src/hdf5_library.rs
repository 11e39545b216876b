//! Which HDF5 a build links.
//!
//! Debian has a serial one and one for each MPI. `pkg-config` names the same of them to every
//! build, though a parallel HDF5 works only with its own MPI.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process;

/// The variable with which the bindings are given an installation.
pub const ROOT: &str = "HDF5_DIR";

fn system_libraries() -> PathBuf {
    format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into()
}

/// Debian's installation of a `flavour`: `serial`, `openmpi` or `mpich`.
pub fn packaged(flavour: &str) -> Option<PathBuf> {
    Some(system_libraries().join("hdf5").join(flavour))
        .filter(|root| root.join("libhdf5.so").exists())
}

/// Whether there is one for every MPI, or the user has chosen one.
pub fn is_installed() -> bool {
    let is_known = || process::read(Command::new("pkg-config").args(["--exists", "hdf5"])).is_ok();
    let is_debian = system_libraries().join("hdf5").is_dir();
    env::var_os(ROOT).is_some()
        || packaged("serial").is_some()
        || !is_debian && (Path::new("/usr/include/hdf5.h").is_file() || is_known())
}

/// The library folder of the user's own choice, which the loader may not search by itself.
pub fn chosen() -> Option<PathBuf> {
    env::var_os(ROOT).map(|root| Path::new(&root).join("lib"))
}

/// Makes whatever `command` compiles use the HDF5 for the MPI with this `key`, or else a serial one.
pub fn build_with(key: &str, command: &mut Command) {
    let found = [key, "serial"].into_iter().find_map(|flavour| Some((flavour, packaged(flavour)?)));
    let Some((flavour, root)) = found.filter(|_| env::var_os(ROOT).is_none()) else { return };
    // Without the variable, this build shares its folder with those of plain cargo.
    let default = system_libraries().join("pkgconfig/hdf5.pc").canonicalize();
    if !default.is_ok_and(|file| file.ends_with(format!("hdf5-{flavour}.pc"))) {
        command.env(ROOT, root);
    }
}
