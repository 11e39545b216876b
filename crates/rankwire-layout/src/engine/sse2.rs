//! Packing of pieces of 4 or 8 bytes, with one store for several of them.
//!
//! Most processors load twice as often as they store. Every x86-64 has these instructions, and they
//! are fast on all.

use std::arch::x86_64::*;

use super::places::Places;

/// The bytes that one turn of a loop packs.
const TURN: usize = 32;

/// Packs pieces of `size` bytes, and returns how many, from the first on: all but a few, or none.
///
/// # Safety
///
/// The row has `count` readable and initialised pieces, and `packed` has room for them.
#[inline(always)]
pub(super) unsafe fn pack(row: impl Places, size: usize, count: usize, packed: *mut u8) -> usize {
    let turns = count * size / TURN;
    // SAFETY: each load is of one piece below `count`, and each store is of such pieces alone.
    unsafe {
        let word = |at: usize| _mm_cvtsi32_si128(row.at(at).cast::<i32>().read_unaligned());
        let long = |at: usize| _mm_cvtsi64_si128(row.at(at).cast::<i64>().read_unaligned());
        let words = |at: usize| _mm_unpacklo_epi32(word(at), word(at + 1));
        let store = |nth: usize, low: __m128i, high: __m128i| {
            _mm_storeu_si128(packed.cast::<__m128i>().add(nth), _mm_unpacklo_epi64(low, high));
        };
        match size {
            4 => (0..turns).for_each(|turn| {
                store(2 * turn, words(8 * turn), words(8 * turn + 2));
                store(2 * turn + 1, words(8 * turn + 4), words(8 * turn + 6));
            }),
            8 => (0..turns).for_each(|turn| {
                store(2 * turn, long(4 * turn), long(4 * turn + 1));
                store(2 * turn + 1, long(4 * turn + 2), long(4 * turn + 3));
            }),
            _ => return 0,
        }
    }
    turns * TURN / size
}
