//! What can go wrong, and where it did.

use std::fmt;

use rankwire_engine::{Envelope, Operation, SharedError};

use crate::{codec, group};

/// A failed operation of a dispatcher, which stays usable.
///
/// It prints as `group "workers", recv: ...`. [`run`](group::run) puts the rank in front.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    text: String,
    kind: ErrorKind,
}

impl Error {
    #[cold]
    pub(crate) fn new(place: impl fmt::Display, kind: ErrorKind) -> Self {
        Self(Box::new(Details { text: format!("{place}: {kind}"), kind }))
    }

    #[cold]
    pub(crate) fn unencodable(operation: &Operation<'_>, cause: codec::Error) -> Self {
        Self::new(operation.place(), ErrorKind::Encode(cause))
    }

    #[cold]
    pub(crate) fn refused(
        place: impl fmt::Display,
        message: Envelope,
        cause: codec::Error,
    ) -> Self {
        let (sender, tag, size) = (message.source(), Some(message.tag()), message.size());
        Self::new(place, ErrorKind::Refused { sender, tag, size, cause })
    }

    #[cold]
    pub(crate) fn refused_share(
        operation: &Operation<'_>,
        sender: usize,
        size: usize,
        cause: codec::Error,
    ) -> Self {
        Self::new(operation.place(), ErrorKind::Refused { sender, tag: None, size, cause })
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }
}

impl From<group::Error> for Error {
    #[cold]
    fn from(error: group::Error) -> Self {
        let kind = ErrorKind::Group(error.kind().clone());
        Self(Box::new(Details { text: error.to_string(), kind }))
    }
}

/// A member that has failed keeps its own error.
#[doc(hidden)]
impl SharedError for Error {
    fn text(&self) -> String {
        self.kind().to_string()
    }

    fn from_report(report: group::Error, _: Option<u32>, own: Option<Self>) -> Self {
        own.unwrap_or_else(|| report.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

impl std::error::Error for Error {}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// What can go wrong on any group: a rank or a tag is out of range, the members disagree about
    /// a collective, the sender has finished, or MPI has ended.
    #[error(transparent)]
    Group(group::ErrorKind),
    /// The value cannot be encoded, and nothing was sent.
    #[error("cannot send the value: {0}")]
    Encode(codec::Error),
    /// A message is of another type, over a limit, or cannot be decoded. It has been discarded, so
    /// that its sender finishes and the next message is intact.
    #[error(
        "refused the message of {size} bytes from rank {sender}{}: {cause}",
        tag.map(|tag| format!(" with tag {tag}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Refused {
        /// Who sent it.
        sender: usize,
        /// Its tag. A part of a collective has none.
        tag: Option<u32>,
        /// Its size in bytes.
        size: usize,
        /// Why it was refused.
        cause: codec::Error,
    },
    /// A [`Key`](crate::Key) was given to another list than the one that it came from.
    #[error("the key belongs to another list")]
    ForeignKey,
    /// The [`serve`](crate::Dispatcher::serve) that made this shared handle has returned.
    #[error("the call of `serve` that this handle belongs to has returned")]
    NotServed,
}
