//! A kernel that uses masks, under which a load or a store does not touch the other bytes.

use std::arch::x86_64::*;

use super::direction::Direction;
use super::places::{Places, Strided};

/// The bytes in a vector.
pub(super) const WIDTH: usize = 64;

/// The mask of the first `len` bytes, for a `len` up to 255.
#[inline]
#[target_feature(enable = "bmi2")]
fn first(len: usize) -> u64 {
    _bzhi_u64(u64::MAX, len as u32)
}

/// Moves `count` items, each of which is the bytes `mask` from its place, to or from `packed`.
///
/// # Safety
///
/// The processor has [`Avx512`](super::Instructions::Avx512). The items and `packed` are as
/// [`transfer`](super::transfer) needs them.
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi2,bmi2")]
pub(super) unsafe fn masked<D: Direction>(
    mask: u64,
    items: impl Places,
    packed: Strided,
    count: usize,
) {
    let dense = first(mask.count_ones() as usize);
    // An access is as slow as its whole vector, which crosses fewer cache lines if it is narrow.
    let narrow = u32::try_from(dense);
    for index in 0..count {
        // SAFETY: the masks let through only the item's bytes, and its share of `packed`.
        unsafe {
            let (item, packed) = (items.at(index).cast(), packed.at(index).cast());
            // Merging into the source avoids a false dependency that zeroing has on Zen.
            if D::PACKS {
                let bytes = _mm512_maskz_loadu_epi8(mask, item);
                let bytes = _mm512_mask_compress_epi8(bytes, mask, bytes);
                match narrow {
                    Ok(u32::MAX) => _mm256_storeu_epi8(packed, _mm512_castsi512_si256(bytes)),
                    Ok(dense) => {
                        _mm256_mask_storeu_epi8(packed, dense, _mm512_castsi512_si256(bytes))
                    }
                    Err(_) => _mm512_mask_storeu_epi8(packed, dense, bytes),
                }
            } else {
                let bytes = match narrow {
                    Ok(dense) => _mm512_zextsi256_si512(_mm256_maskz_loadu_epi8(dense, packed)),
                    Err(_) => _mm512_maskz_loadu_epi8(dense, packed),
                };
                _mm512_mask_storeu_epi8(item, mask, _mm512_mask_expand_epi8(bytes, mask, bytes));
            }
        }
    }
}
