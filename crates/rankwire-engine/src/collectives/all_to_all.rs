//! From every member, a share for each.

use rankwire_layout::Element;

use super::entry::{call, enter_with_largest, is_large};
use super::scatter::{equal_share, one_part_each};
use crate::error::Error;
use crate::ffi::collective::Scratch;
use crate::ffi::span::refill;
use crate::operation::Operation;
use crate::ragged::{Ragged, part};

impl Operation<'_> {
    /// `MPI_Alltoall` of equal shares of `data`.
    pub fn all_to_all<T: Element>(
        mut self,
        data: &[T],
        received: &mut Vec<T>,
    ) -> Result<(), Error> {
        let comm = self.comm();
        let check = equal_share(data.len(), comm.size);
        let offer = check.as_ref().map(|_| 0).map_err(String::as_str);
        self.enter(call::<T>(None, Some(data.len())), offer)?;
        self.trace(T::SHAPE, size_of_val(data));
        let len = data.len() / comm.size;
        let share = |peer: usize| peer * len..(peer + 1) * len;
        // SAFETY: the members have agreed on the type and the length.
        self.check(unsafe {
            refill(received, data.len(), |room| {
                if is_large::<T>(data.len()) {
                    comm.all_to_all_large(data, share, room, share)
                } else {
                    comm.scatter(None, data, room.cast(), len)
                }
            })
        })
    }

    /// `MPI_Alltoallv`, after an `MPI_Alltoall` of the lengths.
    pub fn all_to_all_ragged<T: Element>(
        mut self,
        parts: &Ragged<T>,
        received: &mut Ragged<T>,
    ) -> Result<(), Error> {
        let comm = self.comm();
        let longest = parts.iter().map(<[T]>::len).max().unwrap_or(0);
        let offer = one_part_each(parts, comm.size).map(|()| longest);
        let longest = enter_with_largest(&mut self, call::<T>(None, None), offer)?;
        self.trace(T::SHAPE, size_of_val(parts.values()));
        let Scratch { lengths, sent, received: counts, .. } =
            &mut *self.channel.scratch.borrow_mut();
        lengths.clear();
        lengths.extend(parts.iter().map(<[T]>::len));
        lengths.resize(2 * comm.size, 0);
        let (outgoing, incoming) = lengths.split_at_mut(comm.size);
        // SAFETY: every member has agreed, and has a length for each.
        self.check(unsafe { comm.scatter(None, outgoing, incoming.as_mut_ptr(), 1) })?;
        // SAFETY: each member has room for its parts, and all choose the call by the same number.
        self.check(unsafe {
            received.refill(incoming, |room, ends| {
                if is_large::<T>(longest.saturating_mul(comm.size)) {
                    let sent = |peer: usize| part(&parts.ends, peer);
                    comm.all_to_all_large(&parts.values, sent, room, |peer| part(ends, peer))
                } else {
                    sent.set::<T>(&parts.ends);
                    counts.set::<T>(ends);
                    comm.all_to_all_ragged(&parts.values, sent, room, counts)
                }
            })
        })
    }
}
