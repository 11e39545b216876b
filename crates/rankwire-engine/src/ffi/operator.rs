//! How MPI combines numbers: by an operation of its own, or by one of ours.

use std::ffi::{c_int, c_void};

use rankwire_datatype::{call, ffi};

use crate::error::ErrorKind;
use crate::lifecycle::failure::OrFail;
use crate::number::sealed::{Arithmetic, Scalar};
use crate::number::{Op, combine};

/// An `MPI_Op`. It must be dropped while MPI runs.
#[derive(Debug)]
pub(crate) struct Operator {
    raw: ffi::MPI_Op,
    is_ours: bool,
}

type Function = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_int, *mut ffi::MPI_Datatype);

impl Operator {
    /// An operation that gives the defined results for the numbers that `T` is made of.
    #[inline]
    pub(crate) fn of<T: Arithmetic>(op: Op) -> Result<Self, ErrorKind> {
        if T::Item::suits_mpi(op) {
            return Ok(Self::built_in(op));
        }
        macro_rules! function {
            ($op:expr) => {{
                unsafe extern "C" fn apply<S: Scalar>(
                    terms: *mut c_void,
                    results: *mut c_void,
                    len: *mut c_int,
                    _: *mut ffi::MPI_Datatype,
                ) {
                    // SAFETY: by MPI's promise.
                    unsafe { apply_to_buffers::<S>($op, terms.cast(), results.cast(), *len) }
                }
                apply::<T::Item> as Function
            }};
        }
        let function = match op {
            Op::Sum => function!(Op::Sum),
            Op::Product => function!(Op::Product),
            Op::Min => function!(Op::Min),
            Op::Max => function!(Op::Max),
            Op::BitAnd | Op::BitOr | Op::BitXor => return Ok(Self::built_in(op)),
        };
        let mut raw = Self::built_in(op).raw;
        // SAFETY: MPI is running, as its caller has a live communicator.
        unsafe { call!(MPI_Op_create(Some(function), 1, &mut raw)) }?;
        Ok(Self { raw, is_ours: true })
    }

    #[inline]
    pub(super) fn built_in(op: Op) -> Self {
        // SAFETY: all of these are constants.
        let raw = unsafe {
            match op {
                Op::Sum => ffi::RSMPI_SUM,
                Op::Product => ffi::RSMPI_PROD,
                Op::Min => ffi::RSMPI_MIN,
                Op::Max => ffi::RSMPI_MAX,
                Op::BitAnd => ffi::RSMPI_BAND,
                Op::BitOr => ffi::RSMPI_BOR,
                Op::BitXor => ffi::RSMPI_BXOR,
            }
        };
        Self { raw, is_ours: false }
    }

    #[inline]
    pub(super) fn raw(&self) -> ffi::MPI_Op {
        self.raw
    }
}

/// # Safety
///
/// Both are buffers of `len` numbers, and they do not overlap.
#[inline(always)]
unsafe fn apply_to_buffers<S: Scalar>(op: Op, terms: *const S, results: *mut S, len: c_int) {
    // MPI may hand over a part of a packet, at any address.
    for index in 0..len as usize {
        // SAFETY: by the caller's promise.
        unsafe {
            let mut result = [results.add(index).read_unaligned()];
            combine(op, &mut result, &[terms.add(index).read_unaligned()]);
            results.add(index).write_unaligned(result[0]);
        }
    }
}

impl Drop for Operator {
    #[inline]
    fn drop(&mut self) {
        if self.is_ours {
            // SAFETY: the handle is live, and no call uses it any more.
            unsafe { call!(MPI_Op_free(&mut self.raw)) }.or_fail();
        }
    }
}
