//! The axes of a field.

use crate::error::{Result, require};
use crate::metadata::path::check_name;

/// A named dimension of a field, with evenly spaced points. A name alone converts into one.
///
/// An axis belongs to its file, so later fields and steps need only name it. One without spacing,
/// origin or unit has no coordinates, and viewers count its points from 0.
///
/// ```
/// # use rankwire_hdf5::Axis;
/// let x = Axis::new("x").with_spacing(0.5).with_origin(-8.0).with_unit("mm");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Axis {
    pub(super) name: String,
    pub(super) points: Option<Points>,
}

/// The coordinates along an axis.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Points {
    pub(super) origin: f64,
    pub(super) spacing: f64,
    pub(super) unit: Option<String>,
}

const INDICES: &Points = &Points { origin: 0.0, spacing: 1.0, unit: None };

impl Axis {
    /// Viewers put the axes `x`, `y` and `z` in those directions, in whatever order they come.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), points: None }
    }

    /// Sets the distance from one point to the next, which is otherwise 1.
    pub fn with_spacing(mut self, spacing: f64) -> Self {
        self.points.get_or_insert(INDICES.clone()).spacing = spacing;
        self
    }

    /// Sets the coordinate of the first point, which is otherwise 0.
    pub fn with_origin(mut self, origin: f64) -> Self {
        self.points.get_or_insert(INDICES.clone()).origin = origin;
        self
    }

    /// Sets the unit of the spacing and the origin.
    pub fn with_unit(mut self, unit: impl Into<String>) -> Self {
        self.points.get_or_insert(INDICES.clone()).unit = Some(unit.into());
        self
    }

    pub(super) fn points(&self) -> &Points {
        self.points.as_ref().unwrap_or(INDICES)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Points { origin, spacing, unit } = self.points();
        require!(
            origin.is_finite() && spacing.is_finite() && *spacing != 0.0,
            InvalidArgument,
            "the axis {:?} cannot have the origin {origin} and the spacing {spacing}",
            self.name
        );
        check_name(&self.name).and(check_unit(unit.as_deref()))
    }
}

pub(super) fn check_unit(unit: Option<&str>) -> Result<()> {
    let unit = unit.unwrap_or_default();
    require!(!unit.contains('\0'), InvalidArgument, "the unit {unit:?} has a NUL character");
    Ok(())
}

impl From<&str> for Axis {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Axis {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

impl From<&Axis> for Axis {
    fn from(axis: &Axis) -> Self {
        axis.clone()
    }
}
