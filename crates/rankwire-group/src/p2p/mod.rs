//! Messages of plain elements between two members.

mod batch;
mod halo;
mod pending_recv;
mod pending_send;
mod receive;
mod send;

pub use batch::{Batch, PendingBatch};
pub use halo::Halo;
pub use pending_recv::PendingRecv;
pub use pending_send::PendingSend;

/// Empties `vector`, and returns uninitialised room for `len` elements in it.
#[inline]
pub(crate) fn room<T: Copy>(vector: &mut Vec<T>, len: usize) -> *mut [T] {
    vector.clear();
    if vector.capacity() < len {
        // Growing would copy the old contents.
        *vector = Vec::new();
        vector.reserve_exact(len);
    }
    std::ptr::slice_from_raw_parts_mut(vector.as_mut_ptr(), len)
}
