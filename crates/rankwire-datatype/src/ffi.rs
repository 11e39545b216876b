//! The door to MPI: its C interface, and the check of every return code.

use std::ffi::{CStr, c_int, c_void};

pub use mpi::ffi::*;

use crate::MpiError;

unsafe extern "C" {
    pub static RANKWIRE_IN_PLACE: *mut c_void;
    pub static RANKWIRE_BYTE: MPI_Datatype;
    pub static RANKWIRE_TAG_UB: c_int;
}

/// Calls an MPI function and turns its code into a `Result`. The caller writes the `unsafe`.
#[doc(hidden)]
#[macro_export]
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::ffi::check(stringify!($function), $crate::ffi::$function($($argument),*))
    };
}

/// `Ok` if `code` is `MPI_SUCCESS`.
#[inline]
pub fn check(call: &'static str, code: c_int) -> Result<(), MpiError> {
    if code == 0 { Ok(()) } else { Err(describe(call, code)) }
}

#[cold]
fn describe(call: &'static str, code: c_int) -> MpiError {
    let mut text = [0_u8; MPI_MAX_ERROR_STRING as usize + 1];
    // SAFETY: the buffer has the length that MPI asks for. On failure it stays an empty string.
    unsafe { MPI_Error_string(code, text.as_mut_ptr().cast(), &mut 0) };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
    MpiError { call, code, text: text.into_owned() }
}
