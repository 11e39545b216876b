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
        if let Some(&[(index, first), (_, second)]) =
            used.windows(2).find(|pair| pair[0].0 == pair[1].0)
        {
            return Err(Error::IndexRepeated { first, second, index });
        }
        let item = Layout::of_shape(T::SHAPE)?;
        let side = |len: usize, place: fn(&(usize, usize)) -> usize| {
            let extent = narrow(len as u128 * size_of::<T>() as u128)?;
            item.indexed_block(1, used.iter().map(|pair| place(pair) as i64))?.resized(0, extent)
        };
        let touching = used.windows(2).filter(|pair| pair[1] == (pair[0].0 + 1, pair[0].1 + 1));
        let joins =
            (2 * item.piece_count() - item.contiguous(2)?.piece_count()) * touching.count() as u64;
        Ok(Self {
            file: side(len, |pair| pair.0)?,
            memory: side(slots, |pair| pair.1)?,
            element: T::SHAPE,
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
        let lens = self.memory_shape.iter().zip(block.shape());
        let ghosts: Vec<usize> = lens.map(|(outer, inner)| (outer - inner) / 2).collect();
        Self::framed(self.element, &self.shape, block, &ghosts, order)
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

    /// The number of elements in the local buffer, with its ghost cells or unused slots.
    pub fn memory_len(&self) -> usize {
        element_count(&self.memory_shape).unwrap_or(usize::MAX)
    }
}
