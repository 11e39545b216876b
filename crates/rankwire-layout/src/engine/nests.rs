//! Copying between two nests of loops with the same counts, such as two faces of a grid.

use super::kernels::{Grid, Level};
use super::places::{Places, Strided};
use crate::tree::{Kind, Node};

/// A row of at most so many runs is copied to or from a single run a column at a time.
const FEW_RUNS: u64 = 4;
/// That is for rows of so many bytes in all, which stay in the cache from one column to the next.
const CACHED: u64 = 256 << 10;

/// A node, and the address of its first byte.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub(super) node: &'a Node,
    pub(super) first: *mut u8,
}

impl<'a> Placed<'a> {
    /// The count, the places and the first item of a repeat.
    #[inline]
    fn repeat(self) -> Option<(usize, Strided, Placed<'a>)> {
        let Kind::Repeat { count, stride, child } = &self.node.kind else { return None };
        Some((*count as usize, Strided::new(self.first, *stride), Self { node: child, ..self }))
    }
}

/// Copies the largest nests of at most `len` bytes that `from` and `to` begin with, if they are alike.
/// Returns their size.
///
/// # Safety
///
/// The first `len` bytes of both are as [`copy`](super::copy) needs them.
#[inline]
pub(super) unsafe fn copy_nests<'a>(
    mut from: Placed<'a>,
    mut to: Placed<'a>,
    len: usize,
    level: Level,
) -> Option<usize> {
    while from.node.size() != to.node.size()
        || from.node.size() > len as u64
        || !are_alike(from, to)
    {
        // A node's first part is at its own address.
        let larger = if from.node.size() > to.node.size() { &mut from } else { &mut to };
        larger.node = larger.node.part(0).inner?;
    }
    // A short one may be the first of many, which are better copied together.
    if from.node.summary.pieces.max(to.node.summary.pieces) <= 2 * FEW_RUNS {
        return None;
    }
    // SAFETY: the caller's promise.
    unsafe { copy_alike(from, to, level) };
    Some(from.node.size() as usize)
}

/// Whether two nodes of one size are repeats with the same counts, down to rows that are alike.
fn are_alike(from: Placed<'_>, to: Placed<'_>) -> bool {
    let Some(((count, _, source), (to_count, _, target))) = from.repeat().zip(to.repeat()) else {
        return false;
    };
    let is_row = |node: &Node| node.depth <= 1 && node.parts() <= FEW_RUNS;
    // Going by columns reorders the writes, so they must not overlap.
    let by_columns = || {
        to.node.summary.ascending
            && to.node.size() <= CACHED
            && (source.node.is_run() && is_row(target.node)
                || is_row(source.node) && target.node.is_run())
    };
    count == to_count
        && (by_columns()
            || are_alike(source, target)
            || source.node.is_run() && target.node.is_run())
}

/// # Safety
///
/// The nodes [are alike](are_alike), and all their bytes are as [`copy`](super::copy) needs them.
unsafe fn copy_alike(from: Placed<'_>, to: Placed<'_>, level: Level) {
    let Some(((rows, from, source), (_, to, target))) = from.repeat().zip(to.repeat()) else {
        return;
    };
    // SAFETY: each arm copies every item of the source to the same one of the target.
    unsafe {
        match source.repeat().zip(target.repeat()) {
            Some(((count, from_row, piece), (_, to_row, to_piece)))
                if piece.node.is_run() && to_piece.node.is_run() =>
            {
                let (size, pitch) = (piece.node.size() as usize, (from.stride, to.stride));
                Grid { from: from_row, to: to_row, size, count, rows, pitch }.copy(level);
            }
            Some(_) => (0..rows).for_each(|row| {
                let (first, to_first) = (from.at(row), to.at(row));
                copy_alike(Placed { first, ..source }, Placed { first: to_first, ..target }, level);
            }),
            None => {
                let cut = if source.node.is_run() { target.node } else { source.node };
                for part in (0..cut.parts()).map(|index| cut.part(index)) {
                    let offset = |side: Placed<'_>| match side.node.is_run() {
                        true => part.start as isize,
                        false => part.offset as isize,
                    };
                    let (from, to) = (from.shift(offset(source)), to.shift(offset(target)));
                    Grid::row(from, to, part.size as usize, rows).copy(level);
                }
            }
        }
    }
}
