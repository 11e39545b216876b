//! The messages of one collective: all sends and receives at once, until all are finished.

use std::collections::VecDeque;
use std::rc::Rc;

use rankwire_codec::Decode;
use rankwire_engine::{NO_TAG, Receiver, Request, Source, Tag, Task, uninterrupted};

use super::call::Collective;
use crate::Error;
use crate::transfer::endpoint::Endpoint;
use crate::transfer::link::Encoded;
use crate::transfer::receiving::{Outcome, Receiving};
use crate::transfer::sending::Sending;
use crate::transfer::target::ValueTarget;

/// The messages that a member receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Incoming {
    /// So many, from any members.
    Count(usize),
    /// One from this member.
    From(usize),
    /// All that are sent to it. Every member says so, and a barrier tells when that is all.
    Unknown,
}

impl Collective<'_> {
    /// Sends each value to its rank, and returns what arrives, ordered by source and then as sent.
    /// A refused value is an error only once everything has moved.
    pub(super) fn move_messages<'v, T: Decode>(
        &self,
        encoded: impl IntoIterator<Item = (usize, Encoded<'v>)>,
        expected: Incoming,
    ) -> Result<Vec<(usize, T)>, Error> {
        let endpoint = self.private_endpoint()?;
        let mut transfers = Transfers::new(endpoint, expected);
        uninterrupted(|| {
            for (dest, value) in encoded {
                // SAFETY: nothing returns or unwinds from here before the sends are finished.
                transfers.sends.push(unsafe { endpoint.sends.start(dest, NO_TAG, value, None) });
                if expected == Incoming::Unknown {
                    transfers.unacknowledged.push_back(dest);
                }
            }
            transfers.sends.reverse();
            self.operation.wait(|_| transfers.advance().then_some(()));
        });
        let mut arrived: Vec<_> = transfers.outcomes.into_iter().zip(transfers.receives).collect();
        arrived.sort_by_key(|((envelope, _), _)| envelope.source());
        let values = arrived.into_iter().map(|((envelope, result), (_, target))| {
            let (sender, size) = (envelope.source(), envelope.size());
            result.map_err(|cause| Error::refused_share(&self.operation, sender, size, cause))?;
            Ok((sender, target.take()))
        });
        values.collect()
    }

    /// [`move_messages`](Self::move_messages) where the sources are known.
    pub(super) fn move_values<'v, T: Decode>(
        &self,
        encoded: impl IntoIterator<Item = (usize, Encoded<'v>)>,
        expected: Incoming,
    ) -> Result<Vec<T>, Error> {
        Ok(self.move_messages(encoded, expected)?.into_iter().map(|(_, value)| value).collect())
    }
}

struct Transfers<'a, T> {
    endpoint: &'a Endpoint,
    expected: Incoming,
    /// Those that may be unfinished, the oldest last.
    sends: Vec<Rc<Sending>>,
    receives: Vec<(Rc<Receiving>, Rc<ValueTarget<'a, T>>)>,
    /// The outcomes of `receives`, in order, as far as those have finished.
    outcomes: Vec<Outcome>,
    /// Where the heads went for whose acknowledgement no receive has been posted, and the receive
    /// that has.
    unacknowledged: VecDeque<usize>,
    acknowledgement: Request,
    barrier: Option<Request>,
}

impl<'a, T: Decode> Transfers<'a, T> {
    fn new(endpoint: &'a Endpoint, expected: Incoming) -> Self {
        let (sends, receives, outcomes, unacknowledged, acknowledgement, barrier) =
            Default::default();
        Self {
            endpoint,
            expected,
            sends,
            receives,
            outcomes,
            unacknowledged,
            acknowledgement,
            barrier,
        }
    }

    fn advance(&mut self) -> bool {
        while self.sends.pop_if(|send| send.advance()).is_some() {}
        let all_matched = self.match_heads();
        while let Some((receive, _)) = self.receives.get(self.outcomes.len())
            && let Some(outcome) = receive.poll()
        {
            self.outcomes.push(outcome);
        }
        all_matched && self.sends.is_empty() && self.outcomes.len() == self.receives.len()
    }

    /// Says whether no more can come.
    fn match_heads(&mut self) -> bool {
        let (source, count) = match self.expected {
            Incoming::Count(count) => (Source::Any, count),
            Incoming::From(rank) => (Source::Rank(rank), 1),
            Incoming::Unknown => (Source::Any, usize::MAX),
        };
        let (link, acknowledges) = (&self.endpoint.link, self.expected == Incoming::Unknown);
        while self.receives.len() < count
            && let Some(head) = link.mailbox.try_match(source, Tag::Any)
        {
            if acknowledges {
                link.side.acknowledge(head.envelope().source());
            }
            let target = Rc::new(ValueTarget::owning(None));
            // SAFETY: the wait ends only when the receives have, and no target is opened before.
            let receive = unsafe { self.endpoint.receives.to(target.clone()) };
            self.receives.push((Rc::clone(&receive), target));
            receive.matched(head);
        }
        if !acknowledges {
            return self.receives.len() == count;
        }
        // A member enters the barrier when all its heads have been matched. So after the barrier,
        // no head is on its way.
        while self.acknowledgement.test() {
            let Some(dest) = self.unacknowledged.pop_front() else {
                return self.barrier.get_or_insert_with(|| link.side.start_barrier()).test();
            };
            self.acknowledgement = link.side.start_acknowledged_by(dest);
        }
        false
    }
}
