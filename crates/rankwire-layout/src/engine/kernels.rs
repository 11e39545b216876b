//! Loops over pieces of one size, each compiled for a class of sizes.

use std::mem::MaybeUninit;

#[cfg(target_arch = "x86_64")]
use super::{Instructions, avx512};

/// A list of this many items is unlikely to be in the nearest caches.
const LONG_LIST: usize = 8192;
/// How many items ahead to ask for those of such a list.
const AHEAD: usize = 192;

/// A copy of this many bytes waits for main memory, from which plain loads stream faster than
/// masked ones.
pub(super) const UNCACHED: usize = 4 << 20;

/// The addresses of a row of items.
pub(super) trait Places: Copy {
    /// Whether the processor cannot foresee them.
    const IRREGULAR: bool = false;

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
    pub(super) base: *mut u8,
    pub(super) offsets: &'a [i64],
}

impl Places for Listed<'_> {
    const IRREGULAR: bool = true;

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

/// `rows` rows of `count` pieces of `size` bytes, to be copied in that order.
#[derive(Clone, Copy)]
pub(super) struct Grid<F, T> {
    pub(super) from: F,
    pub(super) to: T,
    pub(super) size: usize,
    pub(super) count: usize,
    pub(super) rows: usize,
    /// The bytes from one row to the next, in the source and in the target.
    pub(super) pitch: (isize, isize),
}

impl<F: Places, T: Places> Grid<F, T> {
    #[inline]
    pub(super) fn row(from: F, to: T, size: usize, count: usize) -> Self {
        Self { from, to, size, count, rows: 1, pitch: (0, 0) }
    }

    /// The same copy in the other direction.
    #[inline]
    pub(super) fn reversed(self) -> Grid<T, F> {
        let Self { from, to, size, count, rows, pitch } = self;
        Grid { from: to, to: from, size, count, rows, pitch: (pitch.1, pitch.0) }
    }

    /// # Safety
    ///
    /// Both rows have `count` items. Every piece of the source is readable and initialised, every
    /// piece of the target is writable, and no byte is in both.
    #[inline]
    pub(super) unsafe fn copy(&self) {
        #[cfg(target_arch = "x86_64")]
        let masks_pay = !F::IRREGULAR && !T::IRREGULAR && self.count * self.size < UNCACHED;
        #[cfg(target_arch = "x86_64")]
        match (self.size, Instructions::chosen()) {
            (..=16, _) | (_, Instructions::Portable) => {}
            (..32, Instructions::Avx512) if masks_pay => {
                // SAFETY: the caller's promise, and the processor has the instructions.
                return unsafe { avx512::short_pieces(self) };
            }
            // SAFETY: likewise.
            _ => return unsafe { self.copy_avx2() },
        }
        // SAFETY: the caller's promise.
        unsafe { self.copy_portable() }
    }

    #[inline(never)]
    unsafe fn copy_portable(&self) {
        // SAFETY: the promise of `copy`, and each arm's mover is right for the sizes it matches.
        unsafe {
            match self.size {
                1 => self.each::<Exactly<1>>(),
                2 => self.each::<Exactly<2>>(),
                3 => self.each::<UpToTwice<2>>(),
                4 => self.each::<Exactly<4>>(),
                5..8 => self.each::<UpToTwice<4>>(),
                8 => self.each::<Exactly<8>>(),
                9..16 => self.each::<UpToTwice<8>>(),
                16 => self.each::<Exactly<16>>(),
                _ => self.copy_wide(),
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn copy_avx2(&self) {
        // SAFETY: the promise of `copy`.
        unsafe { self.copy_wide() }
    }

    #[inline(always)]
    unsafe fn copy_wide(&self) {
        // SAFETY: the promise of `copy`, and each arm's mover is right for the sizes it matches.
        unsafe {
            match self.size {
                17..32 => self.each::<UpToTwice<16>>(),
                32 => self.each::<Exactly<32>>(),
                33..=64 => self.each::<UpToTwice<32>>(),
                65..=128 => self.each::<UpToTwice<64>>(),
                129..=256 => self.each::<UpToTwice<128>>(),
                _ => self.each::<AnySize>(),
            }
        }
    }

    /// Like [`copy`](Self::copy), with a mover that is right for the size.
    #[inline(always)]
    pub(super) unsafe fn each<M: Mover>(&self) {
        let Self { mut from, mut to, size, count, rows, pitch } = *self;
        for _ in 0..rows {
            let mut index = 0;
            // SAFETY: every index is below `count`, and the rest is the promise of `copy`.
            unsafe {
                if (F::IRREGULAR || T::IRREGULAR) && count >= LONG_LIST {
                    while index + AHEAD < count {
                        if F::IRREGULAR {
                            prefetch(from.at(index + AHEAD));
                        }
                        if T::IRREGULAR {
                            prefetch(to.at(index + AHEAD));
                        }
                        M::copy(from.at(index), to.at(index), size);
                        index += 1;
                    }
                }
                while index + 4 <= count {
                    M::copy(from.at(index), to.at(index), size);
                    M::copy(from.at(index + 1), to.at(index + 1), size);
                    M::copy(from.at(index + 2), to.at(index + 2), size);
                    M::copy(from.at(index + 3), to.at(index + 3), size);
                    index += 4;
                }
                while index < count {
                    M::copy(from.at(index), to.at(index), size);
                    index += 1;
                }
            }
            (from, to) = (from.shift(pitch.0), to.shift(pitch.1));
        }
    }
}

/// Asks for the cache line at `address`.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that is valid for any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}

/// A way to copy one piece.
pub(super) trait Mover {
    /// # Safety
    ///
    /// That of `ptr::copy_nonoverlapping`, and `size` is one that this mover is for.
    unsafe fn copy(from: *const u8, to: *mut u8, size: usize);
}

/// For pieces of `N` bytes.
struct Exactly<const N: usize>;

impl<const N: usize> Mover for Exactly<N> {
    #[inline(always)]
    unsafe fn copy(from: *const u8, to: *mut u8, _: usize) {
        // SAFETY: the caller's promise. An array of bytes needs no alignment.
        unsafe { *to.cast::<MaybeUninit<[u8; N]>>() = *from.cast() }
    }
}

/// For pieces of `N` to `2 * N` bytes: the first `N` and the last `N`, which may overlap.
struct UpToTwice<const N: usize>;

impl<const N: usize> Mover for UpToTwice<N> {
    #[inline(always)]
    unsafe fn copy(from: *const u8, to: *mut u8, size: usize) {
        // SAFETY: both halves lie within the piece.
        unsafe {
            Exactly::<N>::copy(from, to, N);
            Exactly::<N>::copy(from.add(size - N), to.add(size - N), N);
        }
    }
}

struct AnySize;

impl Mover for AnySize {
    #[inline(always)]
    unsafe fn copy(from: *const u8, to: *mut u8, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { to.copy_from_nonoverlapping(from, size) }
    }
}
