//! Dataspaces: the shape of an array, and a part of it.

use std::ptr;

use hdf5_metno_sys::h5s::{
    H5S_MAX_RANK, H5S_NULL, H5S_SELECT_SET, H5S_UNLIMITED, H5Screate_simple,
    H5Sget_simple_extent_dims, H5Sget_simple_extent_type, H5Sselect_hyperslab,
};

use super::call::{Id, call, h5};
use crate::error::{Result, require};

/// The shape of a dataset, and the shape up to which it can grow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub(crate) shape: Vec<usize>,
    /// `usize::MAX` where there is no limit.
    pub(crate) limit: Vec<usize>,
}

/// A rectangular part of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub(crate) start: Vec<usize>,
    pub(crate) shape: Vec<usize>,
}

impl Extent {
    pub(crate) const MOST_DIMENSIONS: usize = H5S_MAX_RANK as usize;

    pub(crate) fn fixed(shape: &[usize]) -> Self {
        Self { shape: shape.into(), limit: shape.into() }
    }

    /// So many `records` of `shape`, and room for any number.
    pub(crate) fn growing(records: usize, shape: &[usize]) -> Self {
        let limit = [&[H5S_UNLIMITED as usize], shape].concat();
        Self { shape: [&[records], shape].concat(), limit }
    }

    /// A space without any element, which HDF5 calls null, has the shape `[0]`.
    pub(super) fn of(space: &Id) -> Result<Self> {
        if h5!(H5Sget_simple_extent_type(space))? == H5S_NULL {
            return Ok(Self::fixed(&[0]));
        }
        let [mut shape, mut limit] = [[0; Self::MOST_DIMENSIONS]; 2];
        // SAFETY: without room for the lengths, it returns only their number.
        let rank = call(|| unsafe {
            H5Sget_simple_extent_dims(space.0, ptr::null_mut(), ptr::null_mut())
        })?;
        let rank = rank as usize;
        require!(rank <= shape.len(), Format, "it is damaged: it claims {rank} dimensions");
        // SAFETY: both arrays have room for that number.
        call(|| unsafe {
            H5Sget_simple_extent_dims(space.0, shape.as_mut_ptr(), limit.as_mut_ptr())
        })?;
        let [shape, limit] =
            [shape, limit].map(|all| all[..rank].iter().map(|&len| len as usize).collect());
        Ok(Self { shape, limit })
    }

    pub(super) fn space(&self) -> Result<Id> {
        let (shape, limit) = (lengths(&self.shape), lengths(&self.limit));
        let rank = shape.len().min(limit.len()) as i32;
        // SAFETY: both have `rank` lengths. A rank of 0 makes a scalar.
        call(|| unsafe { H5Screate_simple(rank, shape.as_ptr(), limit.as_ptr()) }).map(Id)
    }
}

impl Region {
    pub(crate) fn whole(shape: &[usize]) -> Self {
        Self { start: vec![0; shape.len()], shape: shape.into() }
    }

    /// The one element at `index`.
    pub(crate) fn at(index: &[usize]) -> Self {
        Self { start: index.into(), shape: vec![1; index.len()] }
    }

    /// A space of `extent` in which this is selected.
    pub(super) fn within(&self, extent: &Extent) -> Result<Id> {
        let rank = extent.shape.len();
        let is_inside = self.start.len() == rank
            && self.shape.len() == rank
            && (0..rank).all(|axis| {
                self.start[axis].saturating_add(self.shape[axis]) <= extent.shape[axis]
            });
        require!(is_inside, WrongShape, "{self:?} is not within the shape {:?}", extent.shape);
        let (space, start, count) = (extent.space()?, lengths(&self.start), lengths(&self.shape));
        if rank > 0 {
            let (start, count, ones) = (start.as_ptr(), count.as_ptr(), ptr::null());
            // SAFETY: both lists have the rank of the space.
            call(|| unsafe {
                H5Sselect_hyperslab(space.0, H5S_SELECT_SET, start, ones, count, ones)
            })?;
        }
        Ok(space)
    }
}

pub(super) fn lengths(shape: &[usize]) -> Vec<u64> {
    shape.iter().map(|&len| len as u64).collect()
}

/// The bytes of an array, unless there are too many for a file.
pub(crate) fn byte_count(shape: &[usize], item_size: usize) -> Result<usize> {
    let most = shape.iter().try_fold(item_size, |all, &len| all.checked_mul(len.max(1)));
    let most = most.filter(|&most| most <= 1 << 62);
    require!(most.is_some(), WrongShape, "an array of shape {shape:?} is too large for a file");
    Ok(if shape.contains(&0) { 0 } else { most.unwrap_or(0) })
}
