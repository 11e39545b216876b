//! Asking MPI about a datatype.

use std::ffi::c_int;

use rankwire_datatype::{Datatype, call, ffi};

/// The size, the lower bound and the extent.
pub fn measure(datatype: &Datatype) -> (u64, i64, i64) {
    let (mut size, mut lower_bound, mut extent) = (0, 0, 0);
    // SAFETY: the datatype is live.
    unsafe {
        call!(MPI_Type_size_x(datatype.raw(), &mut size)).unwrap();
        call!(MPI_Type_get_extent_x(datatype.raw(), &mut lower_bound, &mut extent)).unwrap();
    }
    (size as u64, lower_bound as _, extent as _)
}

/// Whether this MPI visits every piece of a struct type when it commits one, which takes minutes for
/// billions of them.
pub fn commits_piece_by_piece() -> bool {
    mpi::environment::library_version().unwrap().contains("Intel")
}

/// The true lower bound and the true extent.
pub fn true_bounds(datatype: &Datatype) -> (i64, i64) {
    let (mut lower_bound, mut extent) = (0, 0);
    // SAFETY: the datatype is live.
    unsafe { call!(MPI_Type_get_true_extent_x(datatype.raw(), &mut lower_bound, &mut extent)) }
        .unwrap();
    (lower_bound as _, extent as _)
}

/// What `MPI_Pack` makes of `count` items whose displacement 0 is at `base` of `memory`.
pub fn pack(datatype: &Datatype, count: usize, memory: &[u8], base: i64) -> Vec<u8> {
    let ((size, _, extent), (low, width)) = (measure(datatype), true_bounds(datatype));
    let end = base + low + width + (count as i64 - 1) * extent;
    assert!(size == 0 || (base + low >= 0 && end <= memory.len() as i64));
    let (mut packed, mut position) = (vec![0_u8; size as usize * count + 8], 0);
    // SAFETY: by MPI's own account the items lie within `memory`, and fit in `packed`.
    unsafe {
        call!(MPI_Pack(
            memory.as_ptr().wrapping_offset(base as isize).cast(),
            count as c_int,
            datatype.raw(),
            packed.as_mut_ptr().cast(),
            packed.len() as c_int,
            &mut position,
            ffi::RSMPI_COMM_SELF
        ))
    }
    .unwrap();
    packed.truncate(position as usize);
    packed
}
