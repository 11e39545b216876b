//! Whether the members' selections hold each element of an array exactly once.
//!
//! Counting is not enough, as a hole and an overlap can cancel. So each run of elements adds the
//! hash of its end and takes away that of its start. Only runs that tile the array leave just the
//! hashes of its two ends, but for a chance of 2⁻⁶⁴.

use std::cmp::Ordering;
use std::ops::Range;

use rankwire_file::group::Op;
use rankwire_file::layout::{Element, Layout, Selection};

use crate::collective::Collective;
use crate::error::Error;

/// Fails on every member unless their selections tile the array `name`. Collective.
pub(crate) fn check<T: Element>(
    call: &Collective<'_>,
    name: &str,
    selection: &Selection,
) -> Result<(), Error> {
    // Padding cuts an element into pieces, so it counts where its first field starts.
    let (size, first) = (size_of::<T>().max(1) as u64, Layout::of::<T>().true_lower_bound());
    let index = |displacement: i64| ((displacement - first) as u64).div_ceil(size);
    let runs =
        selection.file().cursor().map(|piece| index(piece.displacement())..index(piece.end()));
    let own = runs.map(signature).fold(0, u64::wrapping_add);
    // Summed in halves, since MPI does not promise that a sum wraps.
    let [selected, high, low] =
        call.combine([selection.len() as u64, own >> 32, own & u64::from(u32::MAX)], Op::Sum)?;
    let len = selection.array_len() as u64;
    let tiles = (high << 32).wrapping_add(low) == signature(0..len) || Layout::of::<T>().is_empty();
    let problem = match selected.cmp(&len) {
        Ordering::Equal if tiles => return Ok(()),
        Ordering::Equal => "but some twice and others never",
        Ordering::Less => "which leaves holes",
        Ordering::Greater => "so they overlap",
    };
    Err(Error::invalid(format_args!(
        "each element of the array {name:?} needs exactly one writer: it has {len}, and the ranks \
         select {selected}, {problem}"
    )))
}

fn signature(run: Range<u64>) -> u64 {
    hash(run.end).wrapping_sub(hash(run.start))
}

/// The output function of SplitMix64.
fn hash(index: u64) -> u64 {
    let mixed = (index ^ (index >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
