//! Whom a message is from, and under which tag.

use std::fmt;

/// The highest tag. Every MPI offers this many.
pub const MAX_TAG: u32 = 32_767;

/// The tag for messages that need none. It is 0.
///
/// Like all messages of one tag, they go between two ranks first in, first out, each direction on
/// its own, and without a limit on their number.
pub const NO_TAG: u32 = 0;

/// The senders that a receive accepts. A rank converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Source {
    /// Any member of the group.
    Any,
    /// This rank of the group.
    Rank(usize),
}

/// The tags that a receive accepts. A `u32` converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tag {
    /// Any tag.
    Any,
    /// This tag, from 0 to [`MAX_TAG`].
    Only(u32),
}

impl From<usize> for Source {
    #[inline]
    fn from(rank: usize) -> Self {
        Self::Rank(rank)
    }
}

impl From<u32> for Tag {
    #[inline]
    fn from(tag: u32) -> Self {
        Self::Only(tag)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any rank"),
            Self::Rank(rank) => write!(f, "rank {rank}"),
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any tag"),
            Self::Only(tag) => write!(f, "tag {tag}"),
        }
    }
}

/// The sender, tag and size of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope {
    source: usize,
    tag: u32,
    size: usize,
}

impl Envelope {
    #[doc(hidden)]
    #[inline]
    pub fn new(source: usize, tag: u32, size: usize) -> Self {
        Self { source, tag, size }
    }

    /// The sender's rank in the group.
    #[inline]
    pub fn source(&self) -> usize {
        self.source
    }

    /// The tag that it was sent with.
    #[inline]
    pub fn tag(&self) -> u32 {
        self.tag
    }

    /// Its size in bytes. The padding of elements is not sent, and does not count.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// How many whole elements of `T` a plain message of this size holds.
    #[inline]
    pub fn count<T: rankwire_layout::Element>(&self) -> usize {
        self.size.checked_div(T::SHAPE.data_size).unwrap_or(0)
    }
}
