//! `MPI_Type_create_subarray`, which the `mpi` crate lacks.

use std::ffi::c_int;

use anyhow::Result;
use mpi::datatype::UserDatatype;
use mpi::raw::FromRaw;
use rankwire_datatype::{call, ffi};

/// A `block` of a 3-D array of `f64` in C order, from `start` on.
pub fn subarray(shape: [usize; 3], block: [usize; 3], start: [usize; 3]) -> Result<UserDatatype> {
    let lists = [shape, block, start].map(|list| list.map(|number| number as c_int));
    let [shape, block, start] = lists.each_ref().map(|list| list.as_ptr());
    // SAFETY: each list has three entries, and the new datatype is committed and handed over.
    unsafe {
        let (order, mut raw) = (ffi::MPI_ORDER_C as c_int, ffi::RSMPI_DATATYPE_NULL);
        call!(MPI_Type_create_subarray(
            3,
            shape,
            block,
            start,
            order,
            ffi::RSMPI_DOUBLE,
            &mut raw
        ))?;
        call!(MPI_Type_commit(&mut raw))?;
        Ok(UserDatatype::from_raw(raw))
    }
}
