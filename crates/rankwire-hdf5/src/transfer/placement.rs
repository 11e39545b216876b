//! The layouts of a selection in a dataset, which is always in C order.

use rankwire_file::View;
use rankwire_layout::{Block, Element, Layout, Order, Selection};

use crate::error::{ErrorKind, Result, require};
use crate::metadata::addresses::Segment;

/// The same elements in an array and in memory. They ascend in the array.
#[derive(Debug)]
pub(super) struct Placement {
    pub(super) array: Layout,
    pub(super) memory: Layout,
}

/// Fails unless `data` is the memory of `selection`.
pub(super) fn check_data<T: Element>(selection: &Selection, data: &[T]) -> Result<()> {
    let (element, len) = (selection.element(), selection.memory_len());
    require!(
        element.fingerprint == T::SHAPE.fingerprint,
        Type,
        "the selection is of {element}, but the data is of {}",
        T::SHAPE
    );
    require!(
        data.len() == len,
        Shape,
        "the selection has {len} elements in memory, but the data {}",
        data.len()
    );
    Ok(())
}

/// Where a selection's `block` starts in its memory, behind the ghost cells.
pub(super) fn ghost_widths(selection: &Selection, block: &Block) -> Vec<usize> {
    selection
        .memory_shape()
        .iter()
        .zip(block.shape())
        .map(|(outer, inner)| (outer - inner) / 2)
        .collect()
}

impl Placement {
    /// An element keeps its indices in either order, so Fortran order is transposed on the way.
    /// The selection must be from an array of `shape`.
    pub(super) fn new(selection: &Selection, shape: &[usize]) -> Result<Self> {
        if selection.order() == Order::C || shape.len() < 2 || selection.is_empty() {
            return Ok(Self {
                array: selection.file().clone(),
                memory: selection.memory().clone(),
            });
        }
        let item = Layout::of_shape(selection.element())?;
        match selection.block() {
            Some(block) => Self::of_fortran_block(selection, block, item),
            None => Self::of_fortran_list(selection, shape, &item),
        }
    }

    fn of_fortran_block(selection: &Selection, block: &Block, item: Layout) -> Result<Self> {
        let array = item.subarray(selection.shape(), block, Order::C)?;
        let (mut strides, mut stride, mut first) = (Vec::new(), item.extent(), 0);
        for (&len, width) in selection.memory_shape().iter().zip(ghost_widths(selection, block)) {
            strides.push(stride);
            first += width as i64 * stride;
            stride *= len as i64;
        }
        let mut axes = block.shape().iter().zip(strides).rev();
        let memory = axes.try_fold(item, |inner, (&len, stride)| inner.hvector(len, 1, stride))?;
        Ok(Self { array, memory: memory.shifted(first)? })
    }

    fn of_fortran_list(selection: &Selection, shape: &[usize], item: &Layout) -> Result<Self> {
        // A list keeps only its layouts, in which an element's first byte gives its index.
        let indices = |layout: &Layout| -> Vec<i64> {
            let firsts = (0..layout.size()).step_by(item.size().max(1) as usize);
            firsts.filter_map(|at| Some(layout.displacement_at(at)? / item.extent())).collect()
        };
        let in_c_order = |index: i64| {
            let digit = |(flat, rest): (i64, i64), &len: &usize| {
                (flat * len as i64 + rest % len as i64, rest / len as i64)
            };
            shape.iter().fold((0, index), digit).0
        };
        let in_array = indices(selection.file()).into_iter().map(in_c_order);
        let mut pairs: Vec<(i64, i64)> = in_array.zip(indices(selection.memory())).collect();
        pairs.sort_unstable();
        Ok(Self {
            array: item.indexed_block(1, pairs.iter().map(|pair| pair.0))?,
            memory: item.indexed_block(1, pairs.iter().map(|pair| pair.1))?,
        })
    }

    /// Its part in the `len` bytes of the array from `start` on.
    pub(super) fn clip(&self, start: u64, len: u64) -> Result<Self> {
        let position = |byte: u64| self.array.position_reaching(0, byte as i64);
        let range = position(start)..position(start + len);
        Ok(Self { array: self.array.clip(range.clone())?, memory: self.memory.clip(range)? })
    }

    /// The view of a file that has the array in these segments, and the memory that goes with it.
    pub(super) fn in_file(self, mut segments: Vec<Segment>) -> Result<(View, Layout)> {
        let damaged = |cause| ErrorKind::Format.because(format_args!("it is damaged: {cause}"));
        if let [only] = segments[..] {
            return Ok((View::new(only.address, &self.array).map_err(damaged)?, self.memory));
        }
        segments.sort_unstable_by_key(|segment| segment.address);
        let (mut file, mut memory) = (Vec::new(), Vec::new());
        for Segment { start, len, address } in segments {
            let part = self.clip(start, len)?;
            file.push((address as i64 - start as i64, part.array));
            memory.push((0, part.memory));
        }
        Ok((View::new(0, &Layout::structure(file)?).map_err(damaged)?, Layout::structure(memory)?))
    }
}
