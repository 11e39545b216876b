//! From all members to one, or to all.

use rankwire_layout::Element;

use super::entry::{call, enter_with_largest, is_large};
use crate::error::Error;
use crate::ffi::collective::Scratch;
use crate::ffi::span::refill;
use crate::operation::Operation;
use crate::ragged::{Ragged, part};

impl Operation<'_> {
    /// `MPI_Gather`, or without a root `MPI_Allgather`.
    #[inline]
    pub fn gather<T: Element>(
        mut self,
        root: Option<usize>,
        share: &[T],
        all: &mut Vec<T>,
    ) -> Result<(), Error> {
        self.enter(call::<T>(root, Some(share.len())), Ok(0))?;
        self.trace(T::SHAPE, size_of_val(share));
        let comm = self.comm();
        let len_for =
            |rank: usize| if root.is_none_or(|root| root == rank) { share.len() } else { 0 };
        let len = len_for(comm.rank);
        // SAFETY: the members have agreed on the root, the type and the length.
        self.check(unsafe {
            refill(all, len * comm.size, |room| {
                if is_large::<T>(share.len().saturating_mul(comm.size)) {
                    let received = |peer: usize| peer * len..(peer + 1) * len;
                    comm.all_to_all_large(share, |peer| 0..len_for(peer), room, received)
                } else {
                    comm.gather(root, share, room.cast())
                }
            })
        })
    }

    /// `MPI_Gatherv`, or without a root `MPI_Allgatherv`, after a gather of the lengths.
    pub fn gather_ragged<T: Element>(
        mut self,
        root: Option<usize>,
        share: &[T],
        all: &mut Ragged<T>,
    ) -> Result<(), Error> {
        let longest = enter_with_largest(&mut self, call::<T>(root, None), Ok(share.len()))?;
        self.trace(T::SHAPE, size_of_val(share));
        let comm = self.comm();
        let Scratch { lengths, received, .. } = &mut *self.channel.scratch.borrow_mut();
        let receives = |rank: usize| root.is_none_or(|root| root == rank);
        let parts = if receives(comm.rank) { comm.size } else { 0 };
        // SAFETY: the members have agreed on the root and the type. Receivers learn every length
        // first, and all choose the call by the same number.
        self.check(unsafe {
            refill(lengths, parts, |room| comm.gather(root, &[share.len()], room.cast())).and_then(
                |()| {
                    all.refill(lengths, |room, ends| {
                        if is_large::<T>(longest.saturating_mul(comm.size)) {
                            let sent =
                                |peer: usize| 0..if receives(peer) { share.len() } else { 0 };
                            let received =
                                |peer: usize| if parts == 0 { 0..0 } else { part(ends, peer) };
                            comm.all_to_all_large(share, sent, room, received)
                        } else {
                            received.set::<T>(ends);
                            comm.gather_ragged(root, share, room, received)
                        }
                    })
                },
            )
        })
    }
}
