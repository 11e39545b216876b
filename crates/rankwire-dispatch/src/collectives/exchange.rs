//! Messages to members that do not know that they will get any.

use rankwire_codec::{Decode, Encode};
use rankwire_engine::Remaining;
use rustc_hash::FxHashMap;

use super::call::Collective;
use super::fused::Route;
use super::messages::Incoming;
use crate::{Dispatcher, Error};

/// The values that a member has received, each beside its source, unless it has refused one.
type Arrivals<T> = Result<Vec<(usize, T)>, Error>;

impl Dispatcher {
    /// Sends each value to the rank beside it, and returns those that were sent to this rank, each
    /// beside its source. They are ordered by source, and those of one source as it gave them.
    /// Collective.
    ///
    /// A member's work follows the number of its messages, and not the size of the group: each is
    /// acknowledged, and then comes one `MPI_Ibarrier`. If all are few and small, the agreement carries them.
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
        Collective::begin(self, "exchange", None)?.exchange(&outgoing)?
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
        let mut leaving: FxHashMap<usize, Vec<T>> = FxHashMap::default();
        let staying = Remaining::extract(
            items,
            |item| Some(owner(item)).filter(|&dest| dest != rank),
            |dest, item| leaving.entry(dest).or_default().push(item),
        );
        let leaving = Vec::from_iter(leaving);
        let arrived = collective
            .exchange(&leaving)
            .and_then(|arrived| collective.confirm::<Vec<T>, _>(arrived));
        let mut arrived = match arrived {
            Ok(arrived) => arrived,
            Err(error) => {
                drop(staying);
                items.extend(leaving.into_iter().flat_map(|(_, part)| part));
                return Err(error);
            }
        };
        let after = arrived.split_off(arrived.partition_point(|(source, _)| *source < rank));
        staying.prepend(arrived.into_iter().map(|(_, part)| part).collect());
        items.reserve(after.iter().map(|(_, part)| part.len()).sum());
        after.into_iter().for_each(|(_, mut part)| items.append(&mut part));
        Ok(())
    }
}

impl Collective<'_> {
    /// Sends each value to its rank. An outer error is every member's, and an inner one this member's.
    fn exchange<T: Encode + Decode>(
        &mut self,
        outgoing: &[(usize, T)],
    ) -> Result<Arrivals<T>, Error> {
        let size = self.post.size();
        let encoded = outgoing.iter().map(|(dest, value)| match *dest < size {
            true => self.encode(value),
            false => Err(format!("there is no rank {dest} in a group of {size}")),
        });
        Ok(match self.offer::<T>(encoded.collect(), Some(&|index| Some(outgoing[index].0)))? {
            Route::Arrived(pieces) => self.decode_addressed(&pieces),
            Route::Follow(encoded, _) => {
                let dests = outgoing.iter().map(|&(dest, _)| dest);
                self.move_messages(dests.zip(encoded), Incoming::Unknown)
            }
        })
    }
}
