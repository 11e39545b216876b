//! Rectangular parts of arrays.

use std::ops::Range;

use crate::error::{Error, Result, same_dimensions};

/// The order in which an array's elements follow each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Row-major: the last index changes fastest.
    #[default]
    C,
    /// Column-major: the first index changes fastest.
    Fortran,
}

impl Order {
    /// The dimensions of an array that has `count` of them, the fastest first.
    #[doc(hidden)]
    pub fn fastest_first(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |step| if self == Self::C { count - 1 - step } else { step })
    }
}

/// A rectangular part of an array: a start and a length along each dimension, in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    start: Vec<usize>,
    shape: Vec<usize>,
}

impl Block {
    /// The block of `shape` whose first element has the index `start`.
    ///
    /// # Errors
    ///
    /// If the two differ in their number of dimensions, or the block's end or its number of
    /// elements overflows.
    pub fn new(start: impl AsRef<[usize]>, shape: impl AsRef<[usize]>) -> Result<Self> {
        let (start, shape) = (start.as_ref(), shape.as_ref());
        same_dimensions("block's start", start.len(), shape.len())?;
        element_count(shape)?;
        if start.iter().zip(shape).any(|(start, len)| start.checked_add(*len).is_none()) {
            return Err(Error::Overflow);
        }
        Ok(Self { start: start.to_vec(), shape: shape.to_vec() })
    }

    /// The block with these ranges, whose number of elements is known not to overflow.
    pub(crate) fn from_ranges(ranges: impl Iterator<Item = Range<usize>>) -> Self {
        let (start, shape) = ranges.map(|range| (range.start, range.len())).unzip();
        Self { start, shape }
    }

    /// The index of its first element.
    pub fn start(&self) -> &[usize] {
        &self.start
    }

    /// Its length along each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The indices that it covers along each dimension.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + '_ {
        self.start.iter().zip(&self.shape).map(|(&start, &len)| start..start + len)
    }

    /// The number of its elements.
    pub fn len(&self) -> usize {
        if self.is_empty() { 0 } else { self.shape.iter().product() }
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The elements that it shares with another block of the same array, if there are any.
    #[doc(hidden)]
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let shared = || {
            let pairs = self.ranges().zip(other.ranges());
            pairs.map(|(own, other)| own.start.max(other.start)..own.end.min(other.end))
        };
        shared().all(|range| !range.is_empty()).then(|| Self::from_ranges(shared()))
    }

    /// Checks that it lies in an array of `shape`.
    pub(crate) fn check_within(&self, shape: &[usize]) -> Result<()> {
        same_dimensions("block", self.shape.len(), shape.len())?;
        for (dimension, (range, &array_len)) in self.ranges().zip(shape).enumerate() {
            if range.end > array_len {
                let (start, len) = (range.start, range.len());
                return Err(Error::BlockOutside { dimension, start, len, array_len });
            }
        }
        Ok(())
    }
}

/// The number of elements in an array of `shape`.
pub(crate) fn element_count(shape: &[usize]) -> Result<usize> {
    if shape.contains(&0) {
        return Ok(0);
    }
    shape.iter().try_fold(1, |count: usize, &len| count.checked_mul(len)).ok_or(Error::Overflow)
}
