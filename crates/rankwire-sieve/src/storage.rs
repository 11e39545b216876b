//! What the sieve needs from a file.

use std::io;
use std::ops::Range;

/// The kind of a byte-range lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lock {
    /// Excludes exclusive locks only.
    Shared,
    /// Excludes every other lock.
    Exclusive,
}

/// Bytes that can be read, written and locked at an offset.
///
/// Files on disk need no implementation: see [`SievedFile::open`](crate::SievedFile::open).
/// Implement this for another back end, or to inject faults in a test. Each call to a method that
/// reads, writes or deals with locks counts as one system call, and is repeated if it fails with
/// [`io::ErrorKind::Interrupted`].
pub trait Storage: Send {
    /// Reads some bytes and returns their number, which is 0 only at the end of the file. The rest
    /// of `buffer` must stay as it is.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    /// Writes some bytes and returns their number. Bytes skipped past the end read as zero.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize>;

    /// Waits for a lock on `range`, which is not empty. The sieve holds one lock at a time.
    ///
    /// Storage without locks fails with [`io::ErrorKind::Unsupported`].
    fn lock(&mut self, range: Range<u64>, kind: Lock) -> io::Result<()>;

    /// Releases the lock on `range`.
    fn unlock(&mut self, range: Range<u64>) -> io::Result<()>;

    /// Whether a lock is known to exclude every other writer, on whatever host it runs.
    fn has_global_locks(&self) -> bool;

    /// Whether somebody else holds a lock within `range`. Never waits.
    fn is_locked(&mut self, _range: Range<u64>) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// The length in bytes.
    fn size(&mut self) -> io::Result<u64>;

    /// Cuts the file to `size` bytes, or extends it with zeros.
    fn resize(&mut self, size: u64) -> io::Result<()>;

    /// Waits until everything written so far is durable.
    fn sync(&mut self) -> io::Result<()>;
}
