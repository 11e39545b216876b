//! Splitting an array over ranks.

use crate::Block;
use crate::block::element_count;
use crate::error::{Error, Result, same_dimensions};

/// Splits an N-dimensional array into one [`Block`] for each rank of a grid.
///
/// Along a dimension of length N with n ranks, the r-th of them starts at ⌈N·r/n⌉, so lengths
/// differ by at most 1. Ranks fill the grid in C order, as in `MPI_Cart_create`.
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
        Ok(Self { periodic: vec![false; shape.len()], shape, grid })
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

    /// The number of ranks on the grid.
    pub fn ranks(&self) -> usize {
        self.grid.iter().product()
    }

    /// The part of the array that `rank` holds. It is empty for a rank past the grid.
    pub fn block(&self, rank: usize) -> Block {
        let Some(place) = self.coordinates(rank) else {
            return Block::from_ranges(self.shape.iter().map(|&len| len..len));
        };
        Block::from_ranges(self.shape.iter().zip(&self.grid).zip(place).map(
            |((&len, &ranks), at)| {
                let start = |at: usize| (len as u128 * at as u128).div_ceil(ranks as u128) as usize;
                start(at)..start(at + 1)
            },
        ))
    }

    /// The rank that holds the element at `index`, if the array has one there.
    pub fn owner(&self, index: impl AsRef<[usize]>) -> Option<usize> {
        let index = Some(index.as_ref()).filter(|index| index.len() == self.shape.len())?;
        self.shape.iter().zip(&self.grid).zip(index).try_fold(0, |rank, ((&len, &ranks), &at)| {
            (at < len).then(|| rank * ranks + (at as u128 * ranks as u128 / len as u128) as usize)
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
