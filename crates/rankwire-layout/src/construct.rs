//! The constructors that MPI has, apart from those for arrays.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use crate::error::{Error, Result, narrow};
use crate::shape::{Field, Form, Shape};
use crate::tree::{Runs, Tree};
use crate::{Element, Layout};

impl Layout {
    /// The fields of one `T` in the order of their addresses, without its padding. The extent
    /// is `size_of::<T>()`.
    ///
    /// # Panics
    ///
    /// If padded types are nested more than [`Layout::MAX_DEPTH`] deep in `T`.
    pub fn of<T: Element>() -> Self {
        Self::of_shape(T::SHAPE).expect("a type fits in memory, and is not nested that deep")
    }

    /// Like [`Layout::of`], for an element that is known only by its shape.
    #[doc(hidden)]
    pub fn of_shape(shape: &Shape) -> Result<Self> {
        Self::new(fields(shape)?, 0..shape.size as i128)
    }

    /// `len` consecutive bytes from displacement 0.
    ///
    /// # Panics
    ///
    /// If `len` is above `isize::MAX`, which the length of no buffer is. For a length from
    /// outside the program, `Layout::bytes(1).contiguous(len)` returns an error instead.
    pub fn bytes(len: usize) -> Self {
        Tree::run(0, len as u64)
            .and_then(|tree| Self::new(tree, 0..len as i128))
            .expect("a length is at most isize::MAX")
    }

    /// This layout `count` times, at its extent (`MPI_Type_contiguous`).
    pub fn contiguous(&self, count: usize) -> Result<Self> {
        self.strided(count, self.extent())
    }

    /// `count` blocks of `block_len` items, whose starts are `stride` items apart
    /// (`MPI_Type_vector`). An item is this layout, and takes its extent.
    pub fn vector(&self, count: usize, block_len: usize, stride: i64) -> Result<Self> {
        self.hvector(count, block_len, self.items(stride)?)
    }

    /// Like [`vector`](Self::vector), with the stride in bytes (`MPI_Type_create_hvector`).
    pub fn hvector(&self, count: usize, block_len: usize, stride: i64) -> Result<Self> {
        self.contiguous(block_len)?.strided(count, stride)
    }

    /// Blocks in any order, each given as a displacement and a length in items
    /// (`MPI_Type_indexed`).
    pub fn indexed(&self, blocks: impl IntoIterator<Item = (i64, usize)>) -> Result<Self> {
        self.blocks(blocks, self.extent())
    }

    /// Like [`indexed`](Self::indexed), with the displacements in bytes
    /// (`MPI_Type_create_hindexed`).
    pub fn hindexed(&self, blocks: impl IntoIterator<Item = (i64, usize)>) -> Result<Self> {
        self.blocks(blocks, 1)
    }

    /// Blocks of `block_len` items, at displacements in items (`MPI_Type_create_indexed_block`).
    pub fn indexed_block(
        &self,
        block_len: usize,
        displacements: impl IntoIterator<Item = i64>,
    ) -> Result<Self> {
        let bytes = displacements.into_iter().map(|displacement| self.items(displacement));
        self.contiguous(block_len)?.listed(bytes.collect::<Result<_>>()?)
    }

    /// Like [`indexed_block`](Self::indexed_block), with the displacements in bytes
    /// (`MPI_Type_create_hindexed_block`).
    pub fn hindexed_block(
        &self,
        block_len: usize,
        displacements: impl IntoIterator<Item = i64>,
    ) -> Result<Self> {
        self.contiguous(block_len)?.listed(displacements.into_iter().collect())
    }

    /// Any layouts one after the other, each at a displacement in bytes
    /// (`MPI_Type_create_struct`). For a block of several items, pass a
    /// [`contiguous`](Self::contiguous) layout.
    pub fn structure<L: Borrow<Self>>(members: impl IntoIterator<Item = (i64, L)>) -> Result<Self> {
        let mut hull = Hull::default();
        let tree = Tree::sequence(members.into_iter().map(|(displacement, member)| {
            let member = member.borrow();
            hull.add(member, displacement.into());
            member.tree.clone().shifted(displacement)
        }))?;
        hull.around(tree)
    }

