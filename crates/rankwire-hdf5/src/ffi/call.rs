//! One call to HDF5: its lock, its arguments, and its error.

use std::ffi::{CStr, CString, c_char, c_uint, c_void};
use std::ptr;

use hdf5_metno_sys::h5::H5open;
use hdf5_metno_sys::h5e::{H5E_DEFAULT, H5E_WALK_DOWNWARD, H5E_error2_t, H5Eset_auto2, H5Ewalk2};
use hdf5_metno_sys::h5i::{H5Idec_ref, hid_t};
use hdf5_metno_sys::{HDF5_VERSION, LOCK, h5d, h5f, h5i, h5s, h5t};

use super::linkage;
use crate::error::{Error, ErrorKind, Result, require};

/// Starts the library, which sets the identifiers of its own types and classes.
pub(super) fn start() -> Result<()> {
    let (major, minor, micro) = (HDF5_VERSION.major, HDF5_VERSION.minor, HDF5_VERSION.micro);
    require!(
        (major, minor, micro) >= (1, 10, 3),
        Library,
        "this program was built with HDF5 {major}.{minor}.{micro}, but needs 1.10.3 or later"
    );
    linkage::check()?;
    // SAFETY: it has no arguments.
    call(|| unsafe { H5open() }).map(drop)
}

/// Makes one call under the lock that all users of the bindings share, and checks its result.
pub(super) fn call<R: Status>(function: impl FnOnce() -> R) -> Result<R> {
    let _lock = LOCK.lock();
    // HDF5 prints its errors unless it is told not to, on each thread and after each restart.
    // SAFETY: without a handler, its argument is not used.
    unsafe { H5Eset_auto2(H5E_DEFAULT, None, ptr::null_mut()) };
    let result = function();
    if result.is_failure() { Err(last_error()) } else { Ok(result) }
}

/// [`call`] for a function that takes only numbers, identifiers and names.
macro_rules! h5 {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: the only pointers that an `Argument` gives are to C strings that outlive the
        // call, and HDF5 checks identifiers and numbers.
        $crate::ffi::call::call(|| unsafe {
            $function($($crate::ffi::call::Argument::raw($argument)),*)
        })
    };
}
pub(super) use h5;

/// What can be passed to HDF5 without a proof.
pub(super) trait Argument {
    type Raw;
    fn raw(self) -> Self::Raw;
}

/// What a function of HDF5 returns.
pub(super) trait Status {
    fn is_failure(&self) -> bool;
}

macro_rules! values {
    ($($type:ty),* $(,)?) => {$(
        impl Argument for $type {
            type Raw = Self;
            fn raw(self) -> Self {
                self
            }
        }
        impl Status for $type {
            fn is_failure(&self) -> bool {
                (*self as i64) < 0
            }
        }
    )*};
}

values! {
    u8, i32, u32, i64, u64, isize, usize, h5d::H5D_alloc_time_t, h5d::H5D_fill_time_t,
    h5d::H5D_layout_t, h5f::H5F_libver_t, h5i::H5I_type_t, h5s::H5S_class_t, h5t::H5T_class_t,
    h5t::H5T_cset_t, h5t::H5T_sign_t, h5t::H5T_str_t,
}

impl Argument for f64 {
    type Raw = Self;
    fn raw(self) -> Self {
        self
    }
}

impl Argument for &CStr {
    type Raw = *const c_char;
    fn raw(self) -> Self::Raw {
        self.as_ptr()
    }
}

impl Argument for &Id {
    type Raw = hid_t;
    fn raw(self) -> hid_t {
        self.0
    }
}

/// An identifier that is released when it is dropped.
#[derive(Debug)]
pub(super) struct Id(pub(super) hid_t);

impl Drop for Id {
    fn drop(&mut self) {
        // `File::close` notices what has stayed open.
        let _ = h5!(H5Idec_ref(self.0));
    }
}

/// A name or a text for C, where a NUL would end it early.
pub(super) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| {
        ErrorKind::InvalidArgument.because(format_args!("{text:?} has a NUL character"))
    })
}

/// The first and the last entry of HDF5's stack of errors: what has failed, and why.
fn last_error() -> Error {
    unsafe extern "C" fn note(_: c_uint, entry: *const H5E_error2_t, all: *mut c_void) -> i32 {
        // SAFETY: HDF5 passes a valid entry, whose description is null or a C string, and the
        // vector that `last_error` has lent it.
        unsafe {
            if !(*entry).desc.is_null() {
                let text = CStr::from_ptr((*entry).desc).to_string_lossy();
                (*all.cast::<Vec<String>>()).push(text.into_owned());
            }
        }
        0
    }
    let mut all: Vec<String> = Vec::new();
    // SAFETY: `note` takes its last argument for this vector.
    unsafe { H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, Some(note), (&raw mut all).cast()) };
    if all.len() > 2 {
        all.drain(1..all.len() - 1);
    }
    ErrorKind::Format.because(format_args!("HDF5 reports: {}", all.join(": ")))
}
