//! Messages to members that do not know that they will get any.

use std::cell::Cell;

use rankwire_codec::{Decode, Encode};
use rustc_hash::FxHashMap;

use super::call::Collective;
use super::messages::Incoming;
use crate::transfer::link::Encoded;
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Sends each value to the rank beside it, and returns those that were sent to this rank, each
    /// beside its source. They are ordered by source, and those of one source as it gave them.
    /// Collective.
    ///
    /// A member's work follows the number of its messages, and not the size of the group: each is
    /// acknowledged, and then comes one `MPI_Ibarrier`.
    ///
    /// ```no_run
    /// # fn ring(post: &rankwire_dispatch::Dispatcher) -> anyhow::Result<()> {
    /// let next = (post.rank() + 1) % post.size();
    /// for (source, greeting) in post.exchange([(next, String::from("hello"))])? {
    ///     println!("rank {source} says {greeting}");
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If any member names a rank that the group does not have. Nothing is sent then. A value
    /// that is refused is an error only on the member that it was sent to.
    pub fn exchange<T: Encode + Decode>(
        &self,
        outgoing: impl IntoIterator<Item = (usize, T)>,
    ) -> Result<Vec<(usize, T)>, Error> {
        let outgoing: Vec<(usize, T)> = outgoing.into_iter().collect();
        let mut collective = Collective::begin(self, "exchange", None)?;
        let encoded = collective.address(&outgoing)?;
        collective.move_messages(encoded, Incoming::Unknown)
    }

    /// Moves each item to the rank that `owner` names, so that `items` holds those that this rank
    /// owns. They are ordered by the rank that had them, and then as they were there. Collective.
    ///
    /// It is an [`exchange`](Self::exchange) of one vector for each destination. Items that stay
    /// are not encoded.
    ///
    /// # Errors
    ///
    /// On every member, if one names a rank that the group does not have, or refuses what it is
    /// sent. Each then has the items that it had, perhaps in another order.
    pub fn redistribute<T: Encode + Decode>(
        &self,
        items: &mut Vec<T>,
        mut owner: impl FnMut(&T) -> usize,
    ) -> Result<(), Error> {
        let (mut collective, rank) = (Collective::begin(self, "redistribute", None)?, self.rank());
        let dest = Cell::new(rank);
        let leaves = |item: &mut T| {
            dest.set(owner(item));
            dest.get() != rank
        };
        let mut leaving: FxHashMap<usize, Vec<T>> = FxHashMap::default();
        for item in items.extract_if(.., leaves) {
            leaving.entry(dest.get()).or_default().push(item);
        }
        let leaving = Vec::from_iter(leaving);
        let arrived = collective.address(&leaving).and_then(|encoded| {
            let arrived = collective.move_messages::<Vec<T>>(encoded, Incoming::Unknown);
            collective.confirm::<Vec<T>, _>(arrived)
        });
        let arrived = arrived
            .inspect_err(|_| items.extend(leaving.into_iter().flat_map(|(_, part)| part)))?;

        let total: usize = arrived.iter().map(|(_, part)| part.len()).sum();
        items.reserve(total);
        let (mut before, mut after) = (Vec::new(), arrived.into_iter().peekable());
        while let Some((_, mut part)) = after.next_if(|(source, _)| *source < rank) {
            before.append(&mut part);
        }
        items.splice(..0, before);
        after.for_each(|(_, mut part)| items.append(&mut part));
        Ok(())
    }
}

impl Collective<'_> {
    /// Encodes each value for its rank, and agrees that every member could.
    fn address<'v, T: Encode>(
        &mut self,
        outgoing: &'v [(usize, T)],
    ) -> Result<Vec<(usize, Encoded<'v>)>, Error> {
        let size = self.post.size();
        let encoded = outgoing.iter().map(|(dest, value)| match *dest < size {
            true => self.encode(value),
            false => Err(format!("there is no rank {dest} in a group of {size}")),
        });
        let (encoded, _) = self.offer::<T>(encoded.collect())?;
        Ok(outgoing.iter().map(|&(dest, _)| dest).zip(encoded).collect())
    }
}
