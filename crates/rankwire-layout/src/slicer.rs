//! Splitting an array over ranks.

use crate::block::element_count;
use crate::error::{Error, Result, same_dimensions};
use crate::{Block, cuts};

/// Splits an N-dimensional array into one [`Block`] for each rank of a grid.
///
/// Along a dimension of length N with n ranks, the r-th of them starts at ⌈N·r/n⌉, so lengths
/// differ by at most 1. For uneven blocks, give [cuts](Self::from_cuts) or
/// [weights](Self::from_weights). Ranks fill the grid in C order, as in `MPI_Cart_create`.
///
/// ```
/// # use rankwire_layout::Slicer;
/// let slicer = Slicer::grid([10, 8], [2, 2])?.with_periodic([true, false])?;
/// assert_eq!(slicer.block(2).start(), [5, 0]);
/// assert_eq!(slicer.owner([7, 6]), Some(3));
/// assert_eq!(slicer.neighbor(2, 0, 1), Some(0)); // wraps around
/// assert_eq!(slicer.neighbor(2, 1, -1), None); // the edge
/// # Ok::<(), rankwire_layout::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slicer {
    shape: Vec<usize>,
    grid: Vec<usize>,
    periodic: Vec<bool>,
    /// Where each block but the first starts along each dimension, unless the blocks are even.
    cuts: Option<Vec<Vec<usize>>>,
}

impl Slicer {
    /// Splits an array of `shape` into slabs along one `dimension`.
    ///
    /// # Errors
    ///
    /// If the array has no such dimension, or `ranks` is 0.
    pub fn along(shape: impl AsRef<[usize]>, dimension: usize, ranks: usize) -> Result<Self> {
        let dimensions = shape.as_ref().len();
        let mut grid = vec![1; dimensions];
        *grid.get_mut(dimension).ok_or(Error::NoSuchDimension { dimension, dimensions })? = ranks;
        Self::grid(shape, grid)
    }

    /// Splits an array of `shape` over `grid[d]` ranks along each dimension d.
    ///
    /// # Errors
    ///
    /// If the two differ in their number of dimensions, or the grid has no ranks.
    pub fn grid(shape: impl AsRef<[usize]>, grid: impl AsRef<[usize]>) -> Result<Self> {
        let (shape, grid) = (shape.as_ref().to_vec(), grid.as_ref().to_vec());
        same_dimensions("grid of ranks", grid.len(), shape.len())?;
        element_count(&shape)?;
        rank_count(&grid)?;
        Ok(Self { periodic: vec![false; shape.len()], shape, grid, cuts: None })
    }

    /// Splits an array of `shape` before each index of `cuts[d]` along each dimension d. So n cuts
    /// make n + 1 blocks, and two equal cuts make an empty one.
    ///
    /// ```
    /// # use rankwire_layout::Slicer;
    /// let slicer = Slicer::from_cuts([10, 8], [vec![1, 4], vec![]])?;
    /// assert_eq!(slicer.grid_shape(), [3, 1]);
    /// assert_eq!(slicer.block(2).shape(), [6, 8]);
    /// # Ok::<(), rankwire_layout::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless there is one list for each dimension, and its cuts ascend within the array.
    pub fn from_cuts(
        shape: impl AsRef<[usize]>,
        cuts: impl IntoIterator<Item = impl AsRef<[usize]>>,
    ) -> Result<Self> {
        let (shape, cuts) =
            (shape.as_ref(), Vec::from_iter(cuts.into_iter().map(|list| list.as_ref().to_vec())));
        same_dimensions("list of cuts", cuts.len(), shape.len())?;
        (0..shape.len()).try_for_each(|at| cuts::check(at, shape[at], &cuts[at]))?;
        let even = Self::grid(shape, Vec::from_iter(cuts.iter().map(|list| list.len() + 1)))?;
        Ok(Self { cuts: Some(cuts), ..even })
    }

    /// Splits an array over `grid[d]` ranks along each dimension d, into parts of about equal
    /// weight. `weights[d][i]` is the cost of the slice at index i of that dimension, so the lengths
    /// of the lists are the array's shape.
    ///
    /// Each cut is where the running sum comes closest to its share. Ranks that give the same
    /// weights get the same cuts.
    ///
    /// ```
    /// # use rankwire_layout::Slicer;
    /// let slicer = Slicer::from_weights([[6.0, 2.0, 1.0, 1.0, 1.0, 1.0]], [2])?;
    /// assert_eq!(slicer.block(0).shape(), [1]);
    /// # Ok::<(), rankwire_layout::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`grid`](Self::grid), and if a weight is negative or not finite.
    pub fn from_weights(
        weights: impl IntoIterator<Item = impl AsRef<[f64]>>,
        grid: impl AsRef<[usize]>,
    ) -> Result<Self> {
        let weights = Vec::from_iter(weights);
        let even =
            Self::grid(Vec::from_iter(weights.iter().map(|list| list.as_ref().len())), grid)?;
        let along = |at: usize| cuts::by_weight(at, weights[at].as_ref(), even.grid[at]);
        Ok(Self { cuts: Some((0..weights.len()).map(along).collect::<Result<_>>()?), ..even })
    }

