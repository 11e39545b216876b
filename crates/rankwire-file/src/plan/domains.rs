//! Splitting a span among the aggregators, and a domain into windows.

use std::ops::Range;

use super::Part;
use crate::hosts::Hosts;
use crate::options::Options;

/// Enough to fill a host's link to a parallel file system, and few enough to spare its servers.
const AGGREGATORS_PER_HOST: usize = 4;
/// From the file, into a body, and to its rank.
const COPIES_IN_EXCHANGE: u64 = 3;
/// The kernel copies at least this many bytes in the time of a system call.
const SYSTEM_CALL: u64 = 4 << 10;

/// The options, with their defaults filled in. They are the same on every member.
#[derive(Debug)]
pub(crate) struct Settings {
    /// The rank that serves each domain.
    pub(crate) aggregators: Vec<usize>,
    pub(crate) buffer: usize,
    pub(crate) stripe: u64,
    pub(crate) always_exchange: bool,
    /// Whether the file is on a local file system for every member.
    pub(crate) local: bool,
}

impl Settings {
    pub(crate) fn new(options: &Options, hosts: &Hosts, local: bool) -> Self {
        // A local round should stay in the processor's cache, and a remote one be worth its trip.
        let (seats, buffer, stripe) = match local {
            true => (usize::MAX, 1 << 20, 4 << 10),
            false => (AGGREGATORS_PER_HOST, 4 << 20, 1 << 20),
        };
        Self {
            aggregators: hosts.spread(options.aggregators.unwrap_or_else(|| hosts.seated(seats))),
            buffer: options.buffer.unwrap_or(buffer),
            stripe: options.stripe.unwrap_or(stripe),
            always_exchange: options.always_exchange,
            local,
        }
    }

    /// Whether a read had better go straight to the file although it may interleave with others,
    /// given the widest `gap` that its sieve reads over.
    ///
    /// A local file is in a cache that all ranks share, and an exchange copies each byte about as
    /// often as reading [`COPIES_IN_EXCHANGE`] bytes from there does.
    pub(crate) fn reads_alone(&self, part: &Part, gap: u64) -> bool {
        let (span, holes) = (part.span(), part.layout().pieces_in(part.stream()).saturating_sub(1));
        let sieved =
            if part.layout().widest_gap() <= gap { span.end - span.start } else { u64::MAX };
        let piecewise = part.len().saturating_add(holes.saturating_mul(gap.max(SYSTEM_CALL)));
        let cheap = sieved.min(piecewise) <= part.len().saturating_mul(COPIES_IN_EXCHANGE);
        cheap && self.local && !self.always_exchange
    }
}

/// Equally wide, consecutive stretches of the file. The last ones may lie past the span.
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

    /// The most bytes in a window.
    pub(crate) fn buffer(&self) -> u64 {
        self.buffer
    }

    /// The number of the domain that holds `offset`.
    pub(crate) fn index(&self, offset: u64) -> usize {
        ((offset - self.origin) / self.width) as usize
    }

    /// The domain that holds `offset`.
    pub(crate) fn around(&self, offset: u64) -> Range<u64> {
        let start = offset - (offset - self.origin) % self.width;
        start..start.saturating_add(self.width)
    }

    /// The end of the window that holds `offset`.
    pub(crate) fn window_end(&self, offset: u64) -> u64 {
        (offset - offset % self.buffer + self.buffer).min(self.around(offset).end)
    }

    /// How many windows of its domain come before the one that holds `offset`.
    pub(crate) fn round(&self, offset: u64) -> u64 {
        offset / self.buffer - self.around(offset).start / self.buffer
    }
}
