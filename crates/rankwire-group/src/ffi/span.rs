//! Memory as MPI takes it: an address, a count and a datatype.

use std::ffi::{c_int, c_void};

use rankwire_datatype::Datatype;
use rankwire_layout::Element;

use crate::ErrorKind;

/// The address, count and datatype of some memory, of any length. It borrows nothing.
#[derive(Debug)]
pub struct Span {
    pub(super) address: *mut c_void,
    pub(super) count: c_int,
    pub(super) datatype: Datatype,
}

impl Span {
    /// `len` bytes at `start`.
    #[inline]
    pub fn bytes(start: *const u8, len: usize) -> Result<Self, ErrorKind> {
        Self::new(start, len, Datatype::byte())
    }

    /// `len` elements at `start`, without their padding.
    #[inline]
    pub fn elements<T: Element>(start: *const T, len: usize) -> Result<Self, ErrorKind> {
        let (datatype, per_element) = unit::<T>()?;
        Self::new(start.cast(), len * per_element, datatype)
    }

    #[inline]
    fn new(start: *const u8, count: usize, datatype: Datatype) -> Result<Self, ErrorKind> {
        let address = address(start, count == 0);
        Ok(match c_int::try_from(count) {
            Ok(count) => Self { address, count, datatype },
            Err(_) => Self { address, count: 1, datatype: datatype.repeated(count)? },
        })
    }
}

/// The datatype that moves `T`, and how many items of it make one `T`.
#[inline]
pub(super) fn unit<T: Element>() -> Result<(Datatype, usize), ErrorKind> {
    const { assert!(T::SHAPE.data_size > 0, "an element without data cannot be sent") };
    Ok(if const { T::SHAPE.is_padded() } {
        (Datatype::of::<T>()?, 1)
    } else {
        (Datatype::byte(), size_of::<T>())
    })
}

/// An address that MPI takes for a buffer. An empty `Vec<u8>` points at 1, which Open MPI takes
/// for `MPI_IN_PLACE`.
#[inline]
pub(super) fn address<T>(start: *const T, empty: bool) -> *mut c_void {
    static NOTHING: u8 = 0;
    if empty { (&raw const NOTHING).cast_mut().cast() } else { start.cast_mut().cast() }
}
