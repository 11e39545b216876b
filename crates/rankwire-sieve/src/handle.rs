//! The storage of an open file, what is known about it, and who hears of its troubles.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::thread;

use crate::disk::Disk;
use crate::error::Error;
use crate::storage::Storage;

/// Whether the storage grants locks, as far as we have seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Locks {
    Untried,
    Granted,
    Missing,
}

/// Hears what a file cannot return from a call. In an MPI job, it is the rank's watchdog.
pub trait Supervisor: Send {
    /// A call begins that may wait for a lock on `range`, or for the server of locks.
    fn begin_wait(&self, range: Range<u64>);

    /// That call has returned.
    fn end_wait(&self);

    /// A `"read"` or `"write"` of one window of the file begins.
    fn window(&self, path: &Path, operation: &'static str, bytes: Range<u64>);

    /// The file is being dropped, and a write that had returned has failed.
    fn lost_write(&self, report: &str);
}

pub(crate) enum Backend {
    Disk(Box<Disk>),
    Other(Box<dyn Storage>),
}

pub(crate) struct Handle {
    backend: Backend,
    pub(crate) path: PathBuf,
    pub(crate) locks: Locks,
    pub(crate) supervisor: Option<Box<dyn Supervisor>>,
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl Handle {
    pub(crate) fn new(path: PathBuf, backend: Backend) -> Self {
        Self { backend, path, locks: Locks::Untried, supervisor: None }
    }

    pub(crate) fn storage(&mut self) -> &mut dyn Storage {
        match &mut self.backend {
            Backend::Disk(disk) => &mut **disk,
            Backend::Other(storage) => &mut **storage,
        }
    }

    pub(crate) fn disk(&mut self) -> Option<&mut Disk> {
        match &mut self.backend {
            Backend::Disk(disk) => Some(disk),
            Backend::Other(_) => None,
        }
    }

    /// Makes a `call` about the locks on `range`, with the supervisor watching.
    pub(crate) fn supervised<T>(
        &mut self,
        range: &Range<u64>,
        call: impl FnOnce(&mut dyn Storage, Range<u64>) -> T,
    ) -> T {
        /// Ends the wait even if a user's storage panics.
        struct Waiting<'a>(&'a mut Handle);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.supervisor.iter().for_each(|supervisor| supervisor.end_wait());
            }
        }
        self.supervisor.iter().for_each(|supervisor| supervisor.begin_wait(range.clone()));
        call(Waiting(self).0.storage(), range.clone())
    }

    /// Tells the supervisor that `len` bytes at `offset` are about to be read or written.
    pub(crate) fn announce(&self, operation: &'static str, offset: u64, len: usize) {
        if let Some(supervisor) = &self.supervisor {
            supervisor.window(&self.path, operation, offset..offset.saturating_add(len as u64));
        }
    }

    /// Makes this host see what others have written.
    pub(crate) fn refresh(&mut self) -> Result<(), Error> {
        let outcome = self.disk().map_or(Ok(()), |disk| disk.refresh());
        outcome.map_err(|cause| self.failure("read", cause))
    }

    /// Finds out whether the writes that have returned have all succeeded.
    pub(crate) fn settle(&mut self) -> Result<(), Error> {
        let outcome = self.disk().map_or(Ok(()), Disk::settle);
        outcome.map_err(|cause| self.failure("write", cause))
    }

    pub(crate) fn failure(&self, operation: &'static str, cause: io::Error) -> Error {
        Error::File { path: self.path.clone(), operation, cause }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let Err(error) = self.settle() else { return };
        let report = format!(
            "{error}; this was found when the file was dropped, and `sync` would have returned it"
        );
        match &self.supervisor {
            Some(supervisor) => supervisor.lost_write(&report),
            // A second panic would abort the process.
            None if thread::panicking() => drop(writeln!(io::stderr(), "rankwire: {report}")),
            None => panic!("{report}"),
        }
    }
}
