//! What can go wrong.

use std::io;
use std::path::PathBuf;

use rankwire_sieve as sieve;

/// A failed repair or commit. Its message is complete: it includes the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be opened, read or written.
    #[error(transparent)]
    File(#[from] sieve::Error),

    /// Its journal cannot be opened, read or written.
    #[error("cannot use the journal {}: {cause}", journal.display())]
    #[non_exhaustive]
    Journal {
        /// The journal.
        journal: PathBuf,
        /// What the system said.
        cause: io::Error,
    },

    /// The file's writer is still running.
    #[error("{} is open for writing, in this process or another", path.display())]
    #[non_exhaustive]
    Busy {
        /// The file.
        path: PathBuf,
    },

    /// The journal is of another file, or of a later release. Nothing was changed.
    #[error("the journal {} cannot be applied: {problem}", journal.display())]
    #[non_exhaustive]
    Unusable {
        /// The journal.
        journal: PathBuf,
        /// Why not.
        problem: String,
    },
}

impl Error {
    /// What the file system said, if the error came from there.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match self {
            Self::File(error) => error.io_kind(),
            Self::Journal { cause, .. } => Some(cause.kind()),
            Self::Busy { .. } | Self::Unusable { .. } => None,
        }
    }
}
