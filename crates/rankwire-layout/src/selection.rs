//! A rank's part of an array, in a file and in memory.

use std::borrow::Borrow;

use crate::block::element_count;
use crate::error::{Error, Result, narrow, same_dimensions};
use crate::shape::Shape;
use crate::{Block, Element, Layout, Order};

/// Some elements of an array: where they are in the whole array, as a [file](Self::file) holds
/// it, and where they are in one rank's [memory](Self::memory).
///
/// The two layouts have the same size, and the file's is in ascending order. Their extents are the
/// whole array and the whole local buffer, so repeats of a selection are records of both.
///
/// ```
/// # use rankwire_layout::{Block, Selection};
/// let part = Selection::subarray::<f64>([100, 80], Block::new([50, 0], [50, 40])?)?.with_ghosts(1)?;
/// assert_eq!(part.memory_len(), 52 * 42);
///
/// // The three slots in memory hold element 7, nothing, and element 2.
/// let part = Selection::indexed::<f32>(10, [Some(7), None, Some(2)])?;
/// assert_eq!((part.len(), part.memory_len()), (2, 3));
/// # Ok::<(), rankwire_layout::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Selection {
    file: Layout,
    memory: Layout,
    element: &'static Shape,
    shape: Vec<usize>,
    order: Order,
    len: usize,
    piece_count: u64,
    memory_shape: Vec<usize>,
    block: Option<Block>,
}

impl Selection {
    /// A `block` of an array of `T` with this `shape`, in C order. Memory holds just the block.
    ///
    /// # Errors
    ///
    /// If the block does not lie in the array. It may be empty.
    pub fn subarray<T: Element>(
        shape: impl AsRef<[usize]>,
        block: impl Borrow<Block>,
    ) -> Result<Self> {
        let (shape, block) = (shape.as_ref(), block.borrow());
        Self::framed(T::SHAPE, shape, block, &vec![0; shape.len()], Order::C)
    }

    /// Elements of a flat array of `len` values of `T`, in any order. Memory has a slot for each
    /// of `indices`, which are `usize` or `Option<usize>`; a slot with `None` is unused.
    ///
    /// # Errors
    ///
    /// If an index is not below `len`, or comes twice. The error names the slots.
    pub fn indexed<T: Element>(
        len: usize,
        indices: impl IntoIterator<Item = impl Into<Option<usize>>>,
    ) -> Result<Self> {
        let (used, slots) = sorted_slots(len, indices)?;
        if let Some(&[(index, first), (_, second)]) =
            used.windows(2).find(|pair| pair[0].0 == pair[1].0)
        {
            return Err(Error::IndexRepeated { first, second, index });
        }
        Self::listed(T::SHAPE, len, &used, slots)
    }

    /// Like [`indexed`](Self::indexed), but several slots may have the same index, and each then
    /// gets that element. A selection that repeats an index can be read, or be the target of a
    /// remap. To write it is an error.
    ///
    /// ```
    /// # use rankwire_layout::Selection;
    /// let ring = Selection::indexed_for_reading::<f64>(4, [3, 0, 1, 2, 3, 0])?;
    /// assert_eq!(ring.len(), 6);
    /// # Ok::<(), rankwire_layout::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an index is not below `len`.
    pub fn indexed_for_reading<T: Element>(
        len: usize,
        indices: impl IntoIterator<Item = impl Into<Option<usize>>>,
    ) -> Result<Self> {
        let (used, slots) = sorted_slots(len, indices)?;
        let selection = Self::listed(T::SHAPE, len, &used, slots)?;
        if selection.file.is_forward() {
            return Ok(selection);
        }
        // A file is read forwards, so each field of a padded element goes to all its slots before
        // the next field does.
        let (item, size) = (Layout::of_shape(T::SHAPE)?, size_of::<T>() as i64);
        let mut runs: Vec<(i64, i64, usize)> = Vec::new();
        for copies in used.chunk_by(|left, right| left.0 == right.0) {
            for field in item.cursor() {
                let at = |place: usize| place as i64 * size + field.displacement();
                let len = field.size() as usize;
                runs.extend(copies.iter().map(|&(index, slot)| (at(index), at(slot), len)));
            }
        }
        let touches = |[(file, memory, len), next]: [(i64, i64, usize); 2]| {
            (file + len as i64, memory + len as i64) == (next.0, next.1)
        };
        let joins = runs.windows(2).filter(|pair| touches([pair[0], pair[1]])).count();
        let side = |whole: &Layout, place: fn(&(i64, i64, usize)) -> i64| {
            let runs = runs.iter().map(|run| (place(run), run.2));
            Layout::bytes(1).hindexed(runs)?.resized(0, whole.extent())
        };
        Ok(Self {
            file: side(&selection.file, |run| run.0)?,
            memory: side(&selection.memory, |run| run.1)?,
            piece_count: (runs.len() - joins) as u64,
            ..selection
        })
    }

