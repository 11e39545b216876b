//! What one rank knows of the messages in flight on a channel, and what its peers have signalled.
//!
//! A rank that has waited long for a message asks its peer to say when it leaves. The answer travels
//! behind all of the peer's messages, so once it is here, nothing else will come. A rank asks
//! only after half a second, one peer at a time, and each peer once.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::address::Source;

/// The bytes of the longest short message. By default, every MPI sends so many eagerly.
pub(crate) const LONGEST_SHORT: usize = 2 << 10;
/// So many short messages in a row end a run of long ones. That keeps the signals rare.
const SHORT_RUN: u32 = 32;

/// An empty message of the engine's own. Its number is its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// "Tell me when you have sent your last message."
    Ask,
    /// "I have sent my last message."
    Goodbye,
    /// "My next messages may be of any length."
    LongMessages,
    /// "My next messages are short again."
    ShortMessages,
    /// "Tell me when a receive takes my next message."
    Synchronous,
    /// "A receive has taken it."
    Taken,
}

impl Signal {
    pub(crate) const ALL: [Self; 6] = [
        Self::Ask,
        Self::Goodbye,
        Self::LongMessages,
        Self::ShortMessages,
        Self::Synchronous,
        Self::Taken,
    ];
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
    /// The ranks that may send this one long messages.
    long_senders: FxHashSet<usize>,
    /// Those that expect long messages from this one, and the short ones that they have had in a row.
    long_receivers: FxHashMap<usize, u32>,
    /// The ranks whose next message is synchronous.
    synchronous_senders: FxHashSet<usize>,
    /// Whether this rank's own synchronous message has been taken. Its send blocks, so there is one.
    is_acknowledged: bool,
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
    }

    /// The signal that must go before a message of `size` bytes, if one must.
    #[inline]
    pub(crate) fn signal_before(&mut self, dest: usize, size: usize) -> Option<Signal> {
        if size > LONGEST_SHORT {
            return self.long_receivers.insert(dest, 0).is_none().then_some(Signal::LongMessages);
        }
        let run = self.long_receivers.get_mut(&dest)?;
        *run += 1;
        if *run < SHORT_RUN {
            return None;
        }
        self.long_receivers.remove(&dest);
        Some(Signal::ShortMessages)
    }

    /// Whether the next thing to come from `source` is a short message or a signal.
    #[inline]
    pub(crate) fn sends_only_short(&self, source: Source) -> bool {
        match source {
            Source::Any => self.long_senders.is_empty(),
            Source::Rank(rank) => !self.long_senders.contains(&rank),
        }
    }

    /// Counts a signal that has been taken out of MPI's queue, and takes note of it.
    pub(crate) fn heard(&mut self, source: usize, signal: Signal) {
        self.matched(source);
        match signal {
            Signal::Ask => self.askers.push(source),
            Signal::Goodbye => drop(self.gone.insert(source)),
            Signal::LongMessages => drop(self.long_senders.insert(source)),
            Signal::ShortMessages => drop(self.long_senders.remove(&source)),
            Signal::Synchronous => drop(self.synchronous_senders.insert(source)),
            Signal::Taken => self.is_acknowledged = true,
        }
    }

    /// Whether the message that has just come from `source` is synchronous.
    #[inline]
    pub(crate) fn take_synchronous(&mut self, source: usize) -> bool {
        !self.synchronous_senders.is_empty() && self.synchronous_senders.remove(&source)
    }

    pub(crate) fn take_acknowledgement(&mut self) -> bool {
        std::mem::take(&mut self.is_acknowledged)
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
