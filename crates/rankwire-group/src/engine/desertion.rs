//! Finding out that the sender of an awaited message has left.
//!
//! A rank that has waited long asks its peer to say when it closes the group. The answer travels
//! behind all of the peer's messages, so once it is here, nothing else will come. Only ranks that
//! wait ask, and only one peer at a time, so a job that runs well sends none of this.

use std::collections::BTreeSet;

/// The tags of the two signals.
pub(super) const ASK: u32 = 0;
pub(super) const GONE: u32 = 1;

/// Who has asked, been asked and left, on one wire.
#[derive(Debug, Default)]
pub(super) struct Desertion {
    /// The ranks that want to hear when this one leaves.
    pub(super) askers: Vec<usize>,
    asked: BTreeSet<usize>,
    gone: BTreeSet<usize>,
}

/// What is known about some peers.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Peers {
    AllGone,
    /// This one must be asked now.
    Ask(usize),
    AwaitingAnswer,
}

impl Desertion {
    pub(super) fn hear(&mut self, peer: usize, signal: u32) {
        if signal == ASK {
            self.askers.push(peer);
        } else {
            self.gone.insert(peer);
        }
    }

    pub(super) fn check(&mut self, mut peers: impl Iterator<Item = usize>) -> Peers {
        match peers.find(|peer| !self.gone.contains(peer)) {
            None => Peers::AllGone,
            Some(peer) if self.asked.insert(peer) => Peers::Ask(peer),
            Some(_) => Peers::AwaitingAnswer,
        }
    }
}
