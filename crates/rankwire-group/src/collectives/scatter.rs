//! From one member, a share for each.

use rankwire_layout::Element;

use super::{Scratch, call, enter_with_largest, fresh, is_large, part, refill};
use crate::operation::Operation;
use crate::{Error, Group, Ragged};

impl Group {
    /// Cuts the root's `all` into equal shares and gives each member its own, by `MPI_Scatter`.
    /// The others' `all` is ignored. Collective.
    ///
    /// # Errors
    ///
    /// On every member, if the root's elements do not divide evenly.
    pub fn scatter<T: Element>(&self, root: usize, all: &[T]) -> Result<Vec<T>, Error> {
        fresh(|share| self.scatter_into(root, all, share))
    }

    /// [`scatter`](Self::scatter) into a vector whose memory is reused.
    pub fn scatter_into<T: Element>(
        &self,
        root: usize,
        all: &[T],
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        let mut operation = Operation::begin(self, "scatter")?;
        let comm = &operation.wire().comm;
        let all = if comm.rank == root { all } else { &[] };
        let offer = equal_share(all.len(), comm.size);
        let len = enter_with_largest(&mut operation, call::<T>(Some(root), None), offer)?;
        operation.trace(T::SHAPE, len * size_of::<T>());
        // SAFETY: the members have agreed on the root and the type, and all know the length.
        operation.check(unsafe {
            refill(share, len, |room| {
                if is_large::<T>(len * comm.size) {
                    let each = all.len() / comm.size;
                    let received = |peer: usize| 0..if peer == root { len } else { 0 };
                    comm.all_to_all_large(
                        (all, |peer| peer * each..(peer + 1) * each),
                        (room, received),
                    )
                } else {
                    comm.scatter(Some(root), all, room.cast(), len)
                }
            })
        })
    }

    /// Gives each member its part of the root's `parts`, by `MPI_Scatterv`. The others' `parts` are
    /// ignored. Collective.
    ///
    /// # Errors
    ///
    /// On every member, unless the root has one part for each.
    pub fn scatter_ragged<T: Element>(
        &self,
        root: usize,
        parts: &Ragged<T>,
    ) -> Result<Vec<T>, Error> {
        fresh(|share| self.scatter_ragged_into(root, parts, share))
    }

    /// [`scatter_ragged`](Self::scatter_ragged) into a vector whose memory is reused.
    pub fn scatter_ragged_into<T: Element>(
        &self,
        root: usize,
        parts: &Ragged<T>,
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        let mut operation = Operation::begin(self, "scatter_ragged")?;
        let (comm, no_parts) = (&operation.wire().comm, Ragged::new());
        let is_root = comm.rank == root;
        let parts = if is_root { parts } else { &no_parts };
        let offer = if is_root { one_part_each(parts, comm.size) } else { Ok(()) };
        let offer = offer.map(|()| parts.values.len());
        let total = enter_with_largest(&mut operation, call::<T>(Some(root), None), offer)?;
        let Scratch { lengths, sent, .. } = &mut *operation.wire().scratch.borrow_mut();
        lengths.clear();
        lengths.extend(parts.iter().map(<[T]>::len));
        let mut len = 0_usize;
        // SAFETY: the members have agreed on the root, which has a length for each.
        operation.check(unsafe { comm.scatter(Some(root), lengths, &raw mut len, 1) })?;
        operation.trace(T::SHAPE, len * size_of::<T>());
        // SAFETY: each member has room for its part, and all choose the call by the same number.
        operation.check(unsafe {
            refill(share, len, |room| {
                if is_large::<T>(total) {
                    let sent = |peer: usize| if is_root { part(&parts.ends, peer) } else { 0..0 };
                    let received = |peer: usize| 0..if peer == root { len } else { 0 };
                    comm.all_to_all_large((&parts.values, sent), (room, received))
                } else {
                    sent.set::<T>(&parts.ends);
                    comm.scatter_ragged(root, &parts.values, sent, room)
                }
            })
        })
    }
}

pub(super) fn equal_share(len: usize, size: usize) -> Result<usize, String> {
    if len.is_multiple_of(size) {
        Ok(len / size)
    } else {
        Err(format!("{len} elements do not divide among {size} ranks"))
    }
}

pub(super) fn one_part_each<T>(parts: &Ragged<T>, size: usize) -> Result<(), String> {
    if parts.len() == size {
        Ok(())
    } else {
        Err(format!("{} parts for {size} ranks", parts.len()))
    }
}
