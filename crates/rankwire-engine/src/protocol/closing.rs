//! The orderly end of a channel.
//!
//! A message left on a communicator would turn up on the next channel that uses it, and its sender
//! might wait for ever. So a member that drops a channel discards what arrives, and proposes to
//! close, with its counts, until an agreement finds nothing in flight:
//!
//! ```text
//! rank 0                                   rank 1
//! drops the channel                        send
//!   |<--------------- message ---------------|
//! discards it, with a warning              recv, for half a second
//!   |<----------------- Ask -----------------|
//!   |--------------- Goodbye --------------->|  Err(Deserted)
//!   |                                      barrier
//!   |<====== agreement: drop, barrier ======>|  Err(Mismatch)
//!   |                                      drops the channel
//!   |<== agreement: 1 message in flight ====>|  the counts of rank 0 were old
//!   |<== agreement: nothing in flight ======>|
//! closed                                   closed
//! ```
//!
//! Members read their counts at different times. That is sound because, with the last handle gone,
//! only unfinished transfers can still send, and a count with one of those does not close. A closing
//! member also answers an `Ask` that comes after it has read its counts. The asker has counted that
//! `Ask` and the member has not, so the sum stays above 0 until the asker has the goodbye too.

use super::agreement::Verdict;
use super::ledger::Ledger;
use super::proposal::{Call, Proposal, Totals};
use crate::error::ErrorKind;

/// What the driver of a close must do.
#[derive(Debug)]
pub(crate) enum Action {
    /// Send this rank a goodbye, count it, and ask again.
    SayGoodbye(usize),
    /// Start or go on with this agreement, and pass its verdict to [`Closing::conclude`].
    Agree(Proposal<'static>),
    /// Nothing: no message of the channel is in flight, and none will be.
    Closed,
}

/// One member's side of a close.
#[derive(Debug)]
pub(crate) struct Closing {
    /// What other members are told that this one calls, if they are not closing too.
    operation: &'static str,
    state: State,
}

#[derive(Clone, Copy, Debug)]
enum State {
    BetweenAgreements,
    Agreeing(Totals),
    Closed,
}

impl Closing {
    pub(crate) fn new(operation: &'static str) -> Self {
        Self { operation, state: State::BetweenAgreements }
    }

    /// A member that `writes_slots` of shared memory needs one more agreement to give them up.
    pub(crate) fn next(&mut self, ledger: &mut Ledger, writes_slots: bool) -> Action {
        if let Some(asker) = ledger.next_asker() {
            return Action::SayGoodbye(asker);
        }
        let counts = match self.state {
            State::BetweenAgreements => {
                let largest = ledger.holds() as u64 + u64::from(writes_slots);
                Totals { largest, sum: ledger.balance(), reclaim: false }
            }
            State::Agreeing(counts) => counts,
            State::Closed => return Action::Closed,
        };
        self.state = State::Agreeing(counts);
        Action::Agree(Proposal::new(self.operation, Call::default(), Ok(counts)))
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.state, State::Closed)
    }

    /// Takes the verdict of an agreement. It is an error if a member was in another collective;
    /// the close then goes on, and meets that member's next call.
    pub(crate) fn conclude(&mut self, verdict: Verdict) -> Result<(), ErrorKind> {
        let quiet = matches!(verdict, Ok(Totals { largest: 0, sum: 0, .. }));
        self.state = if quiet { State::Closed } else { State::BetweenAgreements };
        verdict.map(drop).map_err(|rejection| rejection.kind)
    }
}
