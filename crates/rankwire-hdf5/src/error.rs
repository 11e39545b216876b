//! What can go wrong.

use std::fmt::Display;
use std::io;

use rankwire_engine::SharedError;
use rankwire_file as file;
use rankwire_group as group;
use rankwire_journal as journal;
use rankwire_layout as layout;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. It is the same on every member, and its message includes the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such file, object, attribute, record or step.
    NotFound,
    /// The file system has failed.
    Io,
    /// The disk or the quota is full.
    StorageFull,
    /// The file or the series has another writer.
    Busy,
    /// The file is damaged, is no HDF5 file or no series, or HDF5 has refused the call.
    Format,
    /// The dataset needs a filter that is missing, or is stored in a way that cannot be written.
    Unsupported,
    /// The element types do not match.
    WrongType,
    /// The shapes do not match.
    WrongShape,
    /// The selections leave holes or overlap, and there is no fill value.
    Coverage,
    /// A name, a time or another argument cannot be used.
    InvalidArgument,
    /// The members made different calls, or this rank cannot use the group.
    Group,
    /// The HDF5 library was built for another MPI, or is too old.
    Library,
}

impl ErrorKind {
    /// In the order of their discriminants.
    const ALL: [Self; 12] = [
        Self::NotFound,
        Self::Io,
        Self::StorageFull,
        Self::Busy,
        Self::Format,
        Self::Unsupported,
        Self::WrongType,
        Self::WrongShape,
        Self::Coverage,
        Self::InvalidArgument,
        Self::Group,
        Self::Library,
    ];

    pub(crate) fn because(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string() }
    }

    fn of_io(kind: io::ErrorKind) -> Self {
        match kind {
            io::ErrorKind::NotFound => Self::NotFound,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::StorageFull,
            _ => Self::Io,
        }
    }
}

/// Returns an error of a kind and a formatted message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $kind:ident, $($message:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($crate::error::ErrorKind::$kind.because(format_args!($($message)+)));
        }
    }};
}
pub(crate) use require;

impl Error {
    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says where it has happened.
    pub(crate) fn at(self, place: impl Display) -> Self {
        self.kind.because(format_args!("{place}: {self}"))
    }

    pub(crate) fn of_io(what: impl Display, cause: &io::Error) -> Self {
        ErrorKind::of_io(cause.kind()).because(format_args!("{what}: {cause}"))
    }
}

impl From<group::Error> for Error {
    fn from(error: group::Error) -> Self {
        ErrorKind::Group.because(error)
    }
}

impl From<layout::Error> for Error {
    fn from(error: layout::Error) -> Self {
        ErrorKind::InvalidArgument.because(error)
    }
}

#[doc(hidden)]
impl From<file::Error> for Error {
    fn from(error: file::Error) -> Self {
        let kind = match (&error, error.io_kind()) {
            (_, Some(kind)) => ErrorKind::of_io(kind),
            (file::Error::Group(_), _) => ErrorKind::Group,
            (file::Error::Coverage { .. }, _) => ErrorKind::Coverage,
            _ => ErrorKind::InvalidArgument,
        };
        kind.because(error)
    }
}

#[doc(hidden)]
impl From<journal::Error> for Error {
    fn from(error: journal::Error) -> Self {
        let kind = match error {
            journal::Error::Busy { .. } => ErrorKind::Busy,
            journal::Error::Unusable { .. } => ErrorKind::Format,
            _ => error.io_kind().map_or(ErrorKind::Io, ErrorKind::of_io),
        };
        kind.because(error)
    }
}

#[doc(hidden)]
impl SharedError for Error {
    fn text(&self) -> String {
        self.message.clone()
    }

    fn code(&self) -> u32 {
        self.kind as u32
    }

    fn from_report(report: group::Error, code: Option<u32>, _: Option<Self>) -> Self {
        let kind = code.and_then(|code| ErrorKind::ALL.get(code as usize));
        kind.unwrap_or(&ErrorKind::Group).because(report)
    }
}
