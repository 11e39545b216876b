//! What can go wrong.

use std::fmt::Display;
use std::io;
use std::path::Path;

/// A failed operation. Its message is complete: it names the file or the entry, and the cause.
///
/// A collective call fails with the same error on every member, even if only one of them has met
/// the cause, so all can take the same branch on its [`kind`](Self::kind).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No save has been committed in the folder, or there is no such folder.
    NoCheckpoint,
    /// The checkpoint has nothing under that name.
    NoEntry,
    /// The entry is of another kind, type or shape than the call asks for.
    WrongType,
    /// A file of the checkpoint is missing, cut short or altered.
    Damaged,
    /// A later release has written the checkpoint, in a format that this one does not know.
    UnknownVersion,
    /// Another writer is saving into the folder.
    Busy,
    /// The disk is full, or a quota or a limit on the size of files is reached.
    StorageFull,
    /// The file system has failed in another way.
    Io,
    /// The members made different calls, or an argument cannot be used.
    InvalidCall,
    /// MPI has failed or ended. Other members may not have got this error.
    Mpi,
    /// A later save has replaced the checkpoint since it was opened. Open it again to read that one.
    Replaced,
}

impl ErrorKind {
    /// A kind travels between ranks as its index here.
    #[doc(hidden)]
    pub const ALL: [Self; 11] = [
        Self::NoCheckpoint,
        Self::NoEntry,
        Self::WrongType,
        Self::Damaged,
        Self::UnknownVersion,
        Self::Busy,
        Self::StorageFull,
        Self::Io,
        Self::InvalidCall,
        Self::Mpi,
        Self::Replaced,
    ];

    #[doc(hidden)]
    pub fn of(kind: io::ErrorKind) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match kind {
            StorageFull | QuotaExceeded | FileTooLarge => Self::StorageFull,
            _ => Self::Io,
        }
    }
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

#[doc(hidden)]
impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidCall, message)
    }

    pub fn damaged(path: &Path, problem: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, format_args!("{} is damaged: {problem}", path.display()))
    }

    /// `action` is a verb.
    pub fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        let message = format_args!("cannot {action} {}: {cause}", path.display());
        Self::new(ErrorKind::of(cause.kind()), message)
    }
}

/// Adds the action and the path to the error of a system call.
pub trait Doing<T> {
    /// `action` is a verb.
    fn doing(self, action: &str, path: &Path) -> Result<T, Error>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::io(action, path, cause))
    }
}
