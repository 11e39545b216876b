//! Finding positions, offsets and gaps in a tree without walking its pieces.

use std::ops::Range;

use super::{Kind, Node};

/// Pieces are counted in advance up to one part in this many.
const MARK: u64 = 64;

impl Node {
    /// The index of the piece that holds the byte at `position`.
    pub(crate) fn piece_index(&self, position: u64) -> u64 {
        let index = self.locate(position);
        let part = self.part(index);
        let within = part.inner.map_or(0, |inner| inner.piece_index(position - part.start));
        within
            + match &self.kind {
                Kind::Run | Kind::Runs { .. } => index,
                Kind::Repeat { .. } => index * self.pieces_until_next(0),
                Kind::List { .. } | Kind::Sequence { .. } => {
                    let between =
                        |parts: Range<u64>| parts.map(|at| self.pieces_until_next(at)).sum::<u64>();
                    let marks = self.marks.get_or_init(|| {
                        let mut marks = vec![0];
                        for end in (MARK..self.parts()).step_by(MARK as usize) {
                            marks.push(marks[marks.len() - 1] + between(end - MARK..end));
                        }
                        marks.into()
                    });
                    marks[(index / MARK) as usize] + between(index - index % MARK..index)
                }
            }
    }

    /// The pieces that end between the start of a part and the start of the next.
    #[inline]
    fn pieces_until_next(&self, index: u64) -> u64 {
        self.part(index).summary().pieces - u64::from(self.gap_after(index) == 0)
    }

    /// The distance from the end of a part's last piece to the start of the next part.
    #[inline]
    fn gap_after(&self, index: u64) -> i64 {
        let part = self.part(index);
        self.part(index + 1).offset - (part.offset + part.summary().end)
    }

    /// The first position from `from` on whose byte is at `offset` or above.
    pub(crate) fn first_reaching(&self, from: u64, offset: i64) -> Option<u64> {
        if offset >= self.summary.high {
            return None;
        }
        // Now it is within the node, so that differences with it cannot overflow.
        let offset = offset.max(self.summary.low);
        let search = |index: u64| {
            let part = self.part(index);
            let (from, offset) = (from.saturating_sub(part.start), offset - part.offset);
            let found = match part.inner {
                Some(inner) => inner.first_reaching(from, offset),
                None => Some(from.max(offset.max(0) as u64)).filter(|&at| at < part.size),
            };
            found.map(|position| part.start + position)
        };
        let current = self.locate(from);
        let mut later = current + 1..self.parts();
        search(current).or_else(|| {
            let reaches = |index: u64| {
                let part = self.part(index);
                part.offset + part.summary().high > offset
            };
            let index = match self.kind {
                Kind::Repeat { stride: ..=0, .. } => later.next(),
                Kind::Repeat { .. } => bisect(later, reaches),
                _ if self.summary.ascending => bisect(later, reaches),
                _ => later.find(|&index| reaches(index)),
            };
            index.and_then(search)
        })
    }

    /// The first position inside `range` where a piece starts more than `width` bytes after the
    /// end of the one before.
    pub(crate) fn first_gap(&self, range: Range<u64>, width: u64) -> Option<u64> {
        if self.summary.widest_gap <= width {
            return None;
        }
        let width = width as i64;
        let parts = self.covering(&range);
        if let Kind::List { offsets, child } = &self.kind
            && child.summary.widest_gap <= width as u64
        {
            let offsets = &offsets[parts.start as usize..parts.end as usize];
            let end = child.summary.end;
            let at = offsets.windows(2).position(|pair| pair[1] - (pair[0] + end) > width)?;
            return Some((parts.start + at as u64 + 1) * child.size());
        }
        // The parts of a repeat are alike, so that this ends at the second at the latest.
        parts.clone().find_map(|index| {
            let part = self.part(index);
            let inside =
                part.inner.and_then(|inner| inner.first_gap(part.share(&range), width as u64));
            let after =
                || (index + 1 < parts.end && self.gap_after(index) > width).then_some(part.size);
            inside.or_else(after).map(|position| part.start + position)
        })
    }

    /// The first position in `range` from which `len` bytes of the range are consecutive.
    pub(crate) fn first_run(&self, range: Range<u64>, len: u64) -> Option<u64> {
        if self.summary.longest < len {
            return None;
        }
        let mut parts = self.covering(&range);
        if let Kind::Repeat { .. } = self.kind {
            // A piece lies in two repeats at most, so all kinds show within three.
            parts.end = parts.end.min(parts.start + 3);
        }
        // Where the piece starts that the part before ends in, if it goes on in this one.
        let mut open = None;
        for index in parts.clone() {
            let part = self.part(index);
            let (summary, share) = (part.summary(), part.share(&range));
            let start = open.unwrap_or(part.start + share.start);
            if part.start + summary.first_size.min(share.end) >= start + len {
                return Some(start);
            } else if let Some(found) = part.inner.and_then(|inner| inner.first_run(share, len)) {
                return Some(part.start + found);
            }
            let last = part.start + part.size - summary.last_size();
            open = (index + 1 < parts.end && self.gap_after(index) == 0)
                .then(|| if summary.pieces == 1 { start } else { last.max(start) });
        }
        None
    }

    /// The offsets that `range` of the stream reaches. It is not empty.
    pub(crate) fn span(&self, range: Range<u64>) -> Range<i64> {
        if range == (0..self.size()) {
            return self.true_bounds();
        } else if self.summary.ascending {
            return self.descend(range.start).offset..self.descend(range.end - 1).offset + 1;
        }
        let Range { start, end } = self.covering(&range);
        // The extremes of a repeat are in its outer parts, or in the outer ones of the whole parts.
        let skipped = match self.kind {
            Kind::Repeat { .. } if end - start > 4 => start + 2..end - 2,
            _ => end..end,
        };
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for part in (start..skipped.start).chain(skipped.end..end).map(|index| self.part(index)) {
            let share = part.share(&range);
            let run = share.start as i64..share.end as i64;
            let span = part.inner.map_or(run, |inner| inner.span(share));
            (low, high) = (low.min(part.offset + span.start), high.max(part.offset + span.end));
        }
        low..high
    }
}

/// The first of `indices` that passes a `test` which all later ones pass too.
fn bisect(indices: Range<u64>, test: impl Fn(u64) -> bool) -> Option<u64> {
    let Range { mut start, mut end } = indices;
    while start < end {
        let middle = start + (end - start) / 2;
        if test(middle) { end = middle } else { start = middle + 1 }
    }
    (start < indices.end).then_some(start)
}
