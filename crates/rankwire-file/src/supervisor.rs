//! Puts a file under the rank's watchdog.

use std::ops::Range;
use std::path::Path;

use rankwire_engine::{LockWatch, fail, trace_window, warn};
use rankwire_sieve::SievedFile;
use rankwire_sieve::hooks::Supervisor;

/// What becomes of a write that turns out to have failed when its file is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LostWrite {
    /// It ends the job.
    Fails,
    /// Nothing: the owner drops the file without a sync only if it has no use for the contents.
    IsIgnored,
}

/// Has long waits for the locks of `file` reported, and its windows traced. The file must stay on MPI's thread.
pub fn supervise(file: &mut SievedFile, lost_write: LostWrite) {
    let path = file.path().to_owned();
    let locks = LockWatch::new(move |Range { start, end }| {
        format!(
            "a lock on bytes {start}..{end} of {}: another process holds it, a host that has \
             crashed has left it behind, or the server of locks does not answer",
            path.display()
        )
    });
    file.supervise(Box::new(Watchdog { locks, lost_write }));
}

struct Watchdog {
    locks: LockWatch,
    lost_write: LostWrite,
}

impl Supervisor for Watchdog {
    fn begin_wait(&self, range: Range<u64>) {
        self.locks.begin(range);
    }

    fn end_wait(&self) {
        self.locks.end();
    }

    fn window(&self, path: &Path, operation: &'static str, bytes: Range<u64>) {
        trace_window(path, operation, bytes);
    }

    fn lost_write(&self, report: &str) {
        match self.lost_write {
            LostWrite::IsIgnored => {}
            // Ending the job here would hide the panic, which is the first cause.
            LostWrite::Fails if std::thread::panicking() => warn(&report),
            LostWrite::Fails => fail(&report),
        }
    }
}
