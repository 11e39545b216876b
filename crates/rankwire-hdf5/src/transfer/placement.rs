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
        WrongType,
        "the selection is of {element}, but the data is of {}",
        T::SHAPE
    );
    require!(
        data.len() == len,
        WrongShape,
        "the selection has {len} elements in memory, but the data {}",
        data.len()
    );
    Ok(())
}

impl Placement {
    /// An element keeps its indices in either order, so Fortran order is transposed on the way.
    /// The selection must be from an array of `shape`.
    pub(super) fn new<T: Element>(selection: &Selection, shape: &[usize]) -> Result<Self> {
        match selection.block() {
            _ if selection.order() == Order::C || shape.len() < 2 || selection.is_empty() => {
                Ok(Self::of(selection))
            }
            Some(block) => Self::of_fortran_block(selection, block),
            None => Self::of_fortran_list::<T>(selection, shape),
        }
    }

    fn of(selection: &Selection) -> Self {
        Self { array: selection.file().clone(), memory: selection.memory().clone() }
    }

    fn of_fortran_block(selection: &Selection, block: &Block) -> Result<Self> {
        let item = Layout::of_shape(selection.element())?;
        let array = item.subarray(selection.shape(), block, Order::C)?;
        let strides =
            Vec::from_iter(selection.memory_strides().iter().map(|stride| stride * item.extent()));
        let first = selection
            .ghost_widths()
            .iter()
            .zip(&strides)
            .map(|(&width, stride)| width as i64 * stride)
            .sum();
        let mut axes = block.shape().iter().zip(strides).rev();
        let memory = axes.try_fold(item, |inner, (&len, stride)| inner.hvector(len, 1, stride))?;
        Ok(Self { array, memory: memory.shifted(first)? })
    }

    fn of_fortran_list<T: Element>(selection: &Selection, shape: &[usize]) -> Result<Self> {
        let digit =
            |(flat, rest): (usize, usize), len: &usize| (flat * len + rest % len, rest / len);
        let mut in_c_order = vec![None; selection.memory_len()];
        for (index, slot) in selection.slots()? {
            in_c_order[slot] = Some(shape.iter().fold((0, index), digit).0);
        }
        Ok(Self::of(&Selection::indexed_for_reading::<T>(selection.array_len(), in_c_order)?))
    }

    /// Its part in the `len` bytes of the array from `start` on.
    pub(super) fn clip(&self, start: u64, len: u64) -> Result<Self> {
        let position = |byte: u64| self.array.position_reaching(0, byte as i64);
        let range = position(start)..position(start + len);
        let array = self.array.clip(range.clone())?;
        require!(
            array.is_empty()
                || array.true_lower_bound() as u64 >= start
                    && array.true_upper_bound() as u64 <= start + len,
            Unsupported,
            "an index that is repeated selects an element that is stored in several pieces"
        );
        Ok(Self { array, memory: self.memory.clip(range)? })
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
