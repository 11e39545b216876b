//! Whether the members' selections hold each element of an array exactly once.
//!
//! Counting is not enough, as a hole and an overlap can cancel. So each run of elements adds the
//! hash of its end and takes away that of its start. Only runs that tile the array leave just the
//! hashes of its two ends, but for a chance of 2⁻⁶⁴.

use std::ops::Range;

use rankwire_group::{Group, Op};
use rankwire_layout::{Layout, Selection};

use crate::agreement::agree_on;
use crate::compare::Compared;
use crate::error::Error;

/// Checks that the selections of all members hold each element of one array exactly once. Collective.
///
/// A write does not check this: gaps keep what the file held, and where members overlap, the highest
/// wins. One check serves every write through the same selections. Its time follows the number of
/// this member's pieces.
///
/// ```no_run
/// # use rankwire_file::{SharedFile, check_coverage, group::Group, layout::Selection};
/// # fn store(world: &Group, part: &Selection, grid: &[f64]) -> anyhow::Result<()> {
/// check_coverage(world, part)?;
/// SharedFile::create(world, "rho.npy")?.write_npy_all(part, grid)?;
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// On every member: [`Error::Coverage`] for a hole or an overlap, and otherwise if they select from
/// different arrays, as for [`write_all`](crate::SharedFile::write_all).
pub fn check_coverage(group: &Group, selection: &Selection) -> Result<(), Error> {
    const NAME: &str = "check_coverage";
    let (group, compared) =
        (Group::from(group.as_ref().checked()), Compared::same_array(selection));
    let element = Layout::of_shape(selection.element()).map_err(Error::from);
    let element = agree_on(&group, NAME, compared.call, element)?;
    compared.check_shapes(&group, NAME, group.all_gather(&[compared.shape_hash()])?.into_iter())?;

    // Padding cuts an element into pieces, so it counts where its first field starts.
    let (size, first) = (selection.element_size().max(1) as u64, element.true_lower_bound());
    let index = |displacement: i64| ((displacement - first) as u64).div_ceil(size);
    let runs =
        selection.file().cursor().map(|piece| index(piece.displacement())..index(piece.end()));
    let own = runs.map(signature).fold(0, u64::wrapping_add);
    // Summed in halves, since MPI does not promise that a sum wraps.
    let mut sums = [selection.len() as u64, own >> 32, own & u64::from(u32::MAX)];
    group.all_reduce(&mut sums, Op::Sum)?;
    let ([selected, high, low], array_len) = (sums, selection.array_len() as u64);
    let tiles = (high << 32).wrapping_add(low) == signature(0..array_len) || element.is_empty();
    if selected == array_len && tiles {
        Ok(())
    } else {
        Err(Error::Coverage { array_len, selected })
    }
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
