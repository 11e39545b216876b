//! Datatypes from MPI's own constructors, for the peers. None may outlive MPI.

use std::ffi::c_int;

use anyhow::{Context, Result};
use rankwire_datatype::{call, ffi};

/// From the header of the MPI in use.
const ORDER_C: c_int = ffi::MPI_ORDER_C as c_int;

pub(crate) fn word() -> ffi::MPI_Datatype {
    // SAFETY: a constant of the MPI library.
    unsafe { ffi::RSMPI_UINT64_T }
}

pub(crate) fn int(number: usize) -> Result<c_int> {
    number.try_into().context("MPI-IO counts in 32 bits")
}

/// A committed datatype of 8-byte words.
#[derive(Debug)]
pub(crate) struct MpiType(pub(crate) ffi::MPI_Datatype);

impl MpiType {
    pub(crate) fn words(len: usize) -> Result<Self> {
        // SAFETY: the output is a valid place.
        Self::made(|new| Ok(unsafe { call!(MPI_Type_contiguous(int(len)?, word(), new)) }?))
    }

    pub(crate) fn resized(self, extent: usize) -> Result<Self> {
        Self::made(|new| {
            // SAFETY: the type is alive, and the output is a valid place.
            Ok(unsafe { call!(MPI_Type_create_resized(self.0, 0, extent as _, new)) }?)
        })
    }

    pub(crate) fn subarray(all: [usize; 2], block: [usize; 2], start: [usize; 2]) -> Result<Self> {
        let ints: Vec<c_int> =
            [all, block, start].concat().into_iter().map(int).collect::<Result<_>>()?;
        let [all, block, start] = [0, 2, 4].map(|first| ints[first..].as_ptr());
        Self::made(|new| {
            // SAFETY: each array has 2 numbers, and the output is a valid place.
            Ok(unsafe {
                call!(MPI_Type_create_subarray(2, all, block, start, ORDER_C, word(), new))
            }?)
        })
    }

    /// Runs of words, each as its start and length. Neighbours are merged, which spares MPI work.
    pub(crate) fn indexed(runs: impl Iterator<Item = (usize, usize)>) -> Result<Self> {
        let (mut starts, mut lens, mut end) = (Vec::new(), Vec::new(), 0);
        for (start, len) in runs {
            match lens.last_mut() {
                Some(last) if start == end => *last += int(len)?,
                _ => {
                    starts.push(int(start)?);
                    lens.push(int(len)?);
                }
            }
            end = start + len;
        }
        let count = int(starts.len())?;
        Self::made(|new| {
            // SAFETY: each array has `count` numbers, and the output is a valid place.
            Ok(unsafe {
                call!(MPI_Type_indexed(count, lens.as_ptr(), starts.as_ptr(), word(), new))
            }?)
        })
    }

    fn made(construct: impl FnOnce(*mut ffi::MPI_Datatype) -> Result<()>) -> Result<Self> {
        let mut new = word();
        construct(&raw mut new)?;
        let mut new = Self(new);
        // SAFETY: the constructor succeeded, so this is a type of our own.
        unsafe { call!(MPI_Type_commit(&raw mut new.0)) }?;
        Ok(new)
    }
}

impl Drop for MpiType {
    fn drop(&mut self) {
        // SAFETY: the type is ours, and MPI keeps it for as long as a view or another type needs it.
        unsafe { ffi::MPI_Type_free(&raw mut self.0) };
    }
}
