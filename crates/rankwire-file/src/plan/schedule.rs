//! The order in which ranks send their shares, and aggregators take them.
//!
//! Ranks send by round and then by domain. Aggregators take by round and then by rank, so that the
//! highest rank writes last. Sort all remaining shares by (round, rank, domain): the first is next
//! in line for both its rank and its aggregator, so it can always complete. Hence there is no
//! deadlock, even with only one share in flight on each side.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Domains, FilePart, Share};

/// A share that a client is due to send.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScheduledShare {
    /// The index of the file domain that holds it.
    pub(crate) domain: usize,
    pub(crate) share: Share,
    /// The same rank's next share of that domain, or [`Share::NONE`].
    pub(crate) next: Share,
}

/// One rank's shares, in the order in which it sends them.
#[derive(Debug)]
pub(crate) struct ClientSchedule<'a> {
    part: &'a FilePart,
    domains: Domains,
    /// The next share of each domain, keyed by its round.
    due: BinaryHeap<Reverse<(u64, Share)>>,
}

impl<'a> ClientSchedule<'a> {
    pub(crate) fn new(
        part: &'a FilePart,
        domains: Domains,
        firsts: impl IntoIterator<Item = Share>,
    ) -> Self {
        let due = firsts.into_iter().map(|share| Reverse((domains.round(share.start), share)));
        Self { part, domains, due: due.collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.due.is_empty()
    }
}

impl Iterator for ClientSchedule<'_> {
    type Item = ScheduledShare;

    fn next(&mut self) -> Option<Self::Item> {
        let Reverse((_, share)) = self.due.pop()?;
        let next = self.part.share_after(&share, &self.domains);
        if next != Share::NONE {
            self.due.push(Reverse((self.domains.round(next.start), next)));
        }
        Some(ScheduledShare { domain: self.domains.index(share.start), share, next })
    }
}

/// What an aggregator knows of a round from the announced shares, before their descriptors arrive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RoundSummary {
    /// From the first byte of its shares to the last.
    pub(crate) span: Range<u64>,
    /// Summed over its shares, as are the pieces. Bytes that ranks have in common count twice.
    pub(crate) bytes: u64,
    pub(crate) pieces: u64,
    pub(crate) shares: usize,
}

/// The shares that have been announced to one aggregator.
#[derive(Debug)]
pub(crate) struct AggregatorSchedule {
    domains: Domains,
    /// The next share of each rank, keyed by its round and then by the rank.
    due: BinaryHeap<Reverse<(u64, usize, Share)>>,
}

impl AggregatorSchedule {
    /// `firsts` holds each rank's first share of this aggregator's domain, or [`Share::NONE`].
    pub(crate) fn new(domains: Domains, firsts: Vec<Share>) -> Self {
        let due = firsts.into_iter().enumerate().filter(|(_, share)| *share != Share::NONE);
        let due = due.map(|(rank, share)| Reverse((domains.round(share.start), rank, share)));
        Self { domains, due: due.collect() }
    }

    pub(crate) fn announce(&mut self, rank: usize, share: Share) {
        if share != Share::NONE {
            self.due.push(Reverse((self.domains.round(share.start), rank, share)));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.due.is_empty()
    }

    /// Removes the next round that has shares, and calls `take` with each rank and its share, in
    /// rank order. Every rank of the previous round must have announced its next share by now.
    pub(crate) fn next_round(
        &mut self,
        mut take: impl FnMut(usize, Share),
    ) -> Option<RoundSummary> {
        let &Reverse((number, _, first)) = self.due.peek()?;
        let mut round =
            RoundSummary { span: first.start..first.end, bytes: 0, pieces: 0, shares: 0 };
        while let Some(&Reverse((next, rank, share))) = self.due.peek()
            && next == number
        {
            self.due.pop();
            round.span = round.span.start.min(share.start)..round.span.end.max(share.end);
            round.bytes += share.bytes;
            round.pieces += share.pieces;
            round.shares += 1;
            take(rank, share);
        }
        Some(round)
    }
}
