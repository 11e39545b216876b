//! The messages of one collective: all sends and receives at once, until all are finished.

use std::rc::Rc;

use rankwire_codec::Decode;
use rankwire_group::hooks::{Receiver, Request, Task, as_step};
use rankwire_group::{NO_TAG, Source, Tag};

use super::Collective;
use crate::Error;
use crate::transfer::{Link, Mode, Outcome, Parcel, Receiving, Sending, Slot, or_fail};

/// The messages that a member receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expected {
    /// So many, from any members.
    Count(usize),
    /// One from this member.
    From(usize),
    /// All that are sent to it. Every member says so, and a barrier tells when that is all.
    Unknown,
}

impl Collective<'_> {
    /// Sends each parcel to its rank, and returns what arrives, ordered by source and then as sent.
    /// A refused value is an error only once everything has moved.
    pub(super) fn round<'v, T: Decode>(
        &self,
        parcels: impl IntoIterator<Item = (usize, Parcel<'v>)>,
        expected: Expected,
    ) -> Result<Vec<(usize, T)>, Error> {
        let link = self.private_link()?;
        let mode = if expected == Expected::Unknown { Mode::Synchronous } else { Mode::Standard };
        let mut round = Round::new(link, expected);
        as_step(|| {
            // SAFETY: nothing returns or unwinds from here before the sends are finished.
            let send = |(dest, parcel)| unsafe {
                Sending::start(link, (dest, NO_TAG), parcel, None, mode)
            };
            round.sends.extend(parcels.into_iter().map(send));
            round.sends.reverse();
            self.operation.wait(|_| round.advance().then_some(()));
        });
        let mut arrived: Vec<_> = round.outcomes.into_iter().zip(round.receives).collect();
        arrived.sort_by_key(|((envelope, _), _)| envelope.source());
        let values = arrived.into_iter().map(|((envelope, result), (_, slot))| {
            let share = (envelope.source(), envelope.size());
            result.map_err(|cause| Error::refused_share(&self.operation, share, cause))?;
            Ok((envelope.source(), slot.take()))
        });
        values.collect()
    }

    /// A [`round`](Self::round) in which the sources are known.
    pub(super) fn round_of<'v, T: Decode>(
        &self,
        parcels: impl IntoIterator<Item = (usize, Parcel<'v>)>,
        expected: Expected,
    ) -> Result<Vec<T>, Error> {
        Ok(self.round(parcels, expected)?.into_iter().map(|(_, value)| value).collect())
    }
}

struct Round<'a, T> {
    link: &'a Rc<Link>,
    expected: Expected,
    /// Those that may be unfinished, the oldest last.
    sends: Vec<Rc<Sending>>,
    receives: Vec<(Rc<Receiving>, Rc<Slot<'a, T>>)>,
    /// Those of the first receives.
    outcomes: Vec<Outcome>,
    barrier: Option<Request>,
}

impl<'a, T: Decode> Round<'a, T> {
    fn new(link: &'a Rc<Link>, expected: Expected) -> Self {
        let (sends, receives, outcomes) = Default::default();
        Self { link, expected, sends, receives, outcomes, barrier: None }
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
            Expected::Count(count) => (Source::Any, count),
            Expected::From(rank) => (Source::Rank(rank), 1),
            Expected::Unknown => (Source::Any, usize::MAX),
        };
        let wire = &self.link.wire;
        while self.receives.len() < count
            && let Some(head) =
                wire.peek(source, Tag::Any).and_then(|_| wire.take_queued(source, Tag::Any))
        {
            let slot = Rc::new(Slot::owning(None));
            // SAFETY: the round ends only when its receives have, and opens no slot before that.
            let receive = unsafe { Receiving::new(self.link, slot.clone()) };
            self.receives.push((Rc::clone(&receive), slot));
            receive.matched(head);
        }
        if self.expected != Expected::Unknown {
            return self.receives.len() == count;
        }
        // A synchronous send ends only when its head is matched. So once every member's have ended,
        // none is left on the way.
        self.sends.is_empty()
            && self.barrier.get_or_insert_with(|| or_fail(wire.start_side_barrier())).test()
    }
}
