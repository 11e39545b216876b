//! Memory as MPI takes it: an address, a count and a datatype.

use std::ffi::{c_int, c_void};
use std::rc::Rc;

use rankwire_datatype::Datatype;
use rankwire_layout::{Element, Shape};

use super::padding::PaddedStruct;
use crate::error::ErrorKind;
use crate::lifecycle::failure::OrFail;
use crate::process;

/// The address, count and datatype of some memory, of any length. It borrows nothing.
#[derive(Debug)]
pub(crate) struct Span {
    pub(super) address: *mut c_void,
    pub(super) count: c_int,
    pub(super) datatype: Datatype,
}

impl Span {
    /// `len` bytes at `start`.
    #[inline]
    pub(crate) fn bytes(start: *const u8, len: usize) -> Self {
        Self::new(start, len, Datatype::byte())
    }

    /// `len` elements at `start`, without their padding.
    #[inline(always)]
    pub(crate) fn elements<T: Element>(start: *const T, len: usize) -> Result<Self, ErrorKind> {
        let (datatype, per_element) = unit::<T>()?;
        Ok(Self::new(start.cast(), len * per_element, datatype))
    }

    #[inline(always)]
    fn new(start: *const u8, count: usize, datatype: Datatype) -> Self {
        let address = address(start, count == 0);
        let (count, datatype) = match c_int::try_from(count) {
            Ok(count) => (count, datatype),
            Err(_) => (1, Self::wide(count, datatype.clone())),
        };
        Self { address, count, datatype }
    }

    /// It gives no `Result` and no span, which would cost every short message a copy of its own.
    #[cold]
    fn wide(count: usize, item: Datatype) -> Datatype {
        item.repeated(count).or_fail()
    }
}

/// The datatype that moves `T`, and how many items of it make one `T`.
#[inline(always)]
pub(super) fn unit<T: Element>() -> Result<(Datatype, usize), ErrorKind> {
    const { assert!(T::SHAPE.data_size > 0, "an element without data cannot be sent") };
    let padded = const { T::SHAPE.is_padded() };
    let datatype = if padded { fields(T::SHAPE.innermost())?.datatype() } else { Datatype::byte() };
    Ok((datatype, items::<T>()))
}

#[inline]
pub(super) fn items<T: Element>() -> usize {
    const { size_of::<T>() / if T::SHAPE.is_padded() { T::SHAPE.innermost().size } else { 1 } }
}

fn fields(shape: &'static Shape) -> Result<Rc<PaddedStruct>, ErrorKind> {
    process::with(|process| {
        let (mut cache, key) = (process.padded_structs.borrow_mut(), std::ptr::from_ref(shape));
        if let Some(known) = cache.get(&key) {
            return Ok(Rc::clone(known));
        }
        Ok(Rc::clone(cache.entry(key).or_insert(Rc::new(PaddedStruct::of(shape)?))))
    })
}

/// Moves elements that have been received without their padding to their places.
///
/// # Safety
///
/// `elements` may be written, and begins with the fields of all of them, end to end.
#[inline]
pub unsafe fn restore_padding<T: Element>(elements: *mut [T]) {
    if const { T::SHAPE.is_padded() } {
        let fields = fields(T::SHAPE.innermost()).or_fail();
        // SAFETY: by the caller's promise.
        unsafe { fields.spread(elements.cast(), elements.len() * items::<T>()) }.or_fail();
    }
}

/// Empties `vector`, and returns uninitialised room for `len` elements in it.
#[inline]
pub fn room<T: Copy>(vector: &mut Vec<T>, len: usize) -> *mut [T] {
    vector.clear();
    if vector.capacity() < len {
        // Growing would copy the old contents.
        *vector = Vec::new();
        vector.reserve_exact(len);
    }
    std::ptr::slice_from_raw_parts_mut(vector.as_mut_ptr(), len)
}

/// An address that MPI takes for a buffer. An empty `Vec<u8>` points at 1, which Open MPI takes
/// for `MPI_IN_PLACE`.
#[inline]
pub(super) fn address<T>(start: *const T, empty: bool) -> *mut c_void {
    static NOTHING: u8 = 0;
    if empty { (&raw const NOTHING).cast_mut().cast() } else { start.cast_mut().cast() }
}
