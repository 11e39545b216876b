//! Counting MPI's handles, which it has no call for.
//!
//! Every MPI keeps its handles in tables, reuses their places, and shows a place as the handle's
//! Fortran number. So the highest number among many new handles rises only if others stay in use.
//! Open MPI numbers datatypes and requests only when asked, so there they leak as memory alone.

use std::ffi::c_int;
use std::{mem, ptr};

use anyhow::Result;
use rankwire_datatype::{MpiError, call, ffi};

/// More than a round ever has in use at once, so that the new handles take every freed place.
const PROBES: usize = 256;

/// The highest number among new handles, which are freed again. `H` is a type of handle.
///
/// # Safety
///
/// Zero is a value of `H`, `make` sets a handle, and `number` and `free` take one that it has set.
unsafe fn highest<H: Copy>(
    make: impl Fn(*mut H) -> Result<(), MpiError>,
    number: unsafe extern "C" fn(H) -> c_int,
    free: unsafe extern "C" fn(*mut H) -> c_int,
) -> Result<u64> {
    // SAFETY: by the caller's promises. Each handle is freed once, after its last use.
    unsafe {
        let mut handles = [mem::zeroed::<H>(); PROBES];
        handles.iter_mut().try_for_each(|handle| make(handle))?;
        // MPICH keeps the kind of a handle in the upper bits.
        let places = handles.iter().map(|&handle| number(handle) as u64 & 0x03ff_ffff);
        let highest = places.max().unwrap_or(0);
        handles.iter_mut().try_for_each(|handle| ffi::check("freeing a handle", free(handle)))?;
        Ok(highest)
    }
}

pub fn communicators() -> Result<u64> {
    // SAFETY: a handle is a number or a pointer, MPI is running, and the three calls go together.
    unsafe {
        let make = |new| call!(MPI_Comm_dup(ffi::RSMPI_COMM_SELF, new));
        highest(make, ffi::RSMPI_Comm_c2f, ffi::MPI_Comm_free)
    }
}

pub fn datatypes() -> Result<u64> {
    // SAFETY: as for communicators.
    unsafe {
        let make = |new| call!(MPI_Type_contiguous(2, ffi::RSMPI_UINT8_T, new));
        highest(make, ffi::RSMPI_Type_c2f, ffi::MPI_Type_free)
    }
}

pub fn requests() -> Result<u64> {
    // SAFETY: as for communicators. The receives are never started, and have no buffer to touch.
    unsafe {
        let (byte, own) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_COMM_SELF);
        let make = |new| call!(MPI_Recv_init(ptr::null_mut(), 0, byte, 0, 0, own, new));
        highest(make, ffi::RSMPI_Request_c2f, ffi::MPI_Request_free)
    }
}
