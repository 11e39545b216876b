//! Matching a selection with the array of a `.npy` file.

use rankwire_layout::{self as layout, Block, Layout, Order, Selection};

use super::dtype;
use super::header::{NpyHeader, join_dimensions, tuple};

/// Compares the header `found` in the file with the one `wanted` by the selection. Returns whether
/// their elements are in the same order (C or Fortran). Any other difference is an error.
pub(super) fn has_same_order(
    found: &NpyHeader,
    wanted: &NpyHeader,
    selection: &Selection,
) -> Result<bool, String> {
    let (has, wants) = (found.dtype.descr(), wanted.dtype.descr());
    let element = selection.element().innermost();
    if !dtype::alike(&found.dtype, &wanted.dtype, true) {
        return Err(format!("it holds {has}, but the selection is of {element}, which is {wants}"));
    } else if !dtype::alike(&found.dtype, &wanted.dtype, false) {
        return Err(format!(
            "it holds {has}, but {element} is {wants} here, in the other byte order: \
             convert the array with `astype`"
        ));
    }
    let is_list = selection.block().is_none();
    if found.shape() != wanted.shape() && !(is_list && flattens(found, selection)) {
        let (has, wants) = (tuple(found.shape()), tuple(wanted.shape()));
        return Err(format!(
            "it has shape {has}, but the selection is from an array of shape {wants}"
        ));
    }
    let is_line = found.shape().iter().filter(|&&len| len > 1).count() <= 1;
    let alike = found.order() == wanted.order() || is_line;
    if is_list && !alike {
        let (has, wants) = (found.order(), wanted.order());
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

/// The layouts of `block` of a selection in a file of the other `order`, and in memory.
pub(super) fn transposed(
    selection: &Selection,
    block: &Block,
    order: Order,
) -> Result<(Layout, Layout), layout::Error> {
    let (inner, item) = dtype::split_dimensions(selection.element());
    let (own, zeros) = (selection.order(), vec![0; inner.len()]);
    let counts = join_dimensions(block.shape(), &inner, own);
    let item = Layout::of_shape(item)?;
    let in_file = Block::new(join_dimensions(block.start(), &zeros, own), &counts)?;
    let file = item.subarray(join_dimensions(selection.shape(), &inner, own), &in_file, order)?;

    // List the dimensions from the fastest in memory to the slowest. The file has the reverse.
    let mut dimensions: Vec<(usize, usize)> =
        counts.into_iter().zip(join_dimensions(selection.memory_shape(), &inner, own)).collect();
    if own == Order::C {
        dimensions.reverse();
    }
    let (mut steps, mut stride, mut first) = (Vec::new(), item.extent(), 0);
    for (count, len) in dimensions {
        steps.push((count, stride));
        first += ((len - count) / 2) as i64 * stride;
        stride = stride.saturating_mul(len as i64);
    }
    let nest = |layout: Layout, &(count, stride): &(usize, i64)| layout.hvector(count, 1, stride);
    Ok((file, steps.iter().rev().try_fold(item, nest)?.shifted(first)?))
}
