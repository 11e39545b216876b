//! Reading through HDF5, which decompresses and converts. Each rank does so for itself.

use rankwire_layout::{Element, Layout, Order, Selection};

use super::placement::Placement;
use crate::error::Result;
use crate::ffi::{Dataset, Object, Region, byte_count};
use crate::metadata::addresses::region_of;
use crate::slabs::{runs, slab_shape};

/// What is read at once where HDF5 cannot put the elements in their places.
const SLAB: usize = 4 << 20;
/// Slabs come back to a chunk, which would be decompressed each time without a cache.
const CHUNK_CACHE: usize = 32 << 20;

/// The dataset at `path` must be known to match the selection.
pub(super) fn read<T: Element>(
    root: &Object,
    path: &str,
    record: Option<usize>,
    selection: &Selection,
    placement: &Placement,
    data: &mut [T],
) -> Result<()> {
    if selection.is_empty() {
        return Ok(());
    }
    let open = |cache_bytes| root.open_cached(path, cache_bytes);
    let mut region = region_of(&open(0)?.extent.shape, record);
    let first = usize::from(record.is_some());
    // HDF5 cannot select within an array type, which a block may reach into.
    let Some(block) = selection.block().filter(|it| first + it.shape().len() <= region.shape.len())
    else {
        return read_slabs(&open(CHUNK_CACHE)?, &region, placement, data);
    };
    let axes = first..first + block.shape().len();
    region.start[axes.clone()].copy_from_slice(block.start());
    region.shape[axes.clone()].copy_from_slice(block.shape());
    if selection.order() == Order::Fortran || !open(0)?.is_filled()? {
        let array = Layout::of_shape(T::SHAPE)?.contiguous(block.len())?;
        let within = Placement { array, memory: placement.memory.clone() };
        return read_slabs(&open(CHUNK_CACHE)?, &region, &within, data);
    }
    let (mut frame, mut place) = (region.shape.clone(), Region::whole(&region.shape));
    frame[axes.clone()].copy_from_slice(selection.memory_shape());
    place.start[axes].copy_from_slice(&selection.ghost_widths());
    // Without a cache, HDF5 would read an unfiltered chunk row by row.
    open(SLAB)?.read(&region, T::SHAPE.innermost(), (&frame, &place), data)
}

/// Reads `region` slab by slab, and copies from each what `placement` selects of the region.
fn read_slabs<T: Element>(
    dataset: &Dataset,
    region: &Region,
    placement: &Placement,
    data: &mut [T],
) -> Result<()> {
    let item = T::SHAPE.innermost();
    let size = byte_count(dataset.values()?.split().0, item.size)?;
    let (slab, mut buffer, mut start) =
        (slab_shape(&region.shape, size, SLAB), Vec::<u8>::new(), 0);
    for mut run in runs(&region.shape, &slab) {
        let len = byte_count(&run.shape, size)?;
        let Placement { array, memory } = placement.clip(start, len as u64)?;
        if !array.is_empty() {
            run.start.iter_mut().zip(&region.start).for_each(|(at, first)| *at += first);
            // As in h5py, elements without a value or a fill value read as zero.
            buffer.clear();
            buffer.resize(len, 0);
            dataset.read(&run, item, (&run.shape, &Region::whole(&run.shape)), &mut buffer)?;
            array.shifted(-(start as i64))?.copy(&buffer, &memory, data)?;
        }
        start += len as u64;
    }
    Ok(())
}
