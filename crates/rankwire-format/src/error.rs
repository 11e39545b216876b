//! What can be wrong with a metadata block or a head.

/// A fault in a metadata block or a head, and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at byte {offset}: {kind}")]
pub struct Error {
    offset: usize,
    kind: ErrorKind,
}

impl Error {
    pub(crate) fn new(offset: usize, kind: ErrorKind) -> Self {
        Self { offset, kind }
    }

    /// The offset of the field at fault, from the start of the block or head.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// What is wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant explains it and its fields")]
pub enum ErrorKind {
    #[error("{needed} bytes are needed, but {left} are left")]
    #[non_exhaustive]
    Truncated { needed: u64, left: usize },
    #[error("{0} bytes follow the end")]
    TrailingBytes(usize),
    #[error("kind {0} is unknown")]
    UnknownKind(u8),
    #[error("flags {0:#04x} include an unknown one")]
    UnknownFlags(u16),
    #[error("the product count is {0}, and only -1 may be negative")]
    NegativeCount(i16),
    #[error("the header has flags {stated:#04x}, but the entries need {actual:#04x}")]
    #[non_exhaustive]
    WrongFlags { stated: u8, actual: u8 },
    #[error("the header counts {stated} serialized bytes, but the entries sum to {actual}")]
    #[non_exhaustive]
    WrongTotal { stated: i32, actual: i32 },
    #[error("a block holds at most 32767 products")]
    TooManyProducts,
    #[error("the serialized sizes sum to more than 2147483647 bytes")]
    TotalTooLarge,
    #[error("format version {0} is unknown: this release reads version {known}", known = crate::VERSION)]
    UnknownVersion(u8),
    #[error("the sizes overflow, or contradict each other")]
    ImpossibleSizes,
}
