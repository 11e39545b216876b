//! An aggregator's copy of the file for one round, and its system calls.
//!
//! A write marks the bytes of every share in a mask, so its holes are those of the union of all
//! pieces. They are filled from the file only after the last share has arrived, so that no lock is
//! held while ranks communicate.

use std::fmt;
use std::ops::Range;

use memchr::{memchr, memrchr};
use rankwire_sieve::hooks::{Access, Direction};
use rankwire_sieve::{Error, Lock, SievedFile, Stats};

use super::memory::Frame;
use crate::plan::{Part, Round};

/// The kernel copies fastest between addresses that are aligned alike.
const ALIGNMENT: usize = 64;

/// Grows to the largest round seen.
#[derive(Default)]
struct Buffer(Vec<u8>);

impl Buffer {
    /// Bytes that stand for `span` of the file. They are the same ones until the span changes, and
    /// zero if the buffer has had to grow.
    fn frame(&mut self, span: &Range<u64>) -> Frame<'_> {
        let len = (span.end - span.start) as usize;
        if self.0.len() < len + ALIGNMENT {
            self.0 = Vec::new();
            self.0 = vec![0; len + 2 * ALIGNMENT];
        }
        let skip = (span.start as usize).wrapping_sub(self.0.as_ptr().addr()) % ALIGNMENT;
        Frame { offset: span.start, bytes: &mut self.0[skip..skip + len] }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

#[derive(Debug, Default)]
pub(super) struct WindowBuffers {
    data: Buffer,
    /// `0xFF` for each byte of `data` that is to be written, and all zero between rounds.
    mask: Buffer,
    /// What the file held, for the holes of a write.
    old: Buffer,
}

pub(super) struct Window<'a> {
    access: Access<'a>,
    direction: Direction,
    /// The widest hole to pass over, unless none may be touched.
    gap: Option<u64>,
    buffers: &'a mut WindowBuffers,
    span: Range<u64>,
    /// Whether a read has loaded the whole span.
    loaded: bool,
    /// Where a read has found the file to end, if within the span.
    end_of_file: u64,
    /// The first error. The file is left alone after it.
    outcome: Result<(), Error>,
}

impl<'a> Window<'a> {
    pub(super) fn new(
        file: &'a mut SievedFile,
        direction: Direction,
        buffers: &'a mut WindowBuffers,
    ) -> Self {
        let (gap, access) = (file.gap(direction), file.access());
        let (span, outcome) = (0..0, Ok(()));
        Self { access, direction, gap, buffers, span, loaded: false, end_of_file: 0, outcome }
    }

    pub(super) fn finish(self) -> Result<Stats, Error> {
        self.outcome.and_then(|()| self.access.finish())
    }

    /// Moves to a round. A read loads all of it, unless a call for each piece would be cheaper.
    pub(super) fn begin(&mut self, round: &Round) {
        (self.span, self.end_of_file) = (round.span.clone(), round.span.end);
        let holes = (round.span.end - round.span.start).saturating_sub(round.bytes);
        let worth_reading = self.gap.unwrap_or(0).saturating_mul(round.pieces - 1);
        self.loaded = self.direction == Direction::Read && holes <= worth_reading;
        if self.loaded {
            self.load(round.span.clone());
        }
    }

    /// As much of `part` as the file has, and a frame that holds it.
    pub(super) fn fetch(&mut self, part: &Part) -> (Part, Frame<'_>) {
        if !self.loaded {
            part.stretches(self.gap.unwrap_or(0)).for_each(|stretch| self.load(stretch));
        }
        (part.slice(0, part.bytes_before(self.end_of_file)), self.buffers.data.frame(&self.span))
    }

    fn load(&mut self, range: Range<u64>) {
        let Frame { offset, bytes } = self.buffers.data.frame(&self.span);
        let bytes = &mut bytes[(range.start - offset) as usize..(range.end - offset) as usize];
        let mut got = 0;
        if self.outcome.is_ok() && range.start < self.end_of_file {
            self.outcome = self.access.read(range.start, bytes).map(|count| got = count);
        }
        if got < bytes.len() {
            self.end_of_file = self.end_of_file.min(range.start + got as u64);
        }
    }

    /// Notes that `part` is to be written, and returns the frame to put it in.
    pub(super) fn claim(&mut self, part: &Part) -> Frame<'_> {
        self.buffers.mask.frame(&self.span).mark(part);
        self.buffers.data.frame(&self.span)
    }

    /// Writes what has been claimed.
    pub(super) fn store(&mut self) {
        if self.outcome.is_ok() {
            let written = self.write_stretches();
            self.outcome = written.and(self.access.unlock());
        }
        self.buffers.mask.frame(&self.span).bytes.fill(0);
    }

    fn write_stretches(&mut self) -> Result<(), Error> {
        // Even without holes: a neighbour that sieves could write the old bytes back over these.
        let locked = self.access.lock(self.span.clone(), Lock::Exclusive)?;
        let gap = self.gap.filter(|_| locked).unwrap_or(0).try_into().unwrap_or(usize::MAX);
        let WindowBuffers { data, mask, old } = &mut *self.buffers;
        let (data, mask) = (data.frame(&self.span).bytes, mask.frame(&self.span).bytes);
        let mut from = 0;
        while let Some((stretch, has_holes)) = next_stretch(mask, from, gap) {
            let offset = self.span.start + stretch.start as u64;
            let data = &mut data[stretch.clone()];
            if has_holes {
                let old = &mut old.frame(&self.span).bytes[stretch.clone()];
                let got = self.access.read(offset, old)?;
                old[got..].fill(0);
                for ((new, &old), &mask) in data.iter_mut().zip(&*old).zip(&mask[stretch.clone()]) {
                    *new = (*new & mask) | (old & !mask);
                }
            }
            self.access.write(offset, data)?;
            from = stretch.end;
        }
        Ok(())
    }
}

/// The first marked bytes from `from` on that no hole wider than `gap` divides, and whether they
/// have any hole. It jumps a whole gap at a time, so narrow holes are not visited one by one.
fn next_stretch(mask: &[u8], from: usize, gap: usize) -> Option<(Range<usize>, bool)> {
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
