//! What can go wrong.

use std::io;
use std::path::PathBuf;

/// A failed operation. Its message is complete: it includes the cause.
///
/// Only [`Error::Transfer`] and [`Error::Buffer`] can leave part of a write in the file. Every
/// other error is raised before anything is written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operation on a whole file failed.
    #[error("cannot {operation} {}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What was tried, as a verb.
        operation: &'static str,
        /// Why it failed.
        cause: io::Error,
    },

    /// Reading, writing or locking part of a file failed.
    #[error("cannot {operation} {} at byte {offset}: {cause}", path.display())]
    #[non_exhaustive]
    Transfer {
        /// The file.
        path: PathBuf,
        /// What was tried, as a verb.
        operation: &'static str,
        /// The offset in the file of the first byte that was not handled.
        offset: u64,
        /// Why it failed.
        cause: io::Error,
    },

    /// The file was opened for appending.
    #[error("{} is open for appending, which would ignore the offsets of writes", path.display())]
    #[non_exhaustive]
    Appending {
        /// The file.
        path: PathBuf,
    },

    /// A piece of a view starts before the view's displacement.
    #[error("a view cannot show byte {offset}, which lies before its displacement")]
    #[non_exhaustive]
    NegativeView {
        /// The piece's offset in the layout.
        offset: i64,
    },

    /// A piece of a view starts before the previous one does.
    #[error("a view cannot go backwards: a piece starts before the previous one, {}",
        if *across_repeats { "in the next repeat (the extent is too small)" } else { "in the layout" })]
    #[non_exhaustive]
    BackwardView {
        /// Whether the layout is in order, and only its repetition is not.
        across_repeats: bool,
    },

    /// A write was given a view whose pieces overlap.
    #[error("a view whose pieces overlap can be read but not written")]
    OverlappingView,

    /// A request reaches past the largest offset that a file can have.
    #[error("the request reaches past the largest file offset, 2^63 - 1")]
    Overflow,

    /// The data has another element type than its selection.
    #[error("the selection is of {selection}, but the data is of {data}")]
    #[non_exhaustive]
    WrongElement {
        /// The selection's element type.
        selection: String,
        /// The data's.
        data: String,
    },

    /// The data has another length than the memory of its selection.
    #[error(
        "the selection's memory has {selection} elements, ghost cells and unused slots included, \
         but the data has {data}"
    )]
    #[non_exhaustive]
    WrongLength {
        /// The selection's [`memory_len`](rankwire_layout::Selection::memory_len).
        selection: usize,
        /// The data's length.
        data: usize,
    },

    /// A layout cannot be built, or does not fit the memory that it was given.
    #[error(transparent)]
    Layout(#[from] rankwire_layout::Error),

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

    /// There is no memory for a window.
    #[error("cannot allocate a buffer of {bytes} bytes: set a smaller buffer size")]
    #[non_exhaustive]
    Buffer {
        /// The size of the window.
        bytes: usize,
    },

    /// The text of a decomposition map is malformed.
    #[error("{}, line {line}: {problem}", path.display())]
    #[non_exhaustive]
    MapText {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// What is wrong there.
        problem: String,
    },

    /// The numbers given for a decomposition map, or for a share of one, make no sense.
    #[error("decomposition map: {problem}")]
    #[non_exhaustive]
    Map {
        /// What is wrong.
        problem: String,
    },
}

impl Error {
    /// What the file system said, if the error came from there.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match self {
            Self::File { cause, .. } | Self::Transfer { cause, .. } => Some(cause.kind()),
            _ => None,
        }
    }
}
