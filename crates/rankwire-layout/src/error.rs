//! What can go wrong.

use std::ops::Range;

/// The value of [`Layout::MAX_DEPTH`](crate::Layout::MAX_DEPTH).
pub(crate) const MAX_DEPTH: usize = 128;

/// The result of an operation on layouts.
pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a layout cannot be built or used. An operation that fails has written nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A size, displacement or extent does not fit in an `i64`.
    #[error("the layout overflows: its size, displacements and extent must fit in an i64")]
    Overflow,
    /// A layout was resized to a negative extent.
    #[error("the extent {extent} is negative")]
    #[non_exhaustive]
    NegativeExtent {
        /// The extent that was asked for.
        extent: i64,
    },
    /// A layout has more than [`Layout::MAX_DEPTH`](crate::Layout::MAX_DEPTH) levels.
    #[error("the layout is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    /// A layout reaches outside its buffer.
    #[error("the layout reaches bytes {reach:?}, but the buffer has {len} bytes")]
    #[non_exhaustive]
    OutOfBounds {
        /// The layout's true bounds.
        reach: Range<i64>,
        /// The size of the buffer in bytes.
        len: usize,
    },
    /// A layout covers bytes that belong to no field of the buffer's elements.
    #[error(
        "the layout covers padding at byte {displacement} of a buffer of `{element}`; \
         build it from `Layout::of`, which leaves padding out"
    )]
    #[non_exhaustive]
    Padding {
        /// Where the first such byte is.
        displacement: i64,
        /// The name of the element type.
        element: &'static str,
    },
    /// The two sides of a transfer differ in size.
    #[error("the source has {from} bytes, but the target takes {to}")]
    #[non_exhaustive]
    SizeMismatch {
        /// The size of the source in bytes.
        from: u64,
        /// The size of the target in bytes.
        to: u64,
    },
    /// A position lies past the end of the packed stream.
    #[error("position {position} is past the end of a layout of {size} bytes")]
    #[non_exhaustive]
    PastTheEnd {
        /// The position that was asked for.
        position: u64,
        /// The size of the layout.
        size: u64,
    },
    /// An argument has the wrong number of dimensions.
    #[error("the {what} has {found} dimensions instead of {expected}")]
    #[non_exhaustive]
    Dimensions {
        /// The argument.
        what: &'static str,
        /// How many it should have.
        expected: usize,
        /// How many it has.
        found: usize,
    },
    /// A dimension was named that the array does not have.
    #[error("there is no dimension {dimension} in an array of {dimensions} dimensions")]
    #[non_exhaustive]
    NoSuchDimension {
        /// The dimension, counted from 0.
        dimension: usize,
        /// How many there are.
        dimensions: usize,
    },
    /// A block reaches outside its array.
    #[error(
        "along dimension {dimension}, a block of {len} from {start} on \
         does not fit in an array of {array_len}"
    )]
    #[non_exhaustive]
    BlockOutside {
        /// The first dimension along which it does.
        dimension: usize,
        /// The block's start.
        start: usize,
        /// The block's length.
        len: usize,
        /// The array's length.
        array_len: usize,
    },
    /// An array was to be split over no ranks.
    #[error("an array cannot be split over 0 ranks")]
    NoRanks,
    /// A rank is not on the grid.
    #[error("rank {rank} is not on a grid of {ranks} ranks")]
    #[non_exhaustive]
    InvalidRank {
        /// The rank.
        rank: usize,
        /// How many ranks the grid has.
        ranks: usize,
    },
    /// A distribution would leave elements without a rank.
    #[error("along dimension {dimension}, {ranks} blocks of {block} do not cover {len} elements")]
    #[non_exhaustive]
    Uncovered {
        /// The dimension.
        dimension: usize,
        /// The ranks along it.
        ranks: usize,
        /// The length of a block.
        block: usize,
        /// The length of the array along it.
        len: usize,
    },
    /// An index list names an element that the array does not have.
    #[error("slot {slot} has the index {index}, but the array has {len} elements")]
    #[non_exhaustive]
    IndexOutside {
        /// The place in the list, counted from 0.
        slot: usize,
        /// The index there.
        index: usize,
        /// The length of the array.
        len: usize,
    },
    /// An index list names an element twice.
    #[error("slots {first} and {second} both have the index {index}")]
    #[non_exhaustive]
    IndexRepeated {
        /// The first place in the list, counted from 0.
        first: usize,
        /// The second place.
        second: usize,
        /// The index at both.
        index: usize,
    },
    /// Ghost cells were asked of a selection that was built from an index list.
    #[error("only a subarray can have ghost cells, and this selection is an index list")]
    NotSubarray,
    /// The byte form of a layout comes from another version of this crate.
    #[error("the layout is encoded in version {found} of the format, which this build cannot read")]
    #[non_exhaustive]
    UnknownVersion {
        /// The version of the bytes.
        found: u8,
    },
    /// The byte form of a layout is damaged.
    #[error("the encoded layout is damaged at byte {offset}: {problem}")]
    #[non_exhaustive]
    Damaged {
        /// Where decoding stopped.
        offset: usize,
        /// What is wrong there.
        problem: &'static str,
    },
    /// A cut lies before the previous one, or outside the array.
    #[error("along dimension {dimension}, the cut at {cut} is not within {lowest}..={len}")]
    #[non_exhaustive]
    InvalidCut {
        /// The dimension.
        dimension: usize,
        /// The cut.
        cut: usize,
        /// The previous cut, or 0.
        lowest: usize,
        /// The length of the array along that dimension.
        len: usize,
    },
    /// A weight is negative, infinite or NaN.
    #[error("along dimension {dimension}, weight {index} is negative or not finite")]
    #[non_exhaustive]
    InvalidWeight {
        /// The dimension.
        dimension: usize,
        /// The place in its list, counted from 0.
        index: usize,
    },
}

/// Converts the result of wide arithmetic back.
pub(crate) fn narrow(wide: impl TryInto<i64>) -> Result<i64> {
    wide.try_into().map_err(|_| Error::Overflow)
}

/// Checks that the argument `what` has as many dimensions as the array.
pub(crate) fn same_dimensions(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Dimensions { what, expected, found }) }
}
