//! One side of a request: a layout's packed stream from some position on.

use std::ops::Range;

use rankwire_layout::{Cursor, Kind, Layout};

/// Positions count from the start of the request, and callers keep them within it.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub(crate) layout: Layout,
    /// The bytes of the layout's stream that come before the request.
    pub(crate) skip: u64,
}

impl Stream {
    pub(crate) fn cursor(&self, position: u64) -> Cursor<'_> {
        let mut cursor = self.layout.cursor();
        cursor.seek(self.skip + position).expect("a request lies within its layouts");
        cursor
    }

    /// The displacement of the first byte of `range`, and how many of its bytes are consecutive.
    pub(crate) fn piece(&self, range: Range<u64>) -> (i64, u64) {
        let piece = self.cursor(range.start).next_piece(range.end - range.start);
        piece.map_or((0, 0), |piece| (piece.displacement(), piece.size()))
    }

    /// The bytes after which its pieces repeat, or else all of the layout's.
    pub(crate) fn period(&self) -> u64 {
        match self.layout.root().1.kind() {
            Kind::Repeat { child, .. } => child.size(),
            _ => self.layout.size(),
        }
    }

    pub(crate) fn pieces_in(&self, range: Range<u64>) -> u64 {
        self.layout.pieces_in(self.in_layout(range))
    }

    /// From the lowest displacement of `range` to one past the highest.
    pub(crate) fn span(&self, range: Range<u64>) -> Range<i64> {
        self.layout.span(self.in_layout(range))
    }

    /// The first position inside `range` that follows a gap of more than `width` bytes.
    pub(crate) fn after_gap(&self, range: Range<u64>, width: u64) -> Option<u64> {
        self.layout.next_gap(self.in_layout(range), width).map(|position| position - self.skip)
    }

    /// The start of the first `len` consecutive bytes within `range`.
    pub(crate) fn first_large(&self, range: Range<u64>, len: u64) -> Option<u64> {
        self.layout.next_long_piece(self.in_layout(range), len).map(|position| position - self.skip)
    }

    fn in_layout(&self, range: Range<u64>) -> Range<u64> {
        self.skip + range.start..self.skip + range.end
    }
}
