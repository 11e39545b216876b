//! Which bytes of a round are written: the union of the pieces of its shares.
//!
//! Each share is marked in a mask, which costs about as much as copying it. Often, though, all
//! shares repeat at one stride and fit together like tiles. Then one period stands for all others.

use std::ops::Range;
use std::sync::{Arc, Weak};

use memchr::{memchr, memrchr};
use rankwire_layout::{Kind, Node};

use super::buffer::Buffer;
use crate::plan::{Part, Round};

#[derive(Debug, Default)]
pub(super) struct Coverage {
    span: Range<u64>,
    /// `0xFF` for each byte of the span that is marked, and all zero between rounds.
    mask: Buffer,
    /// Whether the round has no holes unless its shares overlap, and all of them so far repeat.
    may_tile: bool,
    /// Those shares, which are not marked yet.
    unmarked: Vec<(Part, Tile)>,
    /// The last tiles that were seen to leave no hole.
    seamless: Vec<Tile>,
}

/// What a share repeats, as if it went on for ever in both directions.
#[derive(Clone, Debug)]
struct Tile {
    /// A weak pointer keeps an address from being reused, without keeping the lists behind it.
    node: Weak<Node>,
    stride: u64,
    /// The offset of its first byte, less a multiple of the stride.
    phase: u64,
}

impl Tile {
    fn of(part: &Part) -> Option<Self> {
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
    pub(super) fn begin(&mut self, round: &Round) {
        self.span = round.span.clone();
        self.may_tile = round.bytes == round.span.end - round.span.start;
    }

    pub(super) fn add(&mut self, part: &Part) {
        let stride = self.unmarked.first().map(|(_, tile)| tile.stride);
        match Tile::of(part).filter(|tile| stride.is_none_or(|stride| stride == tile.stride)) {
            Some(tile) if self.may_tile => self.unmarked.push((part.clone(), tile)),
            _ => {
                self.may_tile = false;
                self.mask.frame(&self.span).mark(part);
            }
        }
    }

    /// Ends the round. `inspect` gets the mask of its span, or `None` if that is known to be full.
    pub(super) fn finish<R>(&mut self, inspect: impl FnOnce(Option<&[u8]>) -> R) -> R {
        if self.may_tile && self.tiles_fill_span() {
            self.unmarked.clear();
            return inspect(None);
        }
        self.unmarked.drain(..).for_each(|(part, _)| self.mask.frame(&self.span).mark(&part));
        let mask = self.mask.frame(&self.span).bytes;
        let result = inspect(Some(mask));
        mask.fill(0);
        result
    }

    /// Between the last share's start and the first one's end, the union repeats as the tiles do.
    fn tiles_fill_span(&mut self) -> bool {
        let spans = self.unmarked.iter().map(|(part, _)| part.span());
        let common = spans.fold(self.span.clone(), |a, b| a.start.max(b.start)..a.end.min(b.end));
        let tiles: Vec<Tile> = self.unmarked.iter().map(|(_, tile)| tile.clone()).collect();
        let period = common.start..common.start + tiles[0].stride;
        if tiles != self.seamless {
            if period.end > common.end || !self.fills(period) {
                return false;
            }
            self.seamless = tiles;
        }
        self.fills(self.span.start..common.start) && self.fills(common.end..self.span.end)
    }

    /// Whether the shares leave no hole in `range`. The mask is clear before and after.
    fn fills(&mut self, range: Range<u64>) -> bool {
        for (part, _) in &self.unmarked {
            let [from, to] = [range.start, range.end].map(|offset| part.bytes_before(offset));
            self.mask.frame(&self.span).mark(&part.slice(from, to - from));
        }
        let mask = self.mask.within(&self.span, &range);
        let full = memchr(0, mask).is_none();
        mask.fill(0);
        full
    }
}

/// The first marked bytes from `from` on that no hole wider than `gap` divides, and whether they
/// have any hole. It jumps a whole gap at a time, so narrow holes are not visited one by one.
pub(super) fn next_stretch(mask: &[u8], from: usize, gap: usize) -> Option<(Range<usize>, bool)> {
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
    fn stretches_end_only_at_holes_wider_than_the_gap() {
        let mask: Vec<u8> =
            "..##.#...###..#.".bytes().map(|c| 0xFF * u8::from(c == b'#')).collect();
        let stretches = |gap: usize| -> Vec<(Range<usize>, bool)> {
            let after = |(last, _): &(Range<usize>, bool)| next_stretch(&mask, last.end, gap);
            std::iter::successors(next_stretch(&mask, 0, gap), after).collect()
        };
        assert_eq!(stretches(0), [(2..4, false), (5..6, false), (9..12, false), (14..15, false)]);
        assert_eq!(stretches(1), [(2..6, true), (9..12, false), (14..15, false)]);
        assert_eq!(stretches(2), [(2..6, true), (9..15, true)]);
        assert_eq!(stretches(usize::MAX), [(2..15, true)]);
    }
}
