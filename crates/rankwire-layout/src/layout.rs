//! The layout type and its queries.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use crate::error::{MAX_DEPTH, Result, narrow};
use crate::shape::Shape;
use crate::tree::{Node, Summary, Tree};

/// An ordered choice of bytes in a buffer or a file, like an MPI datatype.
///
/// Each byte has a *displacement* from the start of the buffer, and a *position* in the *packed
/// stream*, which is the chosen bytes in their order. A *piece* is a longest run of the stream
/// whose displacements are consecutive.
///
/// Start from [`Layout::of`] or [`Layout::bytes`], and nest with the other constructors. A layout
/// is immutable and cheap to clone, and a regular one takes constant memory.
///
/// # Bounds
///
/// The [extent](Self::extent) is the distance at which a layout repeats. The bounds run from the
/// lowest to the highest bound of the blocks that hold any bytes, and are 0 without such a block.
/// Nothing is padded for alignment. [`resized`](Self::resized), [`subarray`](Self::subarray) and
/// [`distributed`](Self::distributed) set their own bounds. Bounds never move data.
///
/// # Errors
///
/// Every constructor fails with [`Error::Overflow`](crate::Error::Overflow) if a size, a
/// displacement or an extent does not fit in an `i64`, and with
/// [`Error::TooDeep`](crate::Error::TooDeep) past [`Layout::MAX_DEPTH`].
#[derive(Clone)]
#[must_use = "a constructor returns a new layout, and changes none"]
pub struct Layout {
    pub(crate) tree: Tree,
    lower_bound: i64,
    extent: i64,
    /// A padded element whose padding this layout is known to avoid.
    pub(crate) avoids: Arc<OnceLock<&'static Shape>>,
}

impl Layout {
    /// The most levels that a layout can have: 128. Levels that merge, such as a contiguous layout
    /// of contiguous ones, count once.
    pub const MAX_DEPTH: usize = MAX_DEPTH;

    pub(crate) fn new(tree: Tree, bounds: Range<i128>) -> Result<Self> {
        narrow(bounds.end)?;
        let (lower_bound, extent) = (narrow(bounds.start)?, narrow(bounds.end - bounds.start)?);
        Ok(Self { tree, lower_bound, extent, avoids: Arc::default() })
    }

    /// The number of bytes that it covers, which is the length of its packed stream.
    #[inline]
    pub fn size(&self) -> u64 {
        self.summary().size
    }

    /// Whether it covers no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    /// Where its extent starts.
    #[inline]
    pub fn lower_bound(&self) -> i64 {
        self.lower_bound
    }

    /// Where its extent ends.
    #[inline]
    pub fn upper_bound(&self) -> i64 {
        self.lower_bound + self.extent
    }

    /// The distance in bytes at which it repeats. It is never negative.
    #[inline]
    pub fn extent(&self) -> i64 {
        self.extent
    }

    /// The lowest displacement that it covers, or 0 if it is empty.
    #[inline]
    pub fn true_lower_bound(&self) -> i64 {
        self.tree.origin + self.summary().low
    }

    /// One past the highest displacement that it covers, or 0 if it is empty.
    #[inline]
    pub fn true_upper_bound(&self) -> i64 {
        self.tree.origin + self.summary().high
    }

    /// The distance between its true bounds.
    #[inline]
    pub fn true_extent(&self) -> i64 {
        self.summary().width() as i64
    }

    /// Whether it has at most one piece. Its repeats have gaps unless its size is its extent.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.piece_count() <= 1
    }

    /// The number of its pieces.
    #[inline]
    pub fn piece_count(&self) -> u64 {
        self.summary().pieces
    }

    /// The displacement of the first byte of the stream, and the tree that starts there.
    #[doc(hidden)]
    pub fn root(&self) -> (i64, &Arc<Node>) {
        (self.tree.origin, &self.tree.node)
    }

    /// A key for caches: its address is that of this layout's clones alone, and it dies with them.
    #[doc(hidden)]
    pub fn identity(&self) -> Weak<dyn Any> {
        Arc::downgrade(&self.avoids) as Weak<OnceLock<_>>
    }

    #[inline]
    pub(crate) fn summary(&self) -> &Summary {
        &self.tree.node.summary
    }
}
