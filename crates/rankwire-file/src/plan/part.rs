//! One rank's bytes of the file, and how they are split into shares.

use std::ops::Range;

use rankwire_layout::{Element, Layout, Plain};
use rankwire_sieve::hooks::Request;

use super::{Domains, Settings};

/// A two-phase read copies a byte to the collective buffer, to a message, and to the user buffer.
const COPIES_IN_EXCHANGE: u64 = 3;
/// The kernel copies at least this many bytes in the time of a system call.
const SYSTEM_CALL_BYTES: u64 = 4 << 10;

/// One rank's bytes in one window, as they are announced to the aggregator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element, Plain)]
#[repr(C)]
pub(crate) struct Share {
    /// The offset of its first byte.
    pub(crate) start: u64,
    /// One past the offset of its last.
    pub(crate) end: u64,
    pub(crate) bytes: u64,
    /// The number of contiguous pieces that it has in the file.
    pub(crate) pieces: u64,
}

impl Share {
    /// Says that a rank has nothing more in a domain.
    pub(crate) const NONE: Self = Self { start: 0, end: 0, bytes: 0, pieces: 0 };
}

/// The bytes of the file that one rank accesses, or a slice of them: a range of the packed stream
/// of a file layout. An *offset* counts bytes of the file, and a *position* counts packed bytes
/// from the start of the range.
///
/// Methods that deal in offsets need a layout that [is ascending](Self::is_ascending).
#[derive(Clone, Debug)]
pub(crate) struct FilePart {
    layout: Layout,
    /// The file offset of the layout's displacement 0.
    base: u64,
    stream: Range<u64>,
}

impl FilePart {
    pub(crate) fn new(layout: Layout, base: u64, stream: Range<u64>) -> Self {
        assert!(stream.start <= stream.end && stream.end <= layout.size());
        Self { layout, base, stream }
    }

    pub(crate) fn of(request: &Request) -> Self {
        let (layout, skip) = request.file();
        let len = if request.span().is_empty() { 0 } else { request.memory().size() };
        Self::new(layout.clone(), request.base(), skip..skip + len)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(crate) fn base(&self) -> u64 {
        self.base
    }

    /// Its range of the layout's stream.
    pub(crate) fn stream(&self) -> Range<u64> {
        self.stream.clone()
    }

    pub(crate) fn len(&self) -> u64 {
        self.stream.end - self.stream.start
    }

    pub(crate) fn is_ascending(&self) -> bool {
        self.layout.is_ascending()
    }

    /// From its first byte in the file to its last.
    pub(crate) fn span(&self) -> Range<u64> {
        self.span_of(self.stream())
    }

    /// How many of its bytes lie before `offset`: the position of its first byte from there on.
    pub(crate) fn bytes_before(&self, offset: u64) -> u64 {
        let displacement = offset.min(i64::MAX as u64) as i64 - self.base as i64;
        let reached = self.layout.position_reaching(self.stream.start, displacement);
        reached.min(self.stream.end) - self.stream.start
    }

    /// Its `len` bytes from `position` on.
    pub(crate) fn slice(&self, position: u64, len: u64) -> Self {
        assert!(position + len <= self.len());
        let start = self.stream.start + position;
        Self { stream: start..start + len, ..self.clone() }
    }

    /// The ranges of the file that cover it, split at every hole wider than `gap`.
    pub(crate) fn sieve_ranges(&self, gap: u64) -> impl Iterator<Item = Range<u64>> {
        let mut rest = self.stream();
        std::iter::from_fn(move || {
            let stop = self.layout.next_gap(rest.clone(), gap).unwrap_or(rest.end);
            let start = std::mem::replace(&mut rest.start, stop);
            (start < stop).then(|| self.span_of(start..stop))
        })
    }

    /// Whether an independent read is cheaper than a two-phase read, even if this part
    /// interleaves with other ranks. `gap` is the widest hole that data sieving reads over.
    ///
    /// All ranks share the page cache of a local file. So an independent read wins if it costs no
    /// more than [`COPIES_IN_EXCHANGE`] copied bytes for each useful one.
    pub(crate) fn prefers_independent_read(&self, settings: &Settings, gap: u64) -> bool {
        let (span, holes) = (self.span(), self.layout.pieces_in(self.stream()).saturating_sub(1));
        let sieved = if self.layout.widest_gap() <= gap { span.end - span.start } else { u64::MAX };
        let piecewise = self.len().saturating_add(holes.saturating_mul(gap.max(SYSTEM_CALL_BYTES)));
        let cheap = sieved.min(piecewise) <= self.len().saturating_mul(COPIES_IN_EXCHANGE);
        cheap && settings.local && !settings.always_exchange
    }

    /// The first share of each domain in which it has bytes, with the number of that domain.
    pub(crate) fn first_shares(&self, domains: &Domains) -> Vec<(usize, Share)> {
        let following =
            |share: &Share| self.share_from(domains.containing(share.start).end, domains);
        let shares = std::iter::successors(self.share_from(0, domains), following);
        shares.map(|share| (domains.index(share.start), share)).collect()
    }

    /// The share that follows `share` in the same domain, or [`Share::NONE`].
    pub(crate) fn share_after(&self, share: &Share, domains: &Domains) -> Share {
        let end = domains.containing(share.start).end;
        self.share_from(share.end, domains).filter(|next| next.start < end).unwrap_or(Share::NONE)
    }

    /// The share from its first byte at or after `offset` to the end of that byte's window.
    fn share_from(&self, offset: u64, domains: &Domains) -> Option<Share> {
        let first = Some(self.stream.start + self.bytes_before(offset));
        let first = first.filter(|&first| first < self.stream.end)?;
        let start = self.span_of(first..first + 1).start;
        let stop = self.stream.start + self.bytes_before(domains.window_end(start));
        let (end, pieces) = (self.span_of(first..stop).end, self.layout.pieces_in(first..stop));
        Some(Share { start, end, bytes: stop - first, pieces })
    }

    fn span_of(&self, stream: Range<u64>) -> Range<u64> {
        let span = self.layout.span(stream);
        self.base + span.start as u64..self.base + span.end as u64
    }
}
