//! The collective buffer: an aggregator's copy of one window of the file, and its system calls.
//!
//! The holes of a write are filled from the file only after its last share has arrived, so that no
//! lock is held while ranks communicate.

use std::ops::Range;

use rankwire_sieve::hooks::{Access, Direction};
use rankwire_sieve::{Error, Lock, SievedFile, Stats};

use super::coverage::{Coverage, next_sieve_range};
use super::memory::FileImage;
use super::span_buffer::SpanBuffer;
use crate::plan::{FilePart, RoundSummary};

#[derive(Debug, Default)]
pub(super) struct RoundBuffers {
    data: SpanBuffer,
    /// The old contents of the file, for the read-modify-write of a round with holes.
    old: SpanBuffer,
    coverage: Coverage,
}

pub(super) struct CollectiveBuffer<'a> {
    access: Access<'a>,
    direction: Direction,
    /// The widest hole that data sieving may cover, or `None` if sieving is off.
    gap: Option<u64>,
    buffers: &'a mut RoundBuffers,
    span: Range<u64>,
    /// Whether a read has loaded the whole span.
    loaded: bool,
    /// Where a read has found the file to end, if within the span.
    end_of_file: u64,
    /// The first error. The file is left alone after it.
    outcome: Result<(), Error>,
}

impl<'a> CollectiveBuffer<'a> {
    pub(super) fn new(
        file: &'a mut SievedFile,
        direction: Direction,
        buffers: &'a mut RoundBuffers,
    ) -> Self {
        let (gap, access) = (file.gap(direction), file.access());
        let (span, outcome) = (0..0, Ok(()));
        Self { access, direction, gap, buffers, span, loaded: false, end_of_file: 0, outcome }
    }

    pub(super) fn finish(self) -> Result<Stats, Error> {
        self.outcome.and_then(|()| self.access.finish())
    }

    /// Starts a round. A read loads its whole span, unless the average hole is wider than `gap`.
    pub(super) fn begin(&mut self, round: &RoundSummary) {
        (self.span, self.end_of_file) = (round.span.clone(), round.span.end);
        if self.direction == Direction::Write {
            return self.buffers.coverage.begin(round);
        }
        let holes = (round.span.end - round.span.start).saturating_sub(round.bytes);
        self.loaded = holes <= self.gap.unwrap_or(0).saturating_mul(round.pieces - 1);
        if self.loaded {
            self.load(round.span.clone());
        }
    }

    /// Reads `part` unless it is loaded. Returns it cut at the end of the file, and its image.
    pub(super) fn fetch(&mut self, part: &FilePart) -> (FilePart, FileImage<'_>) {
        if !self.loaded {
            part.sieve_ranges(self.gap.unwrap_or(0)).for_each(|range| self.load(range));
        }
        (part.slice(0, part.bytes_before(self.end_of_file)), self.buffers.data.image(&self.span))
    }

    fn load(&mut self, range: Range<u64>) {
        let bytes = self.buffers.data.within(&self.span, &range);
        let mut got = 0;
        if self.outcome.is_ok() && range.start < self.end_of_file {
            self.outcome = self.access.read(range.start, bytes).map(|count| got = count);
        }
        if got < bytes.len() {
            self.end_of_file = self.end_of_file.min(range.start + got as u64);
        }
    }

    /// Records that `part` is to be written, and returns the image to copy its bytes into.
    pub(super) fn stage(&mut self, part: &FilePart) -> FileImage<'_> {
        self.buffers.coverage.add(part);
        self.buffers.data.image(&self.span)
    }

    /// Ends a round of a write: writes all staged parts to the file.
    pub(super) fn flush(&mut self) {
        let Self { access, gap, buffers, span, outcome, .. } = self;
        let RoundBuffers { data, old, coverage } = &mut **buffers;
        coverage.finish(|mask| {
            if outcome.is_ok() {
                let written = write(access, data.image(span), mask, *gap, old);
                *outcome = written.and(access.unlock());
            }
        });
    }
}

/// Writes the bytes of `image` that `mask` marks, or all of them, and leaves their lock held.
fn write(
    access: &mut Access<'_>,
    FileImage { offset, bytes }: FileImage<'_>,
    mask: Option<&[u8]>,
    gap: Option<u64>,
    old: &mut SpanBuffer,
) -> Result<(), Error> {
    let span = offset..offset + bytes.len() as u64;
    // Lock even without holes: another rank's read-modify-write could restore the old bytes here.
    let locked = access.lock(span.clone(), Lock::Exclusive)?;
    let Some(mask) = mask else { return access.write(offset, bytes) };
    let gap = gap.filter(|_| locked).unwrap_or(0).try_into().unwrap_or(usize::MAX);
    let mut from = 0;
    while let Some((range, has_holes)) = next_sieve_range(mask, from, gap) {
        let (offset, bytes) = (offset + range.start as u64, &mut bytes[range.clone()]);
        if has_holes {
            let old = &mut old.image(&span).bytes[range.clone()];
            let got = access.read(offset, old)?;
            old[got..].fill(0);
            for ((new, &old), &mask) in bytes.iter_mut().zip(&*old).zip(&mask[range.clone()]) {
                *new = (*new & mask) | (old & !mask);
            }
        }
        access.write(offset, bytes)?;
        from = range.end;
    }
    Ok(())
}
