//! Viewing and allocating values as bytes, in code that is generic over any item type.

use std::alloc::{Layout, alloc_zeroed};
use std::marker::PhantomData;

use rankwire_layout::Plain;

use crate::{Error, ErrorKind};

/// Proof that `T` is `Copy`, has no padding, is valid for any bytes, and is not empty.
///
/// An `Option` of it in a trait constant tells `Vec<f32>` from `Vec<Track>` at compile time. The
/// pointer makes it invariant, so that it proves nothing about any other type.
#[derive(Debug)]
pub struct IsPlain<T: ?Sized>(PhantomData<*mut T>);

impl<T: ?Sized> Clone for IsPlain<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for IsPlain<T> {}

impl<T: Plain> IsPlain<T> {
    pub(crate) const PROOF: Option<Self> = {
        let () = T::NO_PADDING;
        if size_of::<T>() == 0 { None } else { Some(Self(PhantomData)) }
    };
}

impl IsPlain<u8> {
    pub(crate) const BYTE: Self = Self(PhantomData);
}

impl<T> IsPlain<T> {
    pub(crate) const fn array<const N: usize>(item: Option<Self>) -> Option<IsPlain<[T; N]>> {
        if item.is_some() && N > 0 { Some(IsPlain(PhantomData)) } else { None }
    }

    #[inline(always)]
    pub(crate) fn bytes(self, items: &[T]) -> &[u8] {
        // SAFETY: without padding, every byte of the slice is initialised.
        unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
    }

    #[inline(always)]
    pub(crate) fn bytes_mut(self, items: &mut [T]) -> &mut [u8] {
        // SAFETY: every byte is initialised, and an item is valid whatever is written to it.
        unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) }
    }

    /// The item at the start of `bytes`, which must be long enough.
    #[inline(always)]
    pub(crate) fn read(self, bytes: &[u8]) -> T {
        assert!(bytes.len() >= size_of::<T>());
        // SAFETY: the bytes are there, and any bytes are a valid item.
        unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
    }

    /// The item that `bytes` hold, built in place because it may not fit on the stack.
    pub(crate) fn boxed(self, bytes: &[u8]) -> Result<Box<T>, Error> {
        let mut items = Vec::new();
        self.assign(&mut items, &bytes[..size_of::<T>()])?;
        Ok(only(items))
    }

    /// An item of zeros, likewise.
    pub(crate) fn zeroed(self) -> Result<Box<T>, Error> {
        let mut items = Vec::new();
        self.resize(&mut items, 1)?;
        Ok(only(items))
    }

    /// Makes `items` a copy of the whole items in `bytes`.
    #[inline(always)]
    pub(crate) fn assign(self, items: &mut Vec<T>, bytes: &[u8]) -> Result<(), Error> {
        let len = bytes.len() / size_of::<T>();
        if items.capacity() < len {
            *items = Vec::new();
            *items = self.allocate(len, std::alloc::alloc)?;
        }
        // SAFETY: there is room for `len` items, in memory that the shared `bytes` cannot overlap.
        // The copy makes all of them valid, and the `Copy` items that it replaces need no drop.
        unsafe {
            copy(bytes.as_ptr(), items.as_mut_ptr().cast(), len * size_of::<T>());
            items.set_len(len);
        }
        Ok(())
    }

    /// Gives `items` the length `len` and any contents, touching as little memory as it can.
    pub(crate) fn resize(self, items: &mut Vec<T>, len: usize) -> Result<(), Error> {
        if items.capacity() < len {
            // Freed first, so that the old and the new array never take memory together.
            *items = Vec::new();
            // Large zeroed blocks are fresh pages, which nothing touches before they are filled.
            *items = self.allocate(len, alloc_zeroed)?;
        } else if let Some(added) = len.checked_sub(items.len()) {
            // SAFETY: the capacity covers the `added` items after the present ones.
            unsafe { items.as_mut_ptr().add(items.len()).write_bytes(0, added) };
        }
        // SAFETY: each of the `len` items is an old one or all zeros, which is valid.
        unsafe { items.set_len(len) };
        Ok(())
    }

    /// An empty vector with room for exactly `len` items, from a function of the global allocator.
    #[inline]
    fn allocate(self, len: usize, alloc: unsafe fn(Layout) -> *mut u8) -> Result<Vec<T>, Error> {
        let refused = || ErrorKind::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) };
        let layout = Layout::array::<T>(len).map_err(|_| refused())?;
        assert!(layout.size() > 0);
        // SAFETY: the layout is not empty.
        let start = unsafe { alloc(layout) };
        if start.is_null() {
            return Err(refused().into());
        }
        #[cfg(all(target_os = "linux", not(miri)))]
        if layout.size() >= 4 << 20 {
            advise_huge_pages(start, layout.size());
        }
        // SAFETY: the global allocator gave this block for an array of `len` items.
        Ok(unsafe { Vec::from_raw_parts(start.cast(), 0, len) })
    }
}

