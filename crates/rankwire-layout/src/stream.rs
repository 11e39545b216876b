//! Hooks for planning I/O: questions about a range of the packed stream.
//!
//! None of them walks the pieces of a regular layout. Ranges are cut off at the end of the stream.

use std::ops::Range;

use crate::Layout;
use crate::error::Result;

#[doc(hidden)]
impl Layout {
    /// Whether no piece starts before the start of the one before. Pieces may overlap.
    pub fn is_forward(&self) -> bool {
        self.summary().is_forward()
    }

    /// Whether every piece starts after the end of the one before.
    pub fn is_ascending(&self) -> bool {
        self.summary().ascending
    }

    /// The most that a piece starts after the end of the one before.
    pub fn widest_gap(&self) -> u64 {
        self.summary().widest_gap
    }

    /// The size of the longest piece.
    pub fn longest_piece(&self) -> u64 {
        self.summary().longest
    }

    /// The displacement of the byte at `position`, if the stream has one there.
    pub fn displacement_at(&self, position: u64) -> Option<i64> {
        (position < self.size()).then(|| self.tree.origin + self.tree.node.descend(position).offset)
    }

    /// The first position from `from` on whose byte is at `displacement` or above, or else the
    /// size. For an ascending layout and a `from` of 0, that is the bytes before `displacement`.
    ///
    /// A list is bisected if it ascends, and else scanned.
    pub fn position_reaching(&self, from: u64, displacement: i64) -> u64 {
        let offset = displacement.saturating_sub(self.tree.origin);
        let found = (from < self.size()).then(|| self.tree.node.first_reaching(from, offset));
        found.flatten().unwrap_or(self.size())
    }

    /// The first position inside `range`, after its start, where a piece starts more than `width`
    /// bytes after the end of the one before. A list that has such a gap anywhere is scanned.
    pub fn next_gap(&self, range: Range<u64>, width: u64) -> Option<u64> {
        self.tree.node.first_gap(self.within(range)?, width)
    }

    /// The start of the first piece of at least `len` bytes, where pieces are cut off at both ends
    /// of `range`. A list that has such a piece anywhere is scanned.
    pub fn next_long_piece(&self, range: Range<u64>, len: u64) -> Option<u64> {
        self.tree.node.first_run(self.within(range)?, len.max(1))
    }

    /// The number of pieces that have bytes in `range`.
    pub fn pieces_in(&self, range: Range<u64>) -> u64 {
        let node = &self.tree.node;
        self.within(range)
            .map_or(0, |range| node.piece_index(range.end - 1) - node.piece_index(range.start) + 1)
    }

    /// From the lowest displacement in `range` to one past the highest, or `0..0`. A list that
    /// does not ascend is scanned.
    pub fn span(&self, range: Range<u64>) -> Range<i64> {
        self.within(range).map_or(0..0, |range| {
            let span = self.tree.node.span(range);
            self.tree.origin + span.start..self.tree.origin + span.end
        })
    }

    /// The bytes in `range` at their displacements, as a layout whose bounds are its true bounds.
    /// It holds nothing of the parts of lists that are outside the range.
    pub fn clip(&self, range: Range<u64>) -> Result<Self> {
        let Some(range) = self.within(range) else { return Ok(Self::bytes(0)) };
        let tree = self.tree.node.clip(range)?.shifted(self.tree.origin)?;
        let Range { start, end } = tree.node.true_bounds();
        let bounds = (tree.origin + start).into()..(tree.origin + end).into();
        Self::new(tree, bounds)
    }

    fn within(&self, range: Range<u64>) -> Option<Range<u64>> {
        Some(range.start..range.end.min(self.size())).filter(|range| !range.is_empty())
    }
}
