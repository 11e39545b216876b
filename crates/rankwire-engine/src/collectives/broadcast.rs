//! From one member to all.

use rankwire_layout::Element;

use super::entry::{call, enter_with_largest};
use crate::error::Error;
use crate::ffi::span::refill;
use crate::operation::Operation;

impl Operation<'_> {
    /// `MPI_Bcast` of data of one length on all members.
    pub fn broadcast<T: Element>(mut self, root: usize, data: &mut [T]) -> Result<(), Error> {
        self.enter(call::<T>(Some(root), Some(data.len())), Ok(0))?;
        self.trace(T::SHAPE, size_of_val(data));
        // SAFETY: the members have agreed on the root, the type and the length.
        self.check(unsafe { self.comm().broadcast(root, data.as_mut_ptr(), data.len()) })
    }

    /// A bare `MPI_Bcast`, as a step of a larger collective.
    ///
    /// # Safety
    ///
    /// As for [`agreed`](Self::agreed).
    pub unsafe fn broadcast_agreed(&self, root: usize, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: by the caller's promise.
        self.check(unsafe { self.comm().broadcast(root, bytes.as_mut_ptr(), bytes.len()) })
    }

    /// `MPI_Bcast` of the root's `data`, whatever its length.
    pub fn broadcast_vec<T: Element>(
        mut self,
        root: usize,
        data: &mut Vec<T>,
    ) -> Result<(), Error> {
        let comm = self.comm();
        let offer = if comm.rank == root { data.len() } else { 0 };
        let len = enter_with_largest(&mut self, call::<T>(Some(root), None), Ok(offer))?;
        self.trace(T::SHAPE, len * size_of::<T>());
        // SAFETY: the members have agreed on the root and the type, and all have room for its length.
        self.check(unsafe {
            if comm.rank == root {
                comm.broadcast(root, data.as_mut_ptr(), len)
            } else {
                refill(data, len, |room| comm.broadcast(root, room.cast::<T>(), len))
            }
        })
    }
}
