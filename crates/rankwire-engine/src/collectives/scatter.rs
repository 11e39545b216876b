//! From one member, a share for each.

use rankwire_layout::Element;

use super::entry::{call, enter_with_largest, is_large};
use crate::error::Error;
use crate::ffi::collective::Scratch;
use crate::ffi::span::refill;
use crate::operation::Operation;
use crate::ragged::{Ragged, part};

impl Operation<'_> {
    /// `MPI_Scatter` of equal shares of the root's `all`.
    pub fn scatter<T: Element>(
        mut self,
        root: usize,
        all: &[T],
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        let comm = self.comm();
        let all = if comm.rank == root { all } else { &[] };
        let offer = equal_share(all.len(), comm.size);
        let len = enter_with_largest(&mut self, call::<T>(Some(root), None), offer)?;
        self.trace(T::SHAPE, len * size_of::<T>());
        // SAFETY: the members have agreed on the root and the type, and all know the length.
        self.check(unsafe {
            refill(share, len, |room| {
                if is_large::<T>(len * comm.size) {
                    let each = all.len() / comm.size;
                    let received = |peer: usize| 0..if peer == root { len } else { 0 };
                    comm.all_to_all_large(
                        all,
                        |peer| peer * each..(peer + 1) * each,
                        room,
                        received,
                    )
                } else {
                    comm.scatter(Some(root), all, room.cast(), len)
                }
            })
        })
    }

    /// `MPI_Scatterv`, after an `MPI_Scatter` of the lengths.
    pub fn scatter_ragged<T: Element>(
        mut self,
        root: usize,
        parts: &Ragged<T>,
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        let (comm, no_parts) = (self.comm(), Ragged::new());
        let is_root = comm.rank == root;
        let parts = if is_root { parts } else { &no_parts };
        let offer = if is_root { one_part_each(parts, comm.size) } else { Ok(()) };
        let offer = offer.map(|()| parts.values.len());
        let total = enter_with_largest(&mut self, call::<T>(Some(root), None), offer)?;
        let Scratch { lengths, sent, .. } = &mut *self.channel.scratch.borrow_mut();
        lengths.clear();
        lengths.extend(parts.iter().map(<[T]>::len));
        let mut len = 0_usize;
        // SAFETY: the members have agreed on the root, which has a length for each.
        self.check(unsafe { comm.scatter(Some(root), lengths, &raw mut len, 1) })?;
        self.trace(T::SHAPE, len * size_of::<T>());
        // SAFETY: each member has room for its part, and all choose the call by the same number.
        self.check(unsafe {
            refill(share, len, |room| {
                if is_large::<T>(total) {
                    let sent = |peer: usize| if is_root { part(&parts.ends, peer) } else { 0..0 };
                    let received = |peer: usize| 0..if peer == root { len } else { 0 };
                    comm.all_to_all_large(&parts.values, sent, room, received)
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
