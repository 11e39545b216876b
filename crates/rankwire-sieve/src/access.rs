//! System calls on behalf of one request: continued when cut short, counted, and under its lock.

use std::io::{self, ErrorKind};
use std::ops::Range;

use crate::error::Error;
use crate::handle::{Handle, Locks};
use crate::stats::Stats;
use crate::storage::Lock;

/// A series of system calls. It holds at most one lock, and never leaves it behind.
#[derive(Debug)]
pub struct Access<'a> {
    handle: &'a mut Handle,
    held: Option<Range<u64>>,
    /// Whether this host's cache of the file has been refreshed in this series.
    is_fresh: bool,
    stats: Stats,
}

impl<'a> Access<'a> {
    pub(crate) fn new(handle: &'a mut Handle) -> Self {
        Self { handle, held: None, is_fresh: false, stats: Stats::default() }
    }

    /// Fills `buffer` from `offset` on, and returns fewer bytes only at the end of the file.
    pub fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize, Error> {
        self.handle.announce("read", offset, buffer.len());
        // Taking a lock has refreshed the cache already.
        if !self.is_fresh && self.held.is_none() {
            self.handle.refresh()?;
            self.is_fresh = true;
        }
        let mut done = 0;
        while done < buffer.len() {
            let at = offset + done as u64;
            self.stats.reads += 1;
            match self.handle.storage().read_at(at, &mut buffer[done..]) {
                Ok(0) => break,
                Ok(count) => done += count.min(buffer.len() - done),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.failure("read", at, cause)),
            }
        }
        self.stats.moved_bytes += done as u64;
        Ok(done)
    }

    /// Writes all of `bytes` from `offset` on. Taking a lock first is up to the caller.
    pub fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.handle.announce("write", offset, bytes.len());
        let mut done = 0;
        while done < bytes.len() {
            let at = offset + done as u64;
            self.stats.writes += 1;
            match self.handle.storage().write_at(at, &bytes[done..]) {
                Ok(0) => return Err(self.failure("write", at, ErrorKind::WriteZero.into())),
                Ok(count) => done += count,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.failure("write", at, cause)),
            }
        }
        self.stats.moved_bytes += bytes.len() as u64;
        Ok(())
    }

    /// Releases the lock that is held, then waits for one on `range`. Returns false if the storage
    /// has no locks, in which case no hole may be written back.
    pub fn lock(&mut self, range: Range<u64>, kind: Lock) -> Result<bool, Error> {
        self.unlock()?;
        while self.handle.locks != Locks::Missing {
            // The system would take an empty range to mean the rest of the file.
            if range.is_empty() {
                return Ok(true);
            }
            self.stats.lock_calls += 1;
            match self.handle.supervised(&range, |storage, range| storage.lock(range, kind)) {
                Ok(()) => {
                    self.handle.locks = Locks::Granted;
                    self.held = Some(range);
                    return Ok(true);
                }
                Err(cause) => match (cause.kind(), self.handle.locks) {
                    (ErrorKind::Interrupted, _) => {}
                    // Once a lock has been granted, others may be sieving, and we need ours.
                    (ErrorKind::Unsupported, Locks::Untried) => self.handle.locks = Locks::Missing,
                    _ => return Err(self.failure("lock", range.start, cause)),
                },
            }
        }
        Ok(false)
    }

    /// Like [`lock`](Self::lock), for an atomic call: missing locks are an error.
    pub fn lock_whole(&mut self, range: Range<u64>, kind: Lock) -> Result<(), Error> {
        if self.lock(range, kind)? {
            return Ok(());
        }
        let cause = "the option `atomic` needs locks, and the file system has none";
        Err(self.handle.failure("lock", io::Error::new(ErrorKind::Unsupported, cause)))
    }

    /// Releases the lock that is held, if there is one.
    pub fn unlock(&mut self) -> Result<(), Error> {
        let Some(range) = self.held.take() else { return Ok(()) };
        loop {
            self.stats.lock_calls += 1;
            match self.handle.storage().unlock(range.clone()) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                result => {
                    return result.map_err(|cause| self.failure("unlock", range.start, cause));
                }
            }
        }
    }

    /// Whether the lock that is held covers `range`.
    pub fn holds(&self, range: &Range<u64>) -> bool {
        self.held.as_ref().is_some_and(|held| held.start <= range.start && range.end <= held.end)
    }

    /// Whether another open file holds a lock within `range`. False if there are no locks.
    pub fn is_locked_by_another(&mut self, range: Range<u64>) -> Result<bool, Error> {
        loop {
            self.stats.lock_calls += 1;
            return match self.handle.supervised(&range, |storage, range| storage.is_locked(range)) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                Err(cause) if cause.kind() == ErrorKind::Unsupported => Ok(false),
                other => other.map_err(|cause| self.failure("test a lock on", range.start, cause)),
            };
        }
    }

    /// Releases the lock, and returns the calls made. [`with_request`] adds what they were for.
    pub fn finish(mut self) -> Result<Stats, Error> {
        self.unlock()?;
        Ok(self.stats)
    }

    fn failure(&self, operation: &'static str, offset: u64, cause: io::Error) -> Error {
        Error::Transfer { path: self.handle.path.clone(), operation, offset, cause }
    }
}

impl Drop for Access<'_> {
    fn drop(&mut self) {
        // A lock is still held only after an error, and that one is the one to report.
        let _ = self.unlock();
    }
}

/// Adds to `stats` what was asked for: the bytes moved, those past the end of the file, the pieces.
pub fn with_request(stats: Stats, useful_bytes: u64, missing_bytes: u64, pieces: u64) -> Stats {
    stats + Stats { useful_bytes, missing_bytes, pieces, ..Stats::default() }
}
