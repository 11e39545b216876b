//! Matching a selection with the array of a `.npy` file.

use rankwire_layout::{self as layout, Block, Layout, Order, Selection};

use super::dtype;
use super::header::{NpyHeader, join_dimensions};
use super::matching::ItemLayouts;
use super::text::{brief, tuple};

/// Compares the array `found` in the file with that of the selection. Returns whether their
/// elements are in the same order (C or Fortran). Another shape is an error.
pub(super) fn has_same_order(found: &NpyHeader, selection: &Selection) -> Result<bool, String> {
    let inner = dtype::split_dimensions(selection.element()).0;
    let wanted = join_dimensions(selection.shape(), &inner, selection.order());
    let is_list = selection.block().is_none();
    if found.shape() != wanted && !(is_list && flattens(found, selection)) {
        let (has, wants) = (brief(tuple(found.shape())), tuple(&wanted));
        return Err(format!(
            "it has shape {has}, but the selection is from an array of shape {wants}"
        ));
    }
    let is_line = found.shape().iter().filter(|&&len| len > 1).count() <= 1;
    let alike = found.order() == selection.order() || is_line;
    if is_list && !alike {
        let (has, wants) = (found.order(), selection.order());
        return Err(format!(
            "it is in {has:?} order, but the index list counts in {wants:?} order"
        ));
    }
    Ok(alike)
}

/// Whether the flat array of an index list is the `found` array, flattened.
fn flattens(found: &NpyHeader, selection: &Selection) -> bool {
    let inner =
        join_dimensions(&[], &dtype::split_dimensions(selection.element()).0, selection.order());
    let outer = match selection.order() {
        Order::C => found.shape().strip_suffix(&*inner),
        Order::Fortran => found.shape().strip_prefix(&*inner),
    };
    outer.is_some_and(|outer| outer.iter().product::<usize>() == selection.array_len())
}

/// The layouts of a selection in a file of the same order, and in memory, made of other `items`
/// than its own.
pub(super) fn rebuilt(
    selection: &Selection,
    items: &ItemLayouts,
) -> Result<(Layout, Layout), layout::Error> {
    let element = selection.element();
    let count = element.size.checked_div(element.innermost().size).unwrap_or(0);
    let (file, memory) = (items.file.contiguous(count)?, items.memory.contiguous(count)?);
    if let Some(block) = selection.block() {
        let (order, outer) = (selection.order(), selection.memory_shape());
        let ghosts = outer.iter().zip(block.shape()).map(|(outer, inner)| (outer - inner) / 2);
        let in_memory = Block::new(ghosts.collect::<Vec<_>>(), block.shape())?;
        return Ok((
            file.subarray(selection.shape(), block, order)?,
            memory.subarray(outer, &in_memory, order)?,
        ));
    }
    let (indices, slots): (Vec<usize>, Vec<usize>) = selection.slots()?.into_iter().unzip();
    let relisted = |places: Vec<usize>, new: Layout, len: usize| {
        let listed = new.indexed_block(1, places.into_iter().map(|place| place as i64))?;
        listed.resized(0, new.contiguous(len)?.extent())
    };
    Ok((
        relisted(indices, file, selection.array_len())?,
        relisted(slots, memory, selection.memory_len())?,
    ))
}

/// The layouts of `block` of a selection in a file of the other `order`, and in memory.
pub(super) fn transposed(
    selection: &Selection,
    block: &Block,
    order: Order,
    items: ItemLayouts,
) -> Result<(Layout, Layout), layout::Error> {
    let inner = dtype::split_dimensions(selection.element()).0;
    let (own, zeros) = (selection.order(), vec![0; inner.len()]);
    let counts = join_dimensions(block.shape(), &inner, own);
    let in_file = Block::new(join_dimensions(block.start(), &zeros, own), &counts)?;
    let file =
        items.file.subarray(join_dimensions(selection.shape(), &inner, own), &in_file, order)?;

    // List the dimensions from the fastest in memory to the slowest. The file has the reverse.
    let mut dimensions: Vec<(usize, usize)> =
        counts.into_iter().zip(join_dimensions(selection.memory_shape(), &inner, own)).collect();
    if own == Order::C {
        dimensions.reverse();
    }
    let (mut steps, mut stride, mut first) = (Vec::new(), items.memory.extent(), 0);
    for (count, len) in dimensions {
        steps.push((count, stride));
        first += ((len - count) / 2) as i64 * stride;
        stride = stride.saturating_mul(len as i64);
    }
    let nest = |layout: Layout, &(count, stride): &(usize, i64)| layout.hvector(count, 1, stride);
    Ok((file, steps.iter().rev().try_fold(items.memory, nest)?.shifted(first)?))
}