    /// The same bytes with other bounds (`MPI_Type_create_resized`).
    ///
    /// # Errors
    ///
    /// If `extent` is negative.
    pub fn resized(&self, lower_bound: i64, extent: i64) -> Result<Self> {
        if extent < 0 {
            return Err(Error::NegativeExtent { extent });
        }
        let lower_bound = i128::from(lower_bound);
        Self::new(self.tree.clone(), lower_bound..lower_bound + i128::from(extent))
    }

    /// This layout and its bounds, moved by `bytes`. It takes the place of a pointer into the
    /// middle of a buffer, for a layout with negative displacements.
    pub fn shifted(&self, bytes: i64) -> Result<Self> {
        Self::new(self.tree.clone().shifted(bytes)?, self.bounds_at(bytes.into()))
    }

    pub(crate) fn items(&self, count: i64) -> Result<i64> {
        narrow(i128::from(count) * i128::from(self.extent()))
    }

    fn bounds_at(&self, displacement: i128) -> Range<i128> {
        displacement + i128::from(self.lower_bound())..displacement + i128::from(self.upper_bound())
    }

    fn strided(&self, count: usize, stride: i64) -> Result<Self> {
        let tree = self.tree.repeat(count as u64, stride)?;
        let mut hull = Hull::default();
        if !tree.is_empty() {
            hull.add(self, 0);
            hull.add(self, (count - 1) as i128 * i128::from(stride));
        }
        hull.around(tree)
    }

    fn listed(&self, displacements: Vec<i64>) -> Result<Self> {
        let mut hull = Hull::default();
        for &extreme in displacements.iter().min().into_iter().chain(displacements.iter().max()) {
            hull.add(self, extreme.into());
        }
        hull.around(self.tree.list(displacements)?)
    }

    /// Blocks whose displacements count in `unit` bytes.
    fn blocks(&self, blocks: impl IntoIterator<Item = (i64, usize)>, unit: i64) -> Result<Self> {
        let mut hull = Hull::default();
        let extent = self.extent();
        let blocks = blocks.into_iter().filter(|&(_, len)| len > 0).map(|(displacement, len)| {
            let first = narrow(i128::from(displacement) * i128::from(unit))?;
            let last = narrow((len - 1) as i128 * i128::from(extent))?;
            hull.add(self, first.into());
            hull.add(self, i128::from(first) + i128::from(last));
            Ok((first, len as u64))
        });
        let tree = if self.is_contiguous() && self.size() == extent as u64 {
            let mut runs = Runs::default();
            for block in blocks {
                let (first, len): (i64, u64) = block?;
                runs.push(first, narrow(u128::from(len) * u128::from(self.size()))? as u64)?;
            }
            runs.finish()?.shifted(self.tree.origin)?
        } else {
            let mut by_len = HashMap::new();
            Tree::sequence(blocks.map(|block| {
                let (first, len) = block?;
                let tree = match by_len.entry(len) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(self.tree.repeat(len, extent)?),
                };
                tree.clone().shifted(first)
            }))?
        };
        hull.around(tree)
    }
}

/// The bounds around some blocks.
#[derive(Default)]
struct Hull(Option<Range<i128>>);

impl Hull {
    #[inline]
    fn add(&mut self, block: &Layout, displacement: i128) {
        if !block.is_empty() {
            let new = block.bounds_at(displacement);
            let old = self.0.take().unwrap_or(new.clone());
            self.0 = Some(old.start.min(new.start)..old.end.max(new.end));
        }
    }

    fn around(self, tree: Tree) -> Result<Layout> {
        Layout::new(tree, self.0.unwrap_or_default())
    }
}

fn fields(shape: &Shape) -> Result<Tree> {
    match shape.form {
        Form::Scalar(_) => Tree::run(0, shape.size as u64),
        Form::Array(item, len) => fields(item)?.repeat(len as u64, item.size as i64),
        Form::Struct(members) => {
            let mut members: Vec<&Field> = members.iter().collect();
            members.sort_by_key(|field| field.offset);
            Tree::sequence(
                members.iter().map(|field| fields(field.shape)?.shifted(field.offset as i64)),
            )
        }
    }
}
