//! Parts of different lengths in one vector.

use std::ops::{Index, Range};

use crate::error::{Error, ErrorKind};

/// A sequence of slices of any lengths, stored end to end: one part for each rank.
///
/// ```
/// use rankwire_group::Ragged;
///
/// let mut parts: Ragged<u32> = [vec![2, 1], vec![], vec![3]].into_iter().collect();
/// parts.get_mut(0).unwrap().sort();
/// assert_eq!(parts[2], [3]);
/// assert_eq!(parts.values(), [1, 2, 3]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ragged<T> {
    pub(crate) values: Vec<T>,
    /// Ascending. The last is the length of `values`.
    pub(crate) ends: Vec<usize>,
}

/// The range of part `index`, among consecutive parts that end at `ends`.
pub(crate) fn part(ends: &[usize], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |previous| ends[previous])..ends[index]
}

impl<T> Ragged<T> {
    /// No parts.
    pub fn new() -> Self {
        Self { values: Vec::new(), ends: Vec::new() }
    }

    /// Adopts `values`, without a copy, as consecutive parts of these `lengths`.
    ///
    /// ```
    /// let parts = rankwire_group::Ragged::from_lengths(vec![1, 2, 3], [2, 0, 1])?;
    /// assert_eq!(parts[2], [3]);
    /// # Ok::<(), rankwire_group::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless the lengths add up to the number of values.
    pub fn from_lengths(values: Vec<T>, lengths: impl AsRef<[usize]>) -> Result<Self, Error> {
        let (lengths, len) = (lengths.as_ref(), values.len());
        let total: u128 = lengths.iter().map(|&length| length as u128).sum();
        if total != len as u128 {
            let cause = format!("the lengths add up to {total}, but there are {len} values");
            return Err(Error::new("Ragged::from_lengths", ErrorKind::InvalidArgument(cause)));
        }
        let ends = lengths.iter().scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        Ok(Self { values, ends: ends.collect() })
    }

    /// The number of parts.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no parts.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// A part, if there is one at `index`.
    pub fn get(&self, index: usize) -> Option<&[T]> {
        (index < self.len()).then(|| &self[index])
    }

    /// A part to be changed in place, if there is one at `index`.
    pub fn get_mut(&mut self, index: usize) -> Option<&mut [T]> {
        (index < self.len()).then(|| &mut self.values[part(&self.ends, index)])
    }

    /// The parts in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| &self[index])
    }

    /// All parts end to end.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// All parts end to end, to be changed in place.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// All parts end to end, without a copy.
    pub fn into_values(self) -> Vec<T> {
        self.values
    }

    /// Removes all parts, and keeps the memory.
    pub fn clear(&mut self) {
        self.values.clear();
        self.ends.clear();
    }
}

impl<T: Copy> Ragged<T> {
    /// Appends a part.
    pub fn push(&mut self, part: &[T]) {
        self.values.extend_from_slice(part);
        self.ends.push(self.values.len());
    }
}

impl<T> Default for Ragged<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Index<usize> for Ragged<T> {
    type Output = [T];

    fn index(&self, index: usize) -> &[T] {
        &self.values[part(&self.ends, index)]
    }
}

impl<T: Copy, P: AsRef<[T]>> FromIterator<P> for Ragged<T> {
    fn from_iter<I: IntoIterator<Item = P>>(parts: I) -> Self {
        let mut ragged = Self::new();
        parts.into_iter().for_each(|part| ragged.push(part.as_ref()));
        ragged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_is_adopted_in_place_if_the_lengths_fit() {
        let values = vec![1, 2, 3];
        let address = values.as_ptr();
        let parts = Ragged::from_lengths(values, [0, 2, 1]).unwrap();
        assert_eq!(parts.values().as_ptr(), address);
        assert_eq!(parts, Ragged::from_iter([&[][..], &[1, 2], &[3]]));
        for lengths in [[1, 1], [usize::MAX, 4]] {
            let error = Ragged::from_lengths(vec![1, 2, 3], lengths).unwrap_err();
            assert!(error.to_string().ends_with("but there are 3 values"), "{error}");
        }
    }
}
