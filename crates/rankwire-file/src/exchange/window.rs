//! An aggregator's copy of the file for one round, and its system calls.
//!
//! The holes of a write are filled from the file only after its last share has arrived, so that no
//! lock is held while ranks communicate.

use std::ops::Range;

use rankwire_sieve::hooks::{Access, Direction};
use rankwire_sieve::{Error, Lock, SievedFile, Stats};

use super::buffer::Buffer;
use super::coverage::{Coverage, next_stretch};
use super::memory::Frame;
use crate::plan::{Part, Round};

#[derive(Debug, Default)]
pub(super) struct WindowBuffers {
    data: Buffer,
    /// What the file held, for the holes of a write.
    old: Buffer,
    coverage: Coverage,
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
        if self.direction == Direction::Write {
            return self.buffers.coverage.begin(round);
        }
        let holes = (round.span.end - round.span.start).saturating_sub(round.bytes);
        self.loaded = holes <= self.gap.unwrap_or(0).saturating_mul(round.pieces - 1);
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
        let bytes = self.buffers.data.within(&self.span, &range);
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
        self.buffers.coverage.add(part);
        self.buffers.data.frame(&self.span)
    }

    /// Writes what has been claimed.
    pub(super) fn store(&mut self) {
        let Self { access, gap, buffers, span, outcome, .. } = self;
        let WindowBuffers { data, old, coverage } = &mut **buffers;
        coverage.finish(|mask| {
            if outcome.is_ok() {
                let written = write(access, data.frame(span), mask, *gap, old);
                *outcome = written.and(access.unlock());
            }
        });
    }
}

/// Writes the bytes of `frame` that `mask` marks, or all of them, and leaves their lock held.
fn write(
    access: &mut Access<'_>,
    Frame { offset, bytes }: Frame<'_>,
    mask: Option<&[u8]>,
    gap: Option<u64>,
    old: &mut Buffer,
) -> Result<(), Error> {
    let span = offset..offset + bytes.len() as u64;
    // Even without holes: a neighbour that sieves could write the old bytes back over these.
    let locked = access.lock(span.clone(), Lock::Exclusive)?;
    let Some(mask) = mask else { return access.write(offset, bytes) };
    let gap = gap.filter(|_| locked).unwrap_or(0).try_into().unwrap_or(usize::MAX);
    let mut from = 0;
    while let Some((stretch, has_holes)) = next_stretch(mask, from, gap) {
        let (offset, bytes) = (offset + stretch.start as u64, &mut bytes[stretch.clone()]);
        if has_holes {
            let old = &mut old.frame(&span).bytes[stretch.clone()];
            let got = access.read(offset, old)?;
            old[got..].fill(0);
            for ((new, &old), &mask) in bytes.iter_mut().zip(&*old).zip(&mask[stretch.clone()]) {
                *new = (*new & mask) | (old & !mask);
            }
        }
        access.write(offset, bytes)?;
        from = stretch.end;
    }
    Ok(())
}
