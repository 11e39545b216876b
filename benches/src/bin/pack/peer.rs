//! MPI's side.

use anyhow::{Result, ensure};
use mpi::datatype::UserDatatype;
use mpi::raw::AsRaw;
use rankwire_datatype::{call, ffi};

pub fn pack(datatype: &UserDatatype, scattered: &[u8], packed: &mut [u8]) -> Result<()> {
    check(datatype, scattered)?;
    let (len, mut position) = (packed.len().try_into()?, 0);
    let (from, to) = (scattered.as_ptr().cast(), packed.as_mut_ptr().cast());
    // SAFETY: the datatype lies within `scattered`, and MPI is told the length of `packed`.
    unsafe {
        call!(MPI_Pack(from, 1, datatype.as_raw(), to, len, &mut position, ffi::RSMPI_COMM_SELF))
    }?;
    Ok(())
}

pub fn unpack(datatype: &UserDatatype, packed: &[u8], scattered: &mut [u8]) -> Result<()> {
    check(datatype, scattered)?;
    let (len, mut position) = (packed.len().try_into()?, 0);
    let (from, to) = (packed.as_ptr().cast(), scattered.as_mut_ptr().cast());
    // SAFETY: as in `pack`.
    unsafe {
        call!(MPI_Unpack(from, len, &mut position, to, 1, datatype.as_raw(), ffi::RSMPI_COMM_SELF))
    }?;
    Ok(())
}

/// MPI keeps these bounds in the datatype, so asking takes nanoseconds.
fn check(datatype: &UserDatatype, scattered: &[u8]) -> Result<()> {
    let (mut low, mut extent) = (0, 0);
    // SAFETY: the datatype is live.
    unsafe { call!(MPI_Type_get_true_extent(datatype.as_raw(), &mut low, &mut extent)) }?;
    ensure!(low >= 0 && (low + extent) as usize <= scattered.len(), "the buffer is too short");
    Ok(())
}
