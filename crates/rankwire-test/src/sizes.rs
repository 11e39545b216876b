//! The sizes of world that a test admits.

use std::ops::{Range, RangeFrom, RangeInclusive};

/// What the option `ranks` converts into.
#[derive(Debug)]
pub enum Sizes {
    Listed(Vec<usize>),
    AtLeast(usize),
}

impl Sizes {
    /// The sizes to launch: `only` if it is admitted, or without it the test's own choice.
    pub(crate) fn select(&self, only: Option<usize>) -> Vec<usize> {
        match (self, only) {
            (Self::Listed(sizes), None) => sizes.clone(),
            (Self::Listed(sizes), Some(n)) => Vec::from_iter(sizes.contains(&n).then_some(n)),
            (&Self::AtLeast(least), None) => vec![least, least + 1],
            (&Self::AtLeast(least), Some(n)) => Vec::from_iter((n >= least).then_some(n)),
        }
    }
}

impl From<usize> for Sizes {
    fn from(size: usize) -> Self {
        Self::Listed(vec![size])
    }
}

impl<const N: usize> From<[usize; N]> for Sizes {
    fn from(sizes: [usize; N]) -> Self {
        Self::Listed(sizes.to_vec())
    }
}

impl From<Range<usize>> for Sizes {
    fn from(sizes: Range<usize>) -> Self {
        Self::Listed(sizes.collect())
    }
}

impl From<RangeInclusive<usize>> for Sizes {
    fn from(sizes: RangeInclusive<usize>) -> Self {
        Self::Listed(sizes.collect())
    }
}

impl From<RangeFrom<usize>> for Sizes {
    fn from(sizes: RangeFrom<usize>) -> Self {
        Self::AtLeast(sizes.start)
    }
}

#[cfg(test)]
mod tests {
    use super::Sizes;

    #[test]
    fn a_chosen_size_runs_only_where_it_is_admitted() {
        assert_eq!(Sizes::from([1, 3]).select(Some(3)), [3]);
        assert_eq!(Sizes::from([1, 3]).select(Some(2)), [0; 0]);
        assert_eq!(Sizes::from(2..).select(Some(7)), [7]);
        assert_eq!(Sizes::from(2..).select(Some(1)), [0; 0]);
    }

    #[test]
    fn left_alone_a_list_runs_whole_and_an_open_range_on_its_first_two() {
        assert_eq!(Sizes::from(2..=4).select(None), [2, 3, 4]);
        assert_eq!(Sizes::from(2..).select(None), [2, 3]);
    }
}
