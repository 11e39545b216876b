//! What can go wrong.

use std::cmp::Ordering;
use std::io;
use std::path::PathBuf;

use rankwire_group as group;
use rankwire_layout as layout;
use rankwire_sieve as sieve;

/// A failed operation. Its message is complete: it includes the cause.
///
/// A collective call fails with the same error on every member, and the file stays usable. A write
/// that the file system has failed may have left part of its data; any other leaves none.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Some members could not do their part of a collective call.
    #[error("{report}")]
    #[non_exhaustive]
    Failed {
        /// Which ranks failed, and the cause on the first of them.
        report: group::Error,
        /// The kind of that cause, if it came from the file system.
        io_kind: Option<io::ErrorKind>,
    },

    /// The members made different calls, or this rank cannot use the group.
    #[error(transparent)]
    Group(#[from] group::Error),

    /// An independent call failed.
    #[error(transparent)]
    Sieve(sieve::Error),

    /// A layout cannot be built.
    #[error(transparent)]
    Layout(#[from] layout::Error),

    /// A file is no `.npy` array, or not the array that was asked for.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Npy {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },

    /// An array cannot be stored as `.npy`.
    #[error("NumPy cannot hold this array: {problem}")]
    #[non_exhaustive]
    NotForNumpy {
        /// Why not.
        problem: String,
    },

    /// A path leads to another file than on rank 0.
    #[error(
        "{} is not the file that rank 0 has opened: all ranks need the same working directory \
         or an absolute path, on a file system that their hosts share",
        path.display()
    )]
    #[non_exhaustive]
    NotShared {
        /// The path.
        path: PathBuf,
    },

    /// The members' selections do not hold each element of their array exactly once.
    #[error(
        "each element needs exactly one writer: the array has {array_len}, and the ranks select \
         {selected}, {}",
        match selected.cmp(array_len) {
            Ordering::Less => "which leaves holes",
            Ordering::Equal => "but some twice and others never",
            Ordering::Greater => "so they overlap",
        }
    )]
    #[non_exhaustive]
    Coverage {
        /// The elements of the array.
        array_len: u64,
        /// The elements of all selections together.
        selected: u64,
    },

    /// An option has a value that it cannot take.
    #[error("{name} cannot be {value:?}: expected {expected}")]
    #[non_exhaustive]
    Option {
        /// The environment variable, or the method of [`Options`](crate::Options).
        name: String,
        /// The value given.
        value: String,
        /// What the option takes.
        expected: &'static str,
    },

    /// A path leads a reader to a file that is no copy of the one on rank 0.
    #[error(
        "{} is neither the file that rank 0 has opened nor a copy of it: {difference}",
        path.display()
    )]
    #[non_exhaustive]
    CopiesDiffer {
        /// The path.
        path: PathBuf,
        /// How the two files differ.
        difference: String,
    },
}

impl From<sieve::Error> for Error {
    fn from(error: sieve::Error) -> Self {
        match error {
            sieve::Error::Option { name, value, expected, .. } => {
                Self::Option { name, value, expected }
            }
            other => Self::Sieve(other),
        }
    }
}

impl Error {
    /// What the file system said, if the error came from there. In a collective call it is the
    /// same on every member, so all can take the same branch, as on a file that is not found.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match self {
            Self::Failed { io_kind, .. } => *io_kind,
            Self::Sieve(error) => error.io_kind(),
            _ => None,
        }
    }
}
