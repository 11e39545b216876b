//! Splitting the accessed span into file domains, and a domain into windows.

use std::ops::Range;

use super::Settings;

/// The file domains: consecutive ranges of equal width, one for each aggregator, with edges on
/// multiples of the stripe size. The last ones may lie past the accessed span.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Domains {
    origin: u64,
    width: u64,
    buffer: u64,
}

impl Domains {
    /// Splits `span`, which is not empty.
    pub(crate) fn new(span: Range<u64>, settings: &Settings) -> Self {
        let stripe = settings.stripe;
        let origin = span.start - span.start % stripe;
        let stripes = (span.end - origin).div_ceil(stripe);
        let width = stripes.div_ceil(settings.aggregators.len() as u64).saturating_mul(stripe);
        Self { origin, width, buffer: settings.buffer as u64 }
    }

    /// The size of the collective buffer, which is the most bytes in a window.
    pub(crate) fn buffer(&self) -> u64 {
        self.buffer
    }

    /// The number of the domain that holds `offset`.
    pub(crate) fn index(&self, offset: u64) -> usize {
        ((offset - self.origin) / self.width) as usize
    }

    /// The domain that holds `offset`.
    pub(crate) fn containing(&self, offset: u64) -> Range<u64> {
        let start = offset - (offset - self.origin) % self.width;
        start..start.saturating_add(self.width)
    }

    /// The end of the window that holds `offset`.
    pub(crate) fn window_end(&self, offset: u64) -> u64 {
        (offset - offset % self.buffer + self.buffer).min(self.containing(offset).end)
    }

    /// How many windows of its domain come before the one that holds `offset`.
    pub(crate) fn round(&self, offset: u64) -> u64 {
        offset / self.buffer - self.containing(offset).start / self.buffer
    }
}
