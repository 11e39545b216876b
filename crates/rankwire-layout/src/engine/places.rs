//! Where the items of a row are.

use crate::tree::Node;

/// The bytes in a cache line.
pub(super) const LINE: usize = 64;

/// The addresses of a row of items.
pub(super) trait Places: Copy {
    /// Whether they are looked up in a list.
    const LISTED: bool = false;

    /// Whether the processor cannot foresee them.
    #[inline(always)]
    fn is_erratic(self) -> bool {
        false
    }

    /// Whether items of `size` bytes follow each other without a gap.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn is_dense(self, _size: usize) -> bool {
        false
    }

    /// The address of an item.
    ///
    /// # Safety
    ///
    /// The row has that item.
    unsafe fn at(self, index: usize) -> *mut u8;

    /// The row without its first `count` items.
    fn skip(self, count: usize) -> Self;

    /// The row, `bytes` further on.
    fn shift(self, bytes: isize) -> Self;
}

/// Items at equal distances.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub(super) first: *mut u8,
    pub(super) stride: isize,
}

impl Strided {
    #[inline]
    pub(super) fn new(first: *mut u8, stride: i64) -> Self {
        Self { first, stride: stride as isize }
    }
}

impl Places for Strided {
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn is_dense(self, size: usize) -> bool {
        self.stride == size as isize
    }

    #[inline(always)]
    unsafe fn at(self, index: usize) -> *mut u8 {
        self.skip(index).first
    }

    #[inline(always)]
    fn skip(self, count: usize) -> Self {
        self.shift(self.stride.wrapping_mul(count as isize))
    }

    #[inline(always)]
    fn shift(self, bytes: isize) -> Self {
        Self { first: self.first.wrapping_offset(bytes), ..self }
    }
}

/// Items at listed offsets.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    base: *mut u8,
    offsets: &'a [i64],
    erratic: bool,
}

impl<'a> Listed<'a> {
    /// Some `offsets` of `list`, from `base`.
    #[inline]
    pub(super) fn new(list: &Node, base: *mut u8, offsets: &'a [i64]) -> Self {
        let sparse = list.summary.width() / LINE as u64 > list.parts();
        Self { base, offsets, erratic: sparse || !list.summary.ascending }
    }
}

impl Places for Listed<'_> {
    const LISTED: bool = true;

    #[inline(always)]
    fn is_erratic(self) -> bool {
        self.erratic
    }

    #[inline(always)]
    unsafe fn at(self, index: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        self.base.wrapping_offset(unsafe { *self.offsets.get_unchecked(index) } as isize)
    }

    #[inline(always)]
    fn skip(self, count: usize) -> Self {
        Self { offsets: &self.offsets[count..], ..self }
    }

    #[inline(always)]
    fn shift(self, bytes: isize) -> Self {
        Self { base: self.base.wrapping_offset(bytes), ..self }
    }
}

/// Asks for the line at `address` in the second-level cache, which can await more than the first.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that is valid for any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