    /// `used` has each index beside its slot, in ascending order.
    fn listed(
        element: &'static Shape,
        len: usize,
        used: &[(usize, usize)],
        slots: usize,
    ) -> Result<Self> {
        let item = Layout::of_shape(element)?;
        let side = |len: usize, place: fn(&(usize, usize)) -> usize| {
            let extent = narrow(len as u128 * element.size as u128)?;
            item.indexed_block(1, used.iter().map(|pair| place(pair) as i64))?.resized(0, extent)
        };
        let touching = used.windows(2).filter(|pair| pair[1] == (pair[0].0 + 1, pair[0].1 + 1));
        let joins =
            (2 * item.piece_count() - item.contiguous(2)?.piece_count()) * touching.count() as u64;
        Ok(Self {
            file: side(len, |pair| pair.0)?,
            memory: side(slots, |pair| pair.1)?,
            element,
            shape: vec![len],
            order: Order::C,
            len: used.len(),
            piece_count: used.len() as u64 * item.piece_count() - joins,
            memory_shape: vec![slots],
            block: None,
        })
    }

    /// Surrounds the block in memory with `width` layers of ghost cells, which are not selected.
    ///
    /// # Errors
    ///
    /// If this is an index list.
    pub fn with_ghosts(self, width: usize) -> Result<Self> {
        let widths = vec![width; self.shape.len()];
        self.with_ghosts_along(widths)
    }

    /// Like [`with_ghosts`](Self::with_ghosts), with a width for each dimension.
    pub fn with_ghosts_along(self, widths: impl AsRef<[usize]>) -> Result<Self> {
        let block = self.block.as_ref().ok_or(Error::NotSubarray)?;
        same_dimensions("list of ghost widths", widths.as_ref().len(), self.shape.len())?;
        Self::framed(self.element, &self.shape, block, widths.as_ref(), self.order)
    }

    /// Sets the order of the array, both in the file and in memory. It makes no difference to
    /// the layouts of an index list.
    pub fn with_order(self, order: Order) -> Result<Self> {
        let Some(block) = &self.block else { return Ok(Self { order, ..self }) };
        Self::framed(self.element, &self.shape, block, &self.ghost_widths(), order)
    }

    fn framed(
        element: &'static Shape,
        shape: &[usize],
        block: &Block,
        ghosts: &[usize],
        order: Order,
    ) -> Result<Self> {
        let item = Layout::of_shape(element)?;
        let file = item.subarray(shape, block, order)?;
        let framed = |(&len, &width): (&usize, &usize)| {
            Ok(narrow(len as u128 + 2 * width as u128)? as usize)
        };
        let memory_shape: Vec<usize> =
            block.shape().iter().zip(ghosts).map(framed).collect::<Result<_>>()?;
        element_count(shape).and(element_count(&memory_shape))?;
        let memory = item.subarray(&memory_shape, &Block::new(ghosts, block.shape())?, order)?;
        Ok(Self {
            // Each side breaks after every row, or plane, and so on: one wherever the other does.
            piece_count: file.piece_count().max(memory.piece_count()),
            file,
            memory,
            element,
            shape: shape.to_vec(),
            order,
            len: block.len(),
            memory_shape,
            block: Some(block.clone()),
        })
    }

