//! A kernel for processors whose masks go by words of 4 bytes.

use std::arch::x86_64::*;

use super::places::{Places, Strided};

const WORD: usize = 4;
/// The bytes in a vector.
const WIDTH: usize = 32;
/// Fewer pieces do not repay the making of the masks.
const FEWEST: usize = 64;

/// Packs several of `count` pieces of `size` bytes at a time, if they are whole words and close
/// together. Returns how many it has packed, from the first on: most of them, or none.
///
/// There is no such unpacking, since masked stores are very slow on AMD's processors before Zen 4.
///
/// # Safety
///
/// The processor has AVX2. The pieces and `packed` are as [`transfer`](super::transfer) needs them.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn pack_words(
    pieces: Strided,
    size: usize,
    count: usize,
    packed: *mut u8,
) -> usize {
    let stride = pieces.stride.max(0) as usize;
    let whole_words = size.is_multiple_of(WORD) && stride.is_multiple_of(WORD);
    if count < FEWEST || !whole_words || size == 0 || stride < size || stride + size > WIDTH {
        return 0;
    }
    let fused = (WIDTH - size) / stride + 1;
    let (mut mask, mut order) = ([0_i32; WIDTH / WORD], [0_i32; WIDTH / WORD]);
    let bytes = (0..fused).flat_map(|nth| (nth * stride..nth * stride + size).step_by(WORD));
    for (place, byte) in order.iter_mut().zip(bytes) {
        (*place, mask[byte / WORD]) = ((byte / WORD) as i32, -1);
    }
    let dense = fused * size;
    let groups = (count * size - WIDTH) / dense + 1;
    // SAFETY: the mask lets through only the bytes of a group's pieces. A store may reach past its
    // group into what is packed later, but the last one ends within the `count` pieces.
    unsafe {
        let [mask, order] = [mask, order].map(|words| _mm256_loadu_si256(words.as_ptr().cast()));
        let gathered = |group: usize| {
            let words = _mm256_maskload_epi32(pieces.at(group * fused).cast(), mask);
            _mm256_permutevar8x32_epi32(words, order)
        };
        if dense <= WIDTH / 2 {
            for group in 0..groups {
                let words = _mm256_castsi256_si128(gathered(group));
                _mm_storeu_si128(packed.add(group * dense).cast(), words);
            }
        } else {
            for group in 0..groups {
                _mm256_storeu_si256(packed.add(group * dense).cast(), gathered(group));
            }
        }
    }
    groups * fused
}
