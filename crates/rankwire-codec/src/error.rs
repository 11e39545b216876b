//! Why a value could not be encoded or decoded.

use std::fmt::Display;

/// Why a value could not be encoded or decoded.
// One pointer wide, so that the result of decoding a field stays in registers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<ErrorKind>);

impl Error {
    /// An error of your own [`Encode`](crate::Encode) or [`Decode`](crate::Decode) implementation.
    #[cold]
    pub fn custom(message: impl Display) -> Self {
        ErrorKind::Custom(message.to_string()).into()
    }

    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0
    }

    #[cold]
    pub(crate) fn damaged(cause: impl Display) -> Self {
        ErrorKind::Damaged { problem: cause.to_string() }.into()
    }

    #[cold]
    pub(crate) fn in_product(self, index: usize, name: Option<&'static str>) -> Self {
        ErrorKind::Product { index, name, cause: self }.into()
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(kind))
    }
}

impl From<rankwire_format::Error> for Error {
    #[cold]
    fn from(error: rankwire_format::Error) -> Self {
        ErrorKind::Format(error).into()
    }
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The value was encoded from a type with another structure.
    #[error(
        "the value is not of type `{expected}`: {}, which is not that of {description}",
        crate::fingerprint::explain(*found)
    )]
    #[non_exhaustive]
    WrongType {
        /// The name of the type that was asked for.
        expected: &'static str,
        /// The structure of that type.
        description: String,
        /// The fingerprint that came with the value.
        found: u64,
    },
    /// The message, or the memory of its value, is over the [size limit](crate::Limits::with_size).
    #[error("the value needs at least {needed} bytes, and the size limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The bytes that are known to be needed.
        needed: usize,
        /// The limit.
        limit: usize,
    },
    /// The value is over the [nesting limit](crate::Limits::with_depth).
    #[error("the value is nested too deeply for the nesting limit of {limit}")]
    #[non_exhaustive]
    TooDeep {
        /// The limit.
        limit: usize,
    },
    /// The allocator refused memory that the limits allow.
    #[error("out of memory for {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the allocation.
        bytes: usize,
    },
    /// The bytes are not those of any value of the type.
    #[error("the bytes are damaged: {problem}")]
    #[non_exhaustive]
    Damaged {
        /// What is wrong with them.
        problem: String,
    },
    /// A head or a metadata block is damaged, or an event does not fit a metadata block.
    #[error("invalid head or product metadata {0}")]
    Format(rankwire_format::Error),
    /// A hand-written [`Decode`](crate::Decode) did not take the regions that the message has.
    #[error(
        "a large array was not lent for filling: a hand-written `Decode` must call \
         `lend_regions` on its fields in the order it decodes them, and pass on their errors"
    )]
    NotLent,
    /// A cell or lock in the value is mutably borrowed, locked or poisoned.
    #[error("cannot read a {what}")]
    #[non_exhaustive]
    Unreadable {
        /// Its type and its state.
        what: &'static str,
    },
    /// The event was filtered out, and the receiver's type cannot say so.
    #[error("the event was filtered out: receive it as `Filtered<_>`")]
    Filtered,
    /// The event has other products than the receiver asks for.
    #[error("the event has other products: {problem}")]
    #[non_exhaustive]
    WrongProducts {
        /// How they differ.
        problem: String,
    },
    /// The event lacks a product that the receiver's type requires.
    #[error("it is missing, and the receiver's field is no `Option`")]
    Missing,
    /// One product of an event failed.
    #[error("product {index}{}: {cause}", name.map(|name| format!(" (`{name}`)")).unwrap_or_default())]
    #[non_exhaustive]
    Product {
        /// Its position in the event.
        index: usize,
        /// Its field's name, in a struct.
        name: Option<&'static str>,
        /// Why it failed.
        cause: Error,
    },
    /// An error from [`Error::custom`], or from serde.
    #[error("{0}")]
    Custom(String),
    /// A product of [`ReceivedProducts`](crate::ReceivedProducts) has large arrays, and is encoded
    /// where all must be copied into the skeleton.
    #[error(
        "it was received with large arrays, which cannot be stored or put inside a map, set, cell \
         or lock without its type: decode it first"
    )]
    NeedsRegions,
}
