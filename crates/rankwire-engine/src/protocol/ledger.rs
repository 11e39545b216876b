//! What one rank knows of the messages in flight on a channel, and of the peers that have left it.
//!
//! A rank that has waited long for a message asks its peer to say when it leaves. The answer travels
//! behind all of the peer's messages, so once it is here, nothing else will come. A rank asks
//! only after half a second, one peer at a time, and each peer once.

use std::collections::BTreeSet;

use crate::address::Source;

/// An empty message of the engine's own. Its number is its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// "Tell me when you have sent your last message."
    Ask,
    /// "I have sent my last message."
    Goodbye,
    /// "My next message is too long for a receive that does not know its size."
    LongMessage,
}

impl Signal {
    pub(crate) const ALL: [Self; 3] = [Self::Ask, Self::Goodbye, Self::LongMessage];
}

/// Whether a message can still come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Senders {
    AllGone,
    /// Perhaps. This peer must be sent [`Signal::Ask`] now.
    Ask(usize),
    MaySend,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    rank: usize,
    size: usize,
    /// Messages sent minus messages matched. Its sum over all members is the number in flight.
    balance: i64,
    in_flight_to_self: usize,
    /// Unfinished transfers that may still send.
    holds: usize,
    /// The ranks that want a goodbye from this one.
    askers: Vec<usize>,
    asked: BTreeSet<usize>,
    gone: BTreeSet<usize>,
    /// The ranks whose next message is a long one.
    announcers: BTreeSet<usize>,
}

impl Ledger {
    pub(crate) fn new(rank: usize, size: usize) -> Self {
        Self { rank, size, ..Self::default() }
    }

    /// Counts a message or a signal that has been given to MPI.
    #[inline]
    pub(crate) fn sent(&mut self, dest: usize) {
        self.balance += 1;
        self.in_flight_to_self += usize::from(dest == self.rank);
    }

    /// Counts a message that has been taken out of MPI's queue.
    #[inline]
    pub(crate) fn matched(&mut self, source: usize) {
        self.balance -= 1;
        self.in_flight_to_self -= usize::from(source == self.rank);
        if self.expects_long_message() {
            self.announcers.remove(&source);
        }
    }

    /// Whether an announced message has not been matched yet.
    #[inline]
    pub(crate) fn expects_long_message(&self) -> bool {
        !self.announcers.is_empty()
    }

    /// Counts a signal that has been taken out of MPI's queue, and takes note of it.
    pub(crate) fn heard(&mut self, source: usize, signal: Signal) {
        self.matched(source);
        match signal {
            Signal::Ask => self.askers.push(source),
            Signal::Goodbye => drop(self.gone.insert(source)),
            Signal::LongMessage => drop(self.announcers.insert(source)),
        }
    }

    pub(crate) fn hold(&mut self) {
        self.holds += 1;
    }

    pub(crate) fn release(&mut self) {
        self.holds -= 1;
    }

    pub(super) fn balance(&self) -> i64 {
        self.balance
    }

    pub(super) fn holds(&self) -> usize {
        self.holds
    }

    /// The next rank to be told that this one, which is closing, has sent its last message.
    pub(super) fn next_asker(&mut self) -> Option<usize> {
        if self.holds == 0 { self.askers.pop() } else { None }
    }

    /// Whether a message can come from `source`, if the program on this rank sends no new one.
    pub(crate) fn senders(&mut self, source: Source) -> Senders {
        let mut peers = match source {
            Source::Any => 0..self.size,
            Source::Rank(rank) => rank..rank + 1,
        };
        if peers.contains(&self.rank) && (self.in_flight_to_self > 0 || self.holds > 0) {
            return Senders::MaySend;
        }
        match peers.find(|peer| *peer != self.rank && !self.gone.contains(peer)) {
            None => Senders::AllGone,
            Some(peer) if self.asked.insert(peer) => Senders::Ask(peer),
            Some(_) => Senders::MaySend,
        }
    }
}
