//! What can go wrong, and where it did.

use std::fmt;

use rankwire_datatype::MpiError;

use crate::address::{Envelope, MAX_TAG, Source};
use crate::number::Op;
use crate::rank_list::RankList;

/// A failed operation: its group, its name, the caller's label, and the cause.
///
/// It prints as `group "writers", gather: ...`. `run` puts the rank in front.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    place: String,
    kind: ErrorKind,
}

impl Error {
    #[cold]
    pub(crate) fn new(place: impl fmt::Display, kind: ErrorKind) -> Self {
        Self(Box::new(Details { place: place.to_string(), kind }))
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.place, self.0.kind)
    }
}

impl std::error::Error for Error {}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The members made different collective calls. All get this error, and the group is usable.
    #[error("{account}")]
    #[non_exhaustive]
    Mismatch {
        /// The ranks whose call differs from the most common one.
        ranks: Vec<usize>,
        /// Who called what.
        account: String,
    },
    /// Some members could not do their part of a collective. All get this error, and the group is
    /// usable.
    #[error("on {}{}: {cause}", RankList(ranks), if ranks.len() > 1 { ", of which the first says" } else { "" })]
    #[non_exhaustive]
    Failed {
        /// The ranks that could not.
        ranks: Vec<usize>,
        /// The reason that the first of them gave.
        cause: String,
    },
    /// This process is not in the group.
    #[error("this rank is not a member of the group")]
    NotMember,
    /// The group has no such rank.
    #[error("there is no rank {rank} in a group of {size}")]
    #[non_exhaustive]
    InvalidRank {
        /// The rank that was asked for.
        rank: usize,
        /// The size of the group.
        size: usize,
    },
    /// The tag is above [`MAX_TAG`].
    #[error("tag {0} is above the highest tag, {MAX_TAG}")]
    InvalidTag(u32),
    /// No group of this name is known to this rank.
    #[error("there is no group named {0:?}")]
    UnknownName(String),
    /// The message does not fit the receive, and has been discarded.
    #[error("the message of {size} bytes from rank {sender} with tag {tag} {reason}")]
    #[non_exhaustive]
    Refused {
        /// Who sent it.
        sender: usize,
        /// Its tag.
        tag: u32,
        /// Its size in bytes.
        size: usize,
        /// How it differs in type or length from what the receive takes.
        reason: String,
    },
    /// Whoever could send the awaited message has finished, or has dropped the group.
    #[error("no message can come from {0}: every possible sender has finished or left the group")]
    Deserted(Source),
    /// The reduction is not defined for these numbers.
    #[error("{op} is not defined for {element}")]
    #[non_exhaustive]
    InvalidOp {
        /// The reduction.
        op: Op,
        /// The type of the numbers.
        element: String,
    },
    /// An argument cannot be used, for the reason given.
    #[error("{0}")]
    InvalidArgument(String),
    /// An unchecked collective would stall these pending operations.
    #[error("an unchecked collective would stall what is pending: {0}")]
    Busy(String),
    /// The call came from code that the library runs while it waits, such as a `Decode` or a `Drop`.
    #[error("called from within another operation of the library")]
    Reentered,
    /// MPI has been started before in this process.
    #[error("MPI can be started only once in a process")]
    AlreadyStarted,
    /// The launcher started several ranks, but MPI sees only this one.
    #[error(
        "the launcher started {ranks} ranks ({variable}), but MPI sees only this one: \
         {remedy}. If it is meant to run alone, set RANKWIRE_ALLOW_SINGLETON=1"
    )]
    #[non_exhaustive]
    WrongLauncher {
        /// The environment variable in which the launcher gave its count.
        variable: &'static str,
        /// That count.
        ranks: usize,
        #[doc(hidden)]
        remedy: &'static str,
    },
    /// MPI has not been started.
    #[error("MPI has not been started")]
    NotStarted,
    /// MPI has ended.
    #[error("MPI has ended")]
    Ended,
    /// The call came from another thread than the one that started MPI.
    #[error("only the thread that started MPI may call it")]
    WrongThread,
    /// A layout does not fit its buffer.
    #[error(transparent)]
    Layout(#[from] rankwire_layout::Error),
    /// An MPI call failed.
    #[error(transparent)]
    Mpi(#[from] MpiError),
}

/// The cause of an error that refuses the message of `envelope`.
#[cold]
pub fn refusal(envelope: Envelope, reason: String) -> ErrorKind {
    ErrorKind::Refused {
        sender: envelope.source(),
        tag: envelope.tag(),
        size: envelope.size(),
        reason,
    }
}

impl From<rankwire_datatype::Error> for ErrorKind {
    fn from(error: rankwire_datatype::Error) -> Self {
        use rankwire_datatype::Error as Datatype;
        match error {
            Datatype::NotStarted => Self::NotStarted,
            Datatype::Ended => Self::Ended,
            Datatype::WrongThread => Self::WrongThread,
            Datatype::Mpi(error) => Self::Mpi(error),
            other => Self::InvalidArgument(other.to_string()),
        }
    }
}
