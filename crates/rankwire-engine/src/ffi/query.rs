//! What MPI knows about itself and about this process.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use rankwire_datatype::lifetime::ensure_running;
use rankwire_datatype::{call, ffi};

use crate::address::MAX_TAG;
use crate::error::ErrorKind;

pub(crate) fn world_rank() -> Result<usize, ErrorKind> {
    ensure_running()?;
    let mut rank = 0;
    // SAFETY: MPI is running.
    unsafe { call!(MPI_Comm_rank(ffi::RSMPI_COMM_WORLD, &mut rank)) }?;
    Ok(rank as usize)
}

pub(crate) fn world_size() -> Result<usize, ErrorKind> {
    ensure_running()?;
    let mut size = 0;
    // SAFETY: MPI is running.
    unsafe { call!(MPI_Comm_size(ffi::RSMPI_COMM_WORLD, &mut size)) }?;
    Ok(size as usize)
}

/// The highest tag that this MPI takes.
pub(crate) fn tag_bound() -> Result<u32, ErrorKind> {
    ensure_running()?;
    let (mut bound, mut found): (*mut c_int, c_int) = (null_mut(), 0);
    // SAFETY: the value of this attribute is the address of an int that lives as long as MPI.
    unsafe {
        let value = (&raw mut bound).cast();
        call!(MPI_Comm_get_attr(ffi::RSMPI_COMM_WORLD, ffi::RANKWIRE_TAG_UB, value, &mut found))?;
        Ok(if found == 0 { MAX_TAG } else { *bound as u32 })
    }
}

/// The MPI library's account of itself. MPI need not be running.
pub fn library_version() -> Result<String, ErrorKind> {
    let mut text = vec![0_u8; ffi::MPI_MAX_LIBRARY_VERSION_STRING as usize + 1];
    // SAFETY: the buffer has the length that MPI asks for, and the call is allowed at any time.
    unsafe { call!(MPI_Get_library_version(text.as_mut_ptr().cast(), &mut 0)) }?;
    Ok(until_nul(&text))
}

/// The name of this host.
pub fn processor_name() -> Result<String, ErrorKind> {
    ensure_running()?;
    let mut text = vec![0_u8; ffi::MPI_MAX_PROCESSOR_NAME as usize + 1];
    // SAFETY: the buffer has the length that MPI asks for.
    unsafe { call!(MPI_Get_processor_name(text.as_mut_ptr().cast(), &mut 0)) }?;
    Ok(until_nul(&text))
}

fn until_nul(text: &[u8]) -> String {
    CStr::from_bytes_until_nul(text).unwrap_or_default().to_string_lossy().into_owned()
}
