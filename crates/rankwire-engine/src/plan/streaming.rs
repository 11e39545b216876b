//! A blocking exchange. It packs a chunk when its link has room, and stores one when it arrives, so
//! its memory does not grow with the arrays.

use super::chunk::DEPTH;
use super::links::{ChunkCounts, Link};
use super::pattern::{Part, Parts};
use super::transfer::{Bases, Transfer};

/// The bytes of its own part that a rank copies between two looks at its links.
const OWN_STEP: usize = 256 << 10;

pub(super) struct Streaming<'a> {
    transfer: Transfer,
    parts: &'a Parts,
    /// The sources and the targets.
    ends: [Bases<'a>; 2],
    /// The bytes of this rank's own part that have been moved, and all of them.
    copied: usize,
    own_len: usize,
}

impl<'a> Streaming<'a> {
    /// # Safety
    ///
    /// As long as this lives, `ends` are as [`Transfer::copy`] needs them for all `parts`.
    pub(super) unsafe fn new(
        transfer: Transfer,
        parts: &'a Parts,
        ends: [Bases<'a>; 2],
        links: &mut [Link],
    ) -> Self {
        let (from, to) = (transfer.course.from, transfer.course.to);
        for (link, part) in links.iter_mut().zip(&parts.others) {
            let [to_send, to_take] =
                [from, to].map(|side| transfer.chunks(part, side, link.capacity));
            link.counts = ChunkCounts { to_send, to_take, ..ChunkCounts::default() };
            link.outbox.reserve(to_send);
            link.inbox.reserve(to_take);
        }
        let own_len = parts.own.as_ref().map_or(0, |own| transfer.len(own, from));
        Self { transfer, parts, ends, copied: 0, own_len }
    }

    /// Does all that can be done without waiting, and says whether the exchange is over.
    pub(super) fn advance(&mut self, links: &mut [Link]) -> bool {
        let exchange = self.transfer.exchange;
        loop {
            let before = self.copied;
            let (mut moved, mut has_sent) = (false, true);
            for (link, part) in links.iter_mut().zip(&self.parts.others) {
                if link.fault.is_none() {
                    moved |= self.send(link, part);
                    let ChunkCounts { sent, to_send, .. } = link.counts;
                    has_sent &= sent == to_send && link.outbox.has_sent(exchange);
                }
            }
            // A reduction takes the ranks in order, so that its result repeats exactly.
            let (is_ordered, mut has_all) = (self.transfer.course.reduction.is_some(), true);
            if !is_ordered {
                self.copy_own();
            }
            for (link, part) in self.parts.in_rank_order() {
                let is_its_turn = has_all || !is_ordered;
                let Some(link) = link.map(|link| &mut links[link]) else {
                    if is_ordered && is_its_turn {
                        self.copy_own();
                    }
                    has_all &= self.copied == self.own_len;
                    continue;
                };
                if link.fault.is_none() && link.counts.taken < link.counts.to_take {
                    link.inbox.advance();
                    moved |= is_its_turn && self.take(link, part);
                    has_all &= link.counts.taken == link.counts.to_take;
                }
            }
            if has_sent && has_all || !moved && self.copied == before {
                return has_sent && has_all;
            }
        }
    }

    /// Makes room for the partner's next chunks, and sends it one if there is room for that.
    #[inline]
    fn send(&self, link: &mut Link, part: &Part) -> bool {
        let (Link { counts, capacity, inbox, outbox, .. }, transfer) = (link, &self.transfer);
        while counts.expected < counts.to_take.min(counts.taken + DEPTH) {
            inbox.expect(transfer.label(part, transfer.course.to, *capacity, counts.expected));
            counts.expected += 1;
        }
        outbox.advance();
        let sends = counts.sent < counts.to_send && outbox.has_room();
        if sends {
            let label = transfer.label(part, transfer.course.from, *capacity, counts.sent);
            let start = counts.sent * *capacity;
            // SAFETY: by the promise of `new`. The label's length is within the stream.
            outbox.send(label, |room| unsafe { transfer.pack(part, self.ends[0], start, room) });
            counts.sent += 1;
        }
        sends
    }

    /// Stores the partner's next chunk. Says whether there was one, or a fault.
    #[inline]
    fn take(&self, link: &mut Link, part: &Part) -> bool {
        let (transfer, start) = (&self.transfer, link.counts.taken * link.capacity);
        // SAFETY: by the promise of `new`. The chunk has the length of its label.
        let store = |bytes: &[u8]| unsafe { transfer.store(part, self.ends[1], start, bytes) };
        match link.inbox.take(transfer.exchange, store) {
            Ok(false) => return false,
            Ok(true) => link.counts.taken += 1,
            Err(fault) => link.fail(transfer.exchange, fault),
        }
        true
    }

    fn copy_own(&mut self) {
        if let Some(own) = self.parts.own.as_ref().filter(|_| self.copied < self.own_len) {
            let range = self.copied..self.own_len.min(self.copied + OWN_STEP);
            self.copied = range.end;
            // SAFETY: by the promise of `new`.
            unsafe { self.transfer.copy(own, self.ends, range) }
        }
    }
}
