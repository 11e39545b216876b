//! One step of a series.

use rankwire_layout::{Plain, Selection};

use super::backing::Backing;
use super::draft::Draft;
use super::field::Field;
use super::particles::Particles;
use crate::error::Result;

/// A step in progress, from [`Series::step`](crate::Series::step).
///
/// It becomes part of the series all at once, in [`finish`](Self::finish). If it is dropped before,
/// or the job is killed, the series is as it was. A field or a species that is refused for a bad
/// argument leaves the rest of the step as it is.
#[derive(Debug)]
#[must_use = "a step is dropped from the series unless it is finished"]
pub struct Step<'a>(Draft<'a>);

impl<'a> Step<'a> {
    pub(super) fn begin(backing: &'a mut Backing, time: f64) -> Result<Self> {
        Draft::begin(backing, time).map(Self)
    }

    /// Begins a field, of which this rank has a `selection`. `T` is a number, or for a vector field
    /// an array such as `[f32; 3]`.
    ///
    /// Within one file, a field keeps its type, shape, axes and unit. In steps that leave it out, it
    /// has its fill value: NaN, or NetCDF's default for integers, unless one is given.
    pub fn field<'b, T: Plain>(
        &'b mut self,
        name: &str,
        selection: &'b Selection,
        data: &'b [T],
    ) -> Field<'b, T> {
        Field::new(self.0.target(), name, selection, data)
    }

    /// Begins the particles of a species. Each rank has any number, and the file has them in the
    /// order of the ranks.
    pub fn particles(&mut self, species: &str) -> Particles<'_> {
        Particles::new(self.0.target(), species)
    }

    /// Makes the step part of the series. Collective.
    ///
    /// # Errors
    ///
    /// If the file system has failed in this step. The series then goes on without it.
    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}
