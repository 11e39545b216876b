//! Loops over pieces of one size, each compiled for a class of sizes.

use std::mem::MaybeUninit;
use std::ops::RangeInclusive;

use super::places::{LINE, Places, prefetch};
#[cfg(target_arch = "x86_64")]
use super::{Instructions, sse2};
use crate::tree::Node;

/// A list of this many items is unlikely to be in the nearest caches.
const LONG_LIST: usize = 8192;
/// How many items ahead to ask for those of such a list.
const ITEMS_AHEAD: usize = 64;
/// How many bytes ahead to ask for pieces in main memory.
const BYTES_AHEAD: usize = 8 << 10;
/// The sizes of such pieces. The processor foresees shorter ones, and has time to follow longer ones.
const STREAMED: RangeInclusive<usize> = 2 * LINE..=64 << 10;

/// A copy of this many bytes waits for main memory.
pub(super) const UNCACHED: usize = 4 << 20;

/// Where the bytes of a layout probably are before they are copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Cache,
    Memory,
}

impl Level {
    /// Goes by the whole stream, since a part of a large one is as cold as the rest.
    #[inline]
    pub(crate) fn of(root: &Node) -> Self {
        if root.size() < UNCACHED as u64 { Self::Cache } else { Self::Memory }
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
    pub(super) unsafe fn copy(&self, level: Level) {
        let streams = level == Level::Memory
            && STREAMED.contains(&self.size)
            && self.count >= 4 * BYTES_AHEAD.div_ceil(self.size);
        // SAFETY: the caller's promise, and the processor has the instructions.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            match (self.size, Instructions::chosen()) {
                (..=16, _) | (_, Instructions::Portable) => {}
                (..32, Instructions::Avx512) if self.is_short_row() => return self.copy_avx512(),
                _ => return self.copy_avx2(streams),
            }
            self.copy_portable(streams)
        }
    }

    #[inline(never)]
    unsafe fn copy_portable(&self, streams: bool) {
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
                _ => self.copy_wide(streams),
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn copy_avx2(&self, streams: bool) {
        // SAFETY: the promise of `copy`.
        unsafe { self.copy_wide(streams) }
    }

    /// Whether it is one evenly spaced row in the cache, where masks pay.
    #[cfg(target_arch = "x86_64")]
    fn is_short_row(&self) -> bool {
        !F::LISTED && !T::LISTED && self.rows == 1 && self.count * self.size < UNCACHED
    }

    /// Copies pieces of fewer than 32 bytes with one load and one store each.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi2,bmi2")]
    unsafe fn copy_avx512(&self) {
        use std::arch::x86_64::{_mm256_mask_storeu_epi8, _mm256_maskz_loadu_epi8};

        struct Short;

        impl Mover for Short {
            #[inline(always)]
            unsafe fn copy(from: *const u8, to: *mut u8, size: usize) {
                let mask = (1 << size) - 1;
                // SAFETY: only the function around this one uses it, and the mask lets through only
                // the first `size` bytes.
                unsafe {
                    let bytes = _mm256_maskz_loadu_epi8(mask, from.cast());
                    _mm256_mask_storeu_epi8(to.cast(), mask, bytes);
                }
            }
        }

        // SAFETY: the promise of `copy`.
        unsafe { self.each::<Short>() }
    }

    #[inline(always)]
    unsafe fn copy_wide(&self, streams: bool) {
        // SAFETY: the promise of `copy`, and each arm's mover is right for the sizes it matches.
        unsafe {
            match self.size {
                _ if streams => self.stream(),
                17..32 => self.each::<UpToTwice<16>>(),
                32 => self.each::<Exactly<32>>(),
                33..=64 => self.each::<UpToTwice<32>>(),
                65..=128 => self.each::<UpToTwice<64>>(),
                129..=256 => self.each::<UpToTwice<128>>(),
                _ => self.each::<AnySize>(),
            }
        }
    }

    /// Like [`copy`](Self::copy), for pieces of at least a line. With each line, it asks for the
    /// same one of a later piece: the processor would fetch the gap, and then start afresh.
    #[inline(always)]
    unsafe fn stream(&self) {
        let Self { mut from, mut to, size, count, rows, pitch } = *self;
        let ahead = BYTES_AHEAD.div_ceil(size);
        for _ in 0..rows {
            for index in 0..count {
                let later = (index + ahead).min(count - 1);
                // SAFETY: both indices are below `count`, and every line lies within its piece.
                unsafe {
                    let (source, target) = (from.at(index), to.at(index));
                    let coming = [from.at(later), to.at(later)];
                    let line = |at: usize| {
                        coming.iter().for_each(|piece| prefetch(piece.add(at)));
                        Exactly::<LINE>::copy(source.add(at), target.add(at), LINE);
                    };
                    (0..(size - 1) / LINE).for_each(|nth| line(nth * LINE));
                    line(size - LINE);
                }
            }
            (from, to) = (from.shift(pitch.0), to.shift(pitch.1));
        }
    }

    /// Like [`copy`](Self::copy), with a mover that is right for the size.
    #[inline(always)]
    unsafe fn each<M: Mover>(&self) {
        // SAFETY: the caller's promise. A short row costs less once its length is a constant.
        unsafe {
            match self.count {
                2 if !F::LISTED && !T::LISTED => self.rows_of::<M>(2),
                3 if !F::LISTED && !T::LISTED => self.rows_of::<M>(3),
                4 if !F::LISTED && !T::LISTED => self.rows_of::<M>(4),
                count => self.rows_of::<M>(count),
            }
        }
    }

    /// Like [`each`](Self::each), given the grid's `count`.
    #[inline(always)]
    unsafe fn rows_of<M: Mover>(&self, count: usize) {
        let Self { mut from, mut to, size, rows, pitch, .. } = *self;
        for _ in 0..rows {
            let mut index = 0;
            // SAFETY: every index is below `count`, and the rest is the promise of `copy`.
            unsafe {
                if (from.is_erratic() || to.is_erratic()) && count >= LONG_LIST {
                    let announce = |index: usize| {
                        if from.is_erratic() {
                            prefetch_piece(from.at(index), size);
                        }
                        if to.is_erratic() {
                            prefetch_piece(to.at(index), size);
                        }
                    };
                    (0..ITEMS_AHEAD).for_each(announce);
                    while index + ITEMS_AHEAD + 4 <= count {
                        for next in 0..4 {
                            announce(index + next + ITEMS_AHEAD);
                            M::copy(from.at(index + next), to.at(index + next), size);
                        }
                        index += 4;
                    }
                }
                #[cfg(target_arch = "x86_64")]
                if let (Some(size @ (4 | 8)), false, 8..) = (M::SIZE, F::LISTED, count)
                    && to.is_dense(size)
                {
                    index = sse2::pack(from, size, count, to.at(0));
                }
                while index + 4 <= count {
                    for next in 0..4 {
                        M::copy(from.at(index + next), to.at(index + next), size);
                    }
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

/// Asks for both ends of a piece, unless it is too short to be likely to cross a line.
#[inline(always)]
fn prefetch_piece(piece: *const u8, size: usize) {
    prefetch(piece);
    if size > 16 {
        prefetch(piece.wrapping_add(size - 1));
    }
}

/// A way to copy one piece.
trait Mover {
    /// The size of its pieces, if it has only one.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    const SIZE: Option<usize> = None;

    /// # Safety
    ///
    /// That of `ptr::copy_nonoverlapping`, and `size` is one that this mover is for.
    unsafe fn copy(from: *const u8, to: *mut u8, size: usize);
}

/// For pieces of `N` bytes.
struct Exactly<const N: usize>;

impl<const N: usize> Mover for Exactly<N> {
    const SIZE: Option<usize> = Some(N);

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
