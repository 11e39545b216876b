//! From all members to one, or to all.

use rankwire_layout::Element;

use super::{Scratch, call, enter_with_largest, fresh, is_large, part, refill};
use crate::operation::Operation;
use crate::{Error, Group, Ragged};

impl Group {
    /// Gives the root every member's `share`, all of one length, in rank order, by `MPI_Gather`.
    /// The others get an empty vector. Collective.
    pub fn gather<T: Element>(&self, root: usize, share: &[T]) -> Result<Vec<T>, Error> {
        fresh(|all| self.gather_into(root, share, all))
    }

    /// [`gather`](Self::gather) into a vector whose memory is reused.
    pub fn gather_into<T: Element>(
        &self,
        root: usize,
        share: &[T],
        all: &mut Vec<T>,
    ) -> Result<(), Error> {
        gather(Operation::begin(self, "gather")?, Some(root), share, all)
    }

    /// Gives every member every member's `share`, all of one length, in rank order, by
    /// `MPI_Allgather`. Collective.
    pub fn all_gather<T: Element>(&self, share: &[T]) -> Result<Vec<T>, Error> {
        fresh(|all| self.all_gather_into(share, all))
    }

    /// [`all_gather`](Self::all_gather) into a vector whose memory is reused.
    pub fn all_gather_into<T: Element>(&self, share: &[T], all: &mut Vec<T>) -> Result<(), Error> {
        gather(Operation::begin(self, "all_gather")?, None, share, all)
    }

    /// Gives the root every member's `share`, of any length, by `MPI_Gatherv`. The others get no
    /// parts. Collective.
    pub fn gather_ragged<T: Element>(&self, root: usize, share: &[T]) -> Result<Ragged<T>, Error> {
        fresh(|all| self.gather_ragged_into(root, share, all))
    }

    /// [`gather_ragged`](Self::gather_ragged) into parts whose memory is reused.
    pub fn gather_ragged_into<T: Element>(
        &self,
        root: usize,
        share: &[T],
        all: &mut Ragged<T>,
    ) -> Result<(), Error> {
        gather_ragged(Operation::begin(self, "gather_ragged")?, Some(root), share, all)
    }

    /// Gives every member every member's `share`, of any length, by `MPI_Allgatherv`. Collective.
    pub fn all_gather_ragged<T: Element>(&self, share: &[T]) -> Result<Ragged<T>, Error> {
        fresh(|all| self.all_gather_ragged_into(share, all))
    }

    /// [`all_gather_ragged`](Self::all_gather_ragged) into parts whose memory is reused.
    pub fn all_gather_ragged_into<T: Element>(
        &self,
        share: &[T],
        all: &mut Ragged<T>,
    ) -> Result<(), Error> {
        gather_ragged(Operation::begin(self, "all_gather_ragged")?, None, share, all)
    }
}

#[inline]
fn gather<T: Element>(
    mut operation: Operation<'_>,
    root: Option<usize>,
    share: &[T],
    all: &mut Vec<T>,
) -> Result<(), Error> {
    operation.enter(call::<T>(root, Some(share.len())), Ok(0))?;
    operation.trace(T::SHAPE, size_of_val(share));
    let comm = &operation.wire().comm;
    let len_for = |rank: usize| if root.is_none_or(|root| root == rank) { share.len() } else { 0 };
    let len = len_for(comm.rank);
    // SAFETY: the members have agreed on the root, the type and the length.
    operation.check(unsafe {
        refill(all, len * comm.size, |room| {
            if is_large::<T>(share.len().saturating_mul(comm.size)) {
                let received = |peer: usize| peer * len..(peer + 1) * len;
                comm.all_to_all_large((share, |peer| 0..len_for(peer)), (room, received))
            } else {
                comm.gather(root, share, room.cast())
            }
        })
    })
}

fn gather_ragged<T: Element>(
    mut operation: Operation<'_>,
    root: Option<usize>,
    share: &[T],
    all: &mut Ragged<T>,
) -> Result<(), Error> {
    let longest = enter_with_largest(&mut operation, call::<T>(root, None), Ok(share.len()))?;
    operation.trace(T::SHAPE, size_of_val(share));
    let comm = &operation.wire().comm;
    let Scratch { lengths, received, .. } = &mut *operation.wire().scratch.borrow_mut();
    let receives = |rank: usize| root.is_none_or(|root| root == rank);
    let parts = if receives(comm.rank) { comm.size } else { 0 };
    // SAFETY: the members have agreed on the root and the type. Receivers learn every length
    // first, and all choose the call by the same number.
    operation.check(unsafe {
        refill(lengths, parts, |room| comm.gather(root, &[share.len()], room.cast())).and_then(
            |()| {
                all.refill(lengths, |room, ends| {
                    if is_large::<T>(longest.saturating_mul(comm.size)) {
                        let sent = |peer: usize| 0..if receives(peer) { share.len() } else { 0 };
                        let received =
                            |peer: usize| if parts == 0 { 0..0 } else { part(ends, peer) };
                        comm.all_to_all_large((share, sent), (room, received))
                    } else {
                        received.set::<T>(ends);
                        comm.gather_ragged(root, share, room, received)
                    }
                })
            },
        )
    })
}
