//! From one member to all.

use rankwire_layout::Element;

use super::{call, enter_with_largest, refill};
use crate::operation::Operation;
use crate::{Error, Group};

impl Group {
    /// Overwrites `data` with the root's, which has the same length, by `MPI_Bcast`. Collective.
    pub fn broadcast<T: Element>(&self, root: usize, data: &mut [T]) -> Result<(), Error> {
        let mut operation = Operation::begin(self, "broadcast")?;
        operation.enter(call::<T>(Some(root), Some(data.len())), Ok(0))?;
        operation.trace(T::SHAPE, size_of_val(data));
        // SAFETY: the members have agreed on the root, the type and the length.
        operation
            .check(unsafe { operation.wire().comm.broadcast(root, data.as_mut_ptr(), data.len()) })
    }

    /// Makes `data` equal to the root's, whatever its length, by `MPI_Bcast`. Collective.
    pub fn broadcast_vec<T: Element>(&self, root: usize, data: &mut Vec<T>) -> Result<(), Error> {
        let mut operation = Operation::begin(self, "broadcast_vec")?;
        let comm = &operation.wire().comm;
        let offer = if comm.rank == root { data.len() } else { 0 };
        let len = enter_with_largest(&mut operation, call::<T>(Some(root), None), Ok(offer))?;
        operation.trace(T::SHAPE, len * size_of::<T>());
        // SAFETY: the members have agreed on the root and the type, and all have room for its length.
        operation.check(unsafe {
            if comm.rank == root {
                comm.broadcast(root, data.as_mut_ptr(), len)
            } else {
                refill(data, len, |room| comm.broadcast(root, room.cast::<T>(), len))
            }
        })
    }
}
