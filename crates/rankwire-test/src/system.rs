//! The calls to the operating system that the standard library lacks.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::Duration;

/// The file from which this process loaded MPI.
pub fn mpi_library() -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` accepts any address, and `info` is valid for writing.
    if unsafe { libc::dladdr(mpi::ffi::MPI_Init as *const _, info.as_mut_ptr()) } == 0 {
        return None;
    }
    // SAFETY: on success `dladdr` has filled `info`, and the name is a C string that lives as long
    // as the library stays loaded, which for a linked library is the life of the process.
    let name = unsafe { CStr::from_ptr(info.assume_init().dli_fname) };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// Sends this process's standard output and standard error to `file`.
pub(crate) fn redirect_output(file: &File) -> io::Result<()> {
    for stream in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: `file` is open, and the standard streams stay open, as `dup2` replaces them
        // atomically.
        if unsafe { libc::dup2(file.as_raw_fd(), stream) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Asks a child to end. Unlike `Child::kill`, this lets a launcher end its ranks first.
pub(crate) fn terminate(child: &Child) {
    // SAFETY: `kill` touches no memory. The caller has not reaped the child, so the id is still its.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
}

/// Has the kernel end this process after `delay`.
pub(crate) fn die_after(delay: Duration) {
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(delay.as_secs().try_into().unwrap_or(u32::MAX)) };
}

/// The id of this process's user.
pub(crate) fn user() -> libc::uid_t {
    // SAFETY: `getuid` has no preconditions.
    unsafe { libc::getuid() }
}
