//! From every member, a share for each.

use rankwire_layout::Element;

use super::scatter::{equal_share, one_part_each};
use super::{Scratch, call, enter_with_largest, fresh, is_large, part, refill};
use crate::operation::Operation;
use crate::{Error, Group, Ragged};

impl Group {
    /// Cuts `data`, of one length on all members, into equal shares and sends each member its own,
    /// by `MPI_Alltoall`. Returns the shares for this member in rank order. Collective.
    ///
    /// # Errors
    ///
    /// If the elements do not divide evenly.
    pub fn all_to_all<T: Element>(&self, data: &[T]) -> Result<Vec<T>, Error> {
        fresh(|received| self.all_to_all_into(data, received))
    }

    /// [`all_to_all`](Self::all_to_all) into a vector whose memory is reused.
    pub fn all_to_all_into<T: Element>(
        &self,
        data: &[T],
        received: &mut Vec<T>,
    ) -> Result<(), Error> {
        let mut operation = Operation::begin(self, "all_to_all")?;
        let comm = &operation.wire().comm;
        let check = equal_share(data.len(), comm.size);
        let offer = check.as_ref().map(|_| 0).map_err(String::as_str);
        operation.enter(call::<T>(None, Some(data.len())), offer)?;
        operation.trace(T::SHAPE, size_of_val(data));
        let len = data.len() / comm.size;
        let share = |peer: usize| peer * len..(peer + 1) * len;
        // SAFETY: the members have agreed on the type and the length.
        operation.check(unsafe {
            refill(received, data.len(), |room| {
                if is_large::<T>(data.len()) {
                    comm.all_to_all_large((data, share), (room, share))
                } else {
                    comm.scatter(None, data, room.cast(), len)
                }
            })
        })
    }

    /// Sends each member its part of `parts`, and returns the part from each, by `MPI_Alltoallv`.
    /// Collective.
    ///
    /// # Errors
    ///
    /// On every member, unless all have one part for each.
    pub fn all_to_all_ragged<T: Element>(&self, parts: &Ragged<T>) -> Result<Ragged<T>, Error> {
        fresh(|received| self.all_to_all_ragged_into(parts, received))
    }

    /// [`all_to_all_ragged`](Self::all_to_all_ragged) into parts whose memory is reused.
    pub fn all_to_all_ragged_into<T: Element>(
        &self,
        parts: &Ragged<T>,
        received: &mut Ragged<T>,
    ) -> Result<(), Error> {
        let mut operation = Operation::begin(self, "all_to_all_ragged")?;
        let comm = &operation.wire().comm;
        let longest = parts.iter().map(<[T]>::len).max().unwrap_or(0);
        let offer = one_part_each(parts, comm.size).map(|()| longest);
        let longest = enter_with_largest(&mut operation, call::<T>(None, None), offer)?;
        operation.trace(T::SHAPE, size_of_val(parts.values()));
        let Scratch { lengths, sent, received: counts, .. } =
            &mut *operation.wire().scratch.borrow_mut();
        lengths.clear();
        lengths.extend(parts.iter().map(<[T]>::len));
        lengths.resize(2 * comm.size, 0);
        let (outgoing, incoming) = lengths.split_at_mut(comm.size);
        // SAFETY: every member has agreed, and has a length for each.
        operation.check(unsafe { comm.scatter(None, outgoing, incoming.as_mut_ptr(), 1) })?;
        // SAFETY: each member has room for its parts, and all choose the call by the same number.
        operation.check(unsafe {
            received.refill(incoming, |room, ends| {
                if is_large::<T>(longest.saturating_mul(comm.size)) {
                    let sent = |peer: usize| part(&parts.ends, peer);
                    comm.all_to_all_large((&parts.values, sent), (room, |peer| part(ends, peer)))
                } else {
                    sent.set::<T>(&parts.ends);
                    counts.set::<T>(ends);
                    comm.all_to_all_ragged((&parts.values, sent), (room, counts))
                }
            })
        })
    }
}
