//! Building the other programs, and declaring a test that runs beside them.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use anyhow::Result;
use rankwire::group::{Link, run_linked};
use rankwire::prelude::*;
use rankwire_test::{Attendance, Others, mpi_library};

/// Declares the test `NAME::mpi`, with the options of `#[mpi_test]`.
macro_rules! job {
    ($name:ident, $($option:ident = $value:expr),*; $others:expr, $main:expr $(,)?) => {
        mod $name {
            use super::*;

            #[test]
            fn mpi() {
                let case = rankwire_test::Case::new(module_path!(), "mpi");
                case$(.$option($value))*.run_beside($others, $main);
            }
        }
    };
}
pub(crate) use job;

/// The `main` that gives `body` to `run_linked`.
pub fn linked(body: fn(&Group, &Link) -> Result<()>) -> impl FnOnce(&Attendance) -> ExitCode {
    move |attendance| {
        run_linked(crate::example::COLOUR, |ours, link| {
            attendance.arrive(ours)?;
            body(ours, link)
        })
    }
}

fn source(path: &str) -> OsString {
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&package).join(path).into()
}

/// Compiles the C file at `path` in this package.
pub fn compile(path: &str, scratch: &Path) -> io::Result<OsString> {
    let (mpicc, program) = (env::var_os("MPICC").unwrap_or("mpicc".into()), scratch.join("c"));
    let status = Command::new(mpicc).arg("-o").arg(&program).arg(source(path)).status()?;
    status.success().then(|| program.into()).ok_or_else(|| io::Error::other("mpicc has failed"))
}

/// The command that runs the script at `path` with mpi4py, on the MPI of this process.
pub fn python(path: &str, scratch: &Path) -> io::Result<Vec<OsString>> {
    let library = mpi_library().ok_or_else(|| io::Error::other("no MPI library is loaded"))?;
    // mpi4py's wheel knows MPICH by this name, which Debian's lacks.
    std::os::unix::fs::symlink(&library, scratch.join("libmpi.so.12"))?;
    let inherited = env::var_os("LD_LIBRARY_PATH");
    let folders = inherited.iter().flat_map(env::split_paths).chain([scratch.into()]);
    let variables = [
        ("MPI4PY_LIBMPI=", library.into()),
        ("LD_LIBRARY_PATH=", env::join_paths(folders).map_err(io::Error::other)?),
        ("PYTHONPATH=", env::var_os("PYTHONPATH").unwrap_or_default()),
    ];
    // Not every launcher passes variables on to other hosts.
    let mut words: Vec<OsString> = vec!["/usr/bin/env".into()];
    words.extend(variables.map(|(name, value)| OsString::from_iter([name.into(), value])));
    words.push(env::var_os("RANKWIRE_PYTHON").unwrap_or("python3".into()));
    words.extend(["-m".into(), "mpi4py".into(), source(path)]);
    Ok(words)
}

/// `peer.c` as the last rank, with these steps.
pub fn peer_last(scratch: &Path, steps: &str) -> io::Result<Others> {
    let program = compile("tests/other_programs/peer.c", scratch)?;
    let words = [program].into_iter().chain(steps.split(' ').map(OsString::from));
    Ok(Others { before: Vec::new(), after: vec![words.collect()] })
}

/// `peer.c` as rank 0, so that the test's ranks differ from its world ranks.
pub fn peer_first(scratch: &Path, steps: &str) -> io::Result<Others> {
    Ok(Others { before: peer_last(scratch, steps)?.after, after: Vec::new() })
}

/// What `peer.c` sends in the step `long`, and expects in `receive`.
pub fn numbers() -> Vec<f64> {
    (0..100_000).map(f64::from).collect()
}

/// Ends the step `done` of `peer.c`.
pub fn dismiss(link: &Link, peer: usize) -> Result<()> {
    Ok(link.send::<u8>(peer, 99, &[])?)
}

/// Sets a variable of this rank, before MPI starts.
pub fn set_variable(name: &str, value: &str) {
    // SAFETY: the only other thread is that of the test harness, which waits for this one.
    unsafe { env::set_var(name, value) };
}
