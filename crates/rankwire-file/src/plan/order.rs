//! The order in which ranks send their shares, and aggregators take them.
//!
//! Ranks send by round and then by domain. Aggregators take by round and then by rank, so that the
//! highest rank writes last. Of all shares that are left, the first by round, rank and domain is
//! thus next for both its rank and its aggregator. So there is no deadlock, however few shares
//! either keeps in flight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Domains, Part, Share};

/// One rank's shares, each with the number of its domain and the share that follows it there.
#[derive(Debug)]
pub(crate) struct Itinerary<'a> {
    part: &'a Part,
    domains: Domains,
    /// The next share of each domain, after its round.
    due: BinaryHeap<Reverse<(u64, Share)>>,
}

impl<'a> Itinerary<'a> {
    pub(crate) fn new(
        part: &'a Part,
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

impl Iterator for Itinerary<'_> {
    type Item = (usize, Share, Share);

    fn next(&mut self) -> Option<Self::Item> {
        let Reverse((_, share)) = self.due.pop()?;
        let next = self.part.share_after(&share, &self.domains);
        if next != Share::NONE {
            self.due.push(Reverse((self.domains.round(next.start), next)));
        }
        Some((self.domains.index(share.start), share, next))
    }
}

/// What is known of a round before its layouts arrive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Round {
    /// From the first byte of its shares to the last.
    pub(crate) span: Range<u64>,
    /// The sums over its shares, which may overlap.
    pub(crate) bytes: u64,
    pub(crate) pieces: u64,
    pub(crate) shares: usize,
}

/// The shares that have been announced to one aggregator.
#[derive(Debug)]
pub(crate) struct Schedule {
    domains: Domains,
    /// The next share of each rank, after its round and that rank.
    due: BinaryHeap<Reverse<(u64, usize, Share)>>,
}

impl Schedule {
    /// From the first share of each rank.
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

    /// The next round that is not empty. It hands `take` each rank in it, in order, with its share.
    /// Every share of the round before must have announced its successor.
    pub(crate) fn next_round(&mut self, mut take: impl FnMut(usize, Share)) -> Option<Round> {
        let &Reverse((number, _, first)) = self.due.peek()?;
        let mut round = Round { span: first.start..first.end, bytes: 0, pieces: 0, shares: 0 };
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
