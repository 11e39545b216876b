//! Which bytes of a round are written: the union of the pieces of its shares.
//!
//! Each share is marked in a mask, which costs about as much as copying it. Often, though, all
//! shares repeat a pattern at the same stride. If one period of those *tiles* has no hole, no other
//! has, so only that period and the two ends of the span need to be marked.

use std::ops::Range;
use std::sync::{Arc, Weak};

use memchr::{memchr, memrchr};
use rankwire_layout::{Kind, Node};

use super::span_buffer::SpanBuffer;
use crate::plan::{FilePart, RoundSummary};

#[derive(Debug, Default)]
pub(super) struct Coverage {
    span: Range<u64>,
    /// `0xFF` for each byte of the span that is marked, and all zero between rounds.
    mask: SpanBuffer,
    /// Whether the shares' bytes add up to the span, and all so far repeat at the same stride.
    may_tile: bool,
    /// The repeating shares, whose marking is put off while `may_tile` holds.
    unmarked: Vec<(FilePart, Tile)>,
    /// The last set of tiles whose period had no hole, so that later rounds skip that check.
    known_full: Vec<Tile>,
}

/// The pattern that a share repeats, and where the repeats lie, whatever their number.
#[derive(Clone, Debug)]
struct Tile {
    /// Compared by address. A weak pointer reserves the address, but not the node's offset lists.
    node: Weak<Node>,
    stride: u64,
    /// The file offset of its first byte, modulo the stride.
    phase: u64,
}

impl Tile {
    fn of(part: &FilePart) -> Option<Self> {
        let (origin, root) = part.layout().root();
        let Kind::Repeat { stride, child, .. } = root.kind() else { return None };
        let (node, stride) = (Arc::downgrade(child), *stride as u64);
        Some(Self { node, stride, phase: (part.base() + origin as u64) % stride })
    }
}

impl PartialEq for Tile {
    fn eq(&self, other: &Self) -> bool {
        self.node.ptr_eq(&other.node) && (self.stride, self.phase) == (other.stride, other.phase)
    }
}

impl Coverage {
    pub(super) fn begin(&mut self, round: &RoundSummary) {
        self.span = round.span.clone();
        self.may_tile = round.bytes == round.span.end - round.span.start;
    }

    pub(super) fn add(&mut self, part: &FilePart) {
        let stride = self.unmarked.first().map(|(_, tile)| tile.stride);
        match Tile::of(part).filter(|tile| stride.is_none_or(|stride| stride == tile.stride)) {
            Some(tile) if self.may_tile => self.unmarked.push((part.clone(), tile)),
            _ => {
                self.may_tile = false;
                self.mask.image(&self.span).mark(part);
            }
        }
    }

    /// Ends the round. `inspect` gets the mask of its span, or `None` if that is known to be full.
    pub(super) fn finish<R>(&mut self, inspect: impl FnOnce(Option<&[u8]>) -> R) -> R {
        if self.may_tile && self.tiles_fill_span() {
            self.unmarked.clear();
            return inspect(None);
        }
        self.unmarked.drain(..).for_each(|(part, _)| self.mask.image(&self.span).mark(&part));
        let mask = self.mask.image(&self.span).bytes;
        let result = inspect(Some(mask));
        mask.fill(0);
        result
    }

    /// Whether the unmarked shares leave no hole in the span. Where all their spans overlap, the
    /// union is periodic, so one period is checked. The rest is checked byte by byte.
    fn tiles_fill_span(&mut self) -> bool {
        let spans = self.unmarked.iter().map(|(part, _)| part.span());
        let common = spans.fold(self.span.clone(), |a, b| a.start.max(b.start)..a.end.min(b.end));
        let tiles: Vec<Tile> = self.unmarked.iter().map(|(_, tile)| tile.clone()).collect();
        let period = common.start..common.start + tiles[0].stride;
        if tiles != self.known_full {
            if period.end > common.end || !self.fills(period) {
                return false;
            }
            self.known_full = tiles;
        }
        self.fills(self.span.start..common.start) && self.fills(common.end..self.span.end)
    }

    /// Whether the shares leave no hole in `range`. The mask is clear before and after.
    fn fills(&mut self, range: Range<u64>) -> bool {
        for (part, _) in &self.unmarked {
            let [from, to] = [range.start, range.end].map(|offset| part.bytes_before(offset));
            self.mask.image(&self.span).mark(&part.slice(from, to - from));
        }
        let mask = self.mask.within(&self.span, &range);
        let full = memchr(0, mask).is_none();
        mask.fill(0);
        full
    }
}

/// The next range to write in one call, and whether it has holes. It runs from the first marked
/// byte at or after `from` to the next hole wider than `gap`. The search jumps `gap` bytes at a
/// time, so narrow holes are not visited one by one.
pub(super) fn next_sieve_range(
    mask: &[u8],
    from: usize,
    gap: usize,
) -> Option<(Range<usize>, bool)> {
    let hole_from = |at: usize| memchr(0, &mask[at..]).map_or(mask.len(), |found| at + found);
    let start = from + memchr(0xFF, &mask[from..])?;
    let first_hole = hole_from(start);
    let mut end = first_hole;
    while let Some(last) =
        memrchr(0xFF, &mask[end..end.saturating_add(gap).saturating_add(1).min(mask.len())])
    {
        end = hole_from(end + last);
    }
    Some((start..end, end > first_hole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sieve_ranges_end_only_at_holes_wider_than_the_gap() {
        let mask: Vec<u8> =
            "..##.#...###..#.".bytes().map(|c| 0xFF * u8::from(c == b'#')).collect();
        let sieve_ranges = |gap: usize| -> Vec<(Range<usize>, bool)> {
            let after = |(last, _): &(Range<usize>, bool)| next_sieve_range(&mask, last.end, gap);
            std::iter::successors(next_sieve_range(&mask, 0, gap), after).collect()
        };
        assert_eq!(
            sieve_ranges(0),
            [(2..4, false), (5..6, false), (9..12, false), (14..15, false)]
        );
        assert_eq!(sieve_ranges(1), [(2..6, true), (9..12, false), (14..15, false)]);
        assert_eq!(sieve_ranges(2), [(2..6, true), (9..15, true)]);
        assert_eq!(sieve_ranges(usize::MAX), [(2..15, true)]);
    }
}
