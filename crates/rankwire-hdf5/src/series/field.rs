//! A field of a step.

use std::fmt;

use rankwire_layout::{Plain, Selection, as_bytes};

use super::axis::Axis;
use super::draft::Target;
use super::netcdf::Wanted;
use super::timeline;
use crate::error::Result;
use crate::session::Request;
use crate::transfer::Place;

/// A field that [`write`](Self::write) will add to a step. It comes from
/// [`Step::field`](crate::Step::field).
///
/// In a series of one file, what is left out here is as in the field's first step.
#[must_use = "nothing is written until `write` is called"]
pub struct Field<'a, T> {
    target: Target<'a>,
    selection: &'a Selection,
    data: &'a [T],
    wanted: Wanted,
}

impl<'a, T: Plain> Field<'a, T> {
    pub(super) fn new(
        target: Target<'a>,
        name: &str,
        selection: &'a Selection,
        data: &'a [T],
    ) -> Self {
        let (name, element) = (name.into(), T::SHAPE);
        let wanted = Wanted { name, element, shape: None, axes: None, unit: None, fill: None };
        Self { target, selection, data, wanted }
    }

    /// Sets its axes, in the order of the selection's shape. Otherwise they are those of another
    /// field of that shape, or else the last of `z`, `y` and `x`.
    pub fn axes(mut self, axes: impl IntoIterator<Item = impl Into<Axis>>) -> Self {
        self.wanted.axes = Some(axes.into_iter().map(Into::into).collect());
        self
    }

    /// Gives a shape to the flat array of an index list.
    pub fn shape(mut self, shape: impl AsRef<[usize]>) -> Self {
        self.wanted.shape = Some(shape.as_ref().into());
        self
    }

    /// Sets its unit, which is stored as text. SI units in forms such as `kg/m3` or `m s-1` also
    /// give openPMD their factor and dimensions. Others count there as plain numbers.
    pub fn unit(mut self, unit: impl Into<String>) -> Self {
        self.wanted.unit = Some(unit.into());
        self
    }

    /// Sets the value of the cells that no rank writes, which NetCDF's readers take for missing.
    pub fn fill(mut self, value: T) -> Self {
        self.wanted.fill = Some(as_bytes(&[value]).into());
        self
    }

    /// Writes the field. Collective.
    ///
    /// # Errors
    ///
    /// If it has no fill value and the selections do not hold each cell exactly once, if the step
    /// has it already, or if it or one of its axes differs from what the file has.
    pub fn write(self) -> Result<()> {
        let Self { target, selection, data, wanted } = self;
        let Wanted { name, shape, axes, unit, fill, .. } = &wanted;
        let arguments = format!("shape {shape:?}, axes {axes:?}, unit {unit:?}, fill {fill:?},");
        target.write(|session, slot| {
            let (request, place) = (Request::new("field", name), Place::Step(slot.record));
            session.write(request, &arguments, place, (selection, data), |root, survey| {
                timeline::add_field(root, slot, &wanted, survey)
            })
        })
    }
}

impl<T> fmt::Debug for Field<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Field").field("name", &self.wanted.name).finish_non_exhaustive()
    }
}
