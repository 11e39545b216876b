//! Memory as MPI takes it: an address, a count and a datatype.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};

use rankwire_datatype::Datatype;
use rankwire_layout::{Element, Layout, Shape};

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

    #[inline(always)]
    fn new(start: *const u8, count: usize, datatype: Datatype) -> Result<Self, ErrorKind> {
        let address = address(start, count == 0);
        match c_int::try_from(count) {
            Ok(count) => Ok(Self { address, count, datatype }),
            Err(_) => Self::wide(address, count, datatype),
        }
    }

    #[cold]
    fn wide(address: *mut c_void, count: usize, item: Datatype) -> Result<Self, ErrorKind> {
        Ok(Self { address, count: 1, datatype: item.repeated(count)? })
    }
}

/// The datatype that moves `T`, and how many items of it make one `T`.
#[inline]
pub(super) fn unit<T: Element>() -> Result<(Datatype, usize), ErrorKind> {
    const { assert!(T::SHAPE.data_size > 0, "an element without data cannot be sent") };
    let padded = const { T::SHAPE.is_padded() };
    Ok((if padded { fields(T::SHAPE.innermost())? } else { Datatype::byte() }, items::<T>()))
}

#[inline]
pub(super) fn items<T: Element>() -> usize {
    const { size_of::<T>() / if T::SHAPE.is_padded() { T::SHAPE.innermost().size } else { 1 } }
}

/// The fields of a padded struct, as bytes. MPICH 4 reports a truncation when one of its own
/// fragments ends inside a number of a derived datatype, which cannot happen to a byte.
fn fields(shape: &'static Shape) -> Result<Datatype, ErrorKind> {
    thread_local! {
        static CACHE: RefCell<BTreeMap<*const Shape, Datatype>> =
            const { RefCell::new(BTreeMap::new()) };
    }
    let key = std::ptr::from_ref(shape);
    if let Some(cached) = CACHE.with_borrow(|cache| cache.get(&key).cloned()) {
        return Ok(cached);
    }
    let mut members = Vec::new();
    for piece in Layout::of_shape(shape)?.cursor() {
        members.push((
            piece.displacement() as isize,
            Datatype::byte().repeated(piece.size() as usize)?,
        ));
    }
    let datatype = Datatype::structure(&members, shape.size)?;
    CACHE.with_borrow_mut(|cache| cache.insert(key, datatype.clone()));
    Ok(datatype)
}

/// An address that MPI takes for a buffer. An empty `Vec<u8>` points at 1, which Open MPI takes
/// for `MPI_IN_PLACE`.
#[inline]
pub(super) fn address<T>(start: *const T, empty: bool) -> *mut c_void {
    static NOTHING: u8 = 0;
    if empty { (&raw const NOTHING).cast_mut().cast() } else { start.cast_mut().cast() }
}