    /// Where the selected elements are in the whole array.
    pub fn file(&self) -> &Layout {
        &self.file
    }

    /// Where they are in the local buffer.
    pub fn memory(&self) -> &Layout {
        &self.memory
    }

    /// Each selected element's index in the flat array, beside its slot in the local buffer.
    #[doc(hidden)]
    pub fn slots(&self) -> Result<Vec<(usize, usize)>> {
        // Padding cuts an element into runs, so it counts where its first field starts.
        let first = Layout::of_shape(self.element)?.true_lower_bound();
        let places = |layout: &Layout| {
            let place = |at: i64| ((at - first) as usize).div_ceil(self.element.size);
            let mut places = Vec::with_capacity(self.len);
            let add = |at: i64, len: usize| places.extend(place(at)..place(at + len as i64));
            layout.for_each_run(0..layout.size(), add);
            places
        };
        Ok(places(&self.file).into_iter().zip(places(&self.memory)).collect())
    }

    /// The number of selected elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no element is selected.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of longest runs of bytes that are consecutive in both the file and memory.
    pub fn piece_count(&self) -> u64 {
        self.piece_count
    }

    /// The `size_of` an element.
    pub fn element_size(&self) -> usize {
        self.element.size
    }

    /// What an element is made of.
    #[doc(hidden)]
    pub fn element(&self) -> &'static Shape {
        self.element
    }

    /// The shape of the whole array. That of an index list has one dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements in the whole array.
    pub fn array_len(&self) -> usize {
        element_count(&self.shape).unwrap_or(usize::MAX)
    }

    /// The order of the array.
    pub fn order(&self) -> Order {
        self.order
    }

    /// The selected block, unless this is an index list.
    pub fn block(&self) -> Option<&Block> {
        self.block.as_ref()
    }

    /// The shape of the local buffer, with its ghost cells or unused slots.
    pub fn memory_shape(&self) -> &[usize] {
        &self.memory_shape
    }

    /// The layers of ghost cells along each dimension of a block.
    #[doc(hidden)]
    pub fn ghost_widths(&self) -> Vec<usize> {
        let lens = self.memory_shape.iter().zip(self.block.iter().flat_map(Block::shape));
        lens.map(|(outer, inner)| (outer - inner) / 2).collect()
    }

    /// The elements from one index to the next along each dimension of the local buffer.
    #[doc(hidden)]
    pub fn memory_strides(&self) -> Vec<i64> {
        let (mut strides, mut stride) = (vec![0; self.shape.len()], 1_i64);
        for dimension in self.order.fastest_first(self.shape.len()) {
            strides[dimension] = stride;
            stride = stride.saturating_mul(self.memory_shape[dimension] as i64);
        }
        strides
    }

    /// The number of elements in the local buffer, with its ghost cells or unused slots.
    pub fn memory_len(&self) -> usize {
        element_count(&self.memory_shape).unwrap_or(usize::MAX)
    }
}

/// Each index beside its slot, in ascending order, and the number of all slots.
fn sorted_slots(
    len: usize,
    indices: impl IntoIterator<Item = impl Into<Option<usize>>>,
) -> Result<(Vec<(usize, usize)>, usize)> {
    let (mut used, mut slots) = (Vec::new(), 0);
    for index in indices {
        match index.into() {
            Some(index) if index >= len => {
                return Err(Error::IndexOutside { slot: slots, index, len });
            }
            Some(index) => used.push((index, slots)),
            None => {}
        }
        slots += 1;
    }
    used.sort_unstable();
    Ok((used, slots))
}