    /// Splits an array of `shape` over a grid of `ranks` ranks that keeps blocks close to cubes:
    /// each prime factor of `ranks`, the largest first, cuts where blocks are longest.
    ///
    /// # Errors
    ///
    /// If the array has no dimensions, or `ranks` is 0 or above `u32::MAX`.
    pub fn balanced(shape: impl AsRef<[usize]>, ranks: usize) -> Result<Self> {
        let mut slicer = Self::along(shape, 0, ranks)?;
        let Self { shape, grid, .. } = &mut slicer;
        grid[0] = 1;
        for factor in
            prime_factors(ranks.try_into().map_err(|_| Error::Overflow)?).into_iter().rev()
        {
            let longest = (0..shape.len()).rev().max_by_key(|&at| shape[at].div_ceil(grid[at]));
            grid[longest.unwrap_or(0)] *= factor;
        }
        Ok(slicer)
    }

    /// Says along which dimensions [neighbours](Self::neighbor) wrap around. By default none do.
    ///
    /// # Errors
    ///
    /// Unless there is one flag for each dimension.
    pub fn with_periodic(self, periodic: impl AsRef<[bool]>) -> Result<Self> {
        let periodic = periodic.as_ref().to_vec();
        same_dimensions("list of periodic flags", periodic.len(), self.shape.len())?;
        Ok(Self { periodic, ..self })
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of ranks along each dimension.
    pub fn grid_shape(&self) -> &[usize] {
        &self.grid
    }

    /// Whether each dimension wraps around.
    pub fn periodic(&self) -> &[bool] {
        &self.periodic
    }

    /// The number of ranks on the grid.
    pub fn ranks(&self) -> usize {
        self.grid.iter().product()
    }

    /// The part of the array that `rank` holds. It is empty for a rank past the grid.
    pub fn block(&self, rank: usize) -> Block {
        let Some(place) = self.coordinates(rank) else {
            return Block::from_ranges(self.shape.iter().map(|&len| len..len));
        };
        let range = |(dimension, at)| self.start(dimension, at)..self.start(dimension, at + 1);
        Block::from_ranges(place.into_iter().enumerate().map(range))
    }

    /// Where the blocks at place `at` of the grid start along `dimension`.
    fn start(&self, dimension: usize, at: usize) -> usize {
        let (len, ranks) = (self.shape[dimension], self.grid[dimension]);
        match &self.cuts {
            Some(cuts) if (1..ranks).contains(&at) => cuts[dimension][at - 1],
            _ => (len as u128 * at as u128).div_ceil(ranks as u128) as usize,
        }
    }

    /// The rank that holds the element at `index`, if the array has one there.
    pub fn owner(&self, index: impl AsRef<[usize]>) -> Option<usize> {
        let index = Some(index.as_ref()).filter(|index| index.len() == self.shape.len())?;
        index.iter().enumerate().try_fold(0, |rank, (dimension, &at)| {
            let (len, ranks) = (self.shape[dimension], self.grid[dimension]);
            let place = || match &self.cuts {
                Some(cuts) => cuts[dimension].partition_point(|&cut| cut <= at),
                None => (at as u128 * ranks as u128 / len as u128) as usize,
            };
            (at < len).then(|| rank * ranks + place())
        })
    }

    /// Where `rank` is on the grid, if it is on it (`MPI_Cart_coords`).
    pub fn coordinates(&self, rank: usize) -> Option<Vec<usize>> {
        coordinates(&self.grid, rank)
    }

    /// The rank `steps` places from `rank` along `dimension` (`MPI_Cart_shift`).
    ///
    /// There is none past the edge of a dimension that is not [periodic](Self::with_periodic), nor for
    /// a rank or a dimension that the grid does not have. Where a dimension has more ranks than
    /// elements, a neighbour's block can be empty.
    pub fn neighbor(&self, rank: usize, dimension: usize, steps: isize) -> Option<usize> {
        let from = *self.coordinates(rank)?.get(dimension)?;
        let (to, ranks) = (from as i128 + steps as i128, self.grid[dimension] as i128);
        let pitch: usize = self.grid[dimension + 1..].iter().product();
        (self.periodic[dimension] || (0..ranks).contains(&to))
            .then(|| rank - from * pitch + to.rem_euclid(ranks) as usize * pitch)
    }
}

/// The number of ranks on `grid`, which must have some.
pub(crate) fn rank_count(grid: &[usize]) -> Result<usize> {
    Some(element_count(grid)?).filter(|&ranks| ranks > 0).ok_or(Error::NoRanks)
}

/// Where `rank` is on a `grid` that has ranks.
pub(crate) fn coordinates(grid: &[usize], mut rank: usize) -> Option<Vec<usize>> {
    let mut place = vec![0; grid.len()];
    for (at, ranks) in place.iter_mut().zip(grid).rev() {
        (*at, rank) = (rank % ranks, rank / ranks);
    }
    (rank == 0).then_some(place)
}

/// The prime factors of `number`, the smallest first.
fn prime_factors(number: u32) -> Vec<usize> {
    let (mut factors, mut rest) = (Vec::new(), number as usize);
    for candidate in 2..=rest.isqrt() {
        while rest.is_multiple_of(candidate) {
            factors.push(candidate);
            rest /= candidate;
        }
    }
    factors.extend((rest > 1).then_some(rest));
    factors
}