/// The only item of `items`, where it lies.
fn only<T>(items: Vec<T>) -> Box<T> {
    assert_eq!(items.len(), 1);
    // SAFETY: a boxed slice of one item has the layout of that item.
    unsafe { Box::from_raw(Box::into_raw(items.into_boxed_slice()).cast()) }
}

/// Makes `text` a copy of `bytes`, if they are UTF-8.
#[inline(always)]
pub(crate) fn assign_text(text: &mut String, bytes: &[u8]) -> Result<(), Error> {
    if !bytes.is_ascii() {
        str::from_utf8(bytes)
            .map_err(|fault| Error::damaged(format_args!("a string has {fault}")))?;
    }
    // SAFETY: the bytes are UTF-8, and `assign` leaves a copy of them or, if it fails, nothing.
    IsPlain::BYTE.assign(unsafe { text.as_mut_vec() }, bytes)
}

/// Appends `bytes` to `out`.
#[inline(always)]
pub(crate) fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    out.reserve(bytes.len());
    let len = out.len();
    // SAFETY: the room is reserved, the shared `bytes` cannot overlap it, and the copy fills it.
    unsafe {
        copy(bytes.as_ptr(), out.as_mut_ptr().add(len), bytes.len());
        out.set_len(len + bytes.len());
    }
}

/// `copy_nonoverlapping`, without a call for the short strings and arrays that fill skeletons.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: each arm copies the first and the last `width <= len` bytes, so it stays within
    // the caller's ranges, and covers them because `len <= 2 * width`.
    unsafe {
        let both_ends = |width: usize| {
            from.copy_to_nonoverlapping(to, width);
            from.add(len - width).copy_to_nonoverlapping(to.add(len - width), width);
        };
        match len {
            16..=32 => both_ends(16),
            8..16 => both_ends(8),
            4..8 => both_ends(4),
            0 => {}
            _ => from.copy_to_nonoverlapping(to, len),
        }
    }
}

/// Asks for huge pages, which spare most of the page faults of filling a fresh array.
#[cfg(all(target_os = "linux", not(miri)))]
#[cold]
fn advise_huge_pages(start: *mut u8, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    let len = len.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: this advice changes no contents. A kernel that refuses it only costs speed.
    unsafe { libc::madvise(start.wrapping_add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
}

/// Lets a derive ask whether a type is plain: `Probe::<T>::PLAIN` is the inherent constant where
/// `T: Plain` is known, and the one of [`NotPlain`] elsewhere.
#[derive(Debug)]
pub struct Probe<T: ?Sized>(PhantomData<T>);

impl<T: Plain> Probe<T> {
    /// The proof.
    pub const PLAIN: Option<IsPlain<T>> = IsPlain::PROOF;
}

/// The answer of [`Probe`] for all other types.
pub trait NotPlain<T: ?Sized> {
    /// No proof.
    const PLAIN: Option<IsPlain<T>> = None;
}

impl<T: ?Sized> NotPlain<T> for Probe<T> {}
