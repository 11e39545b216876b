//! Named dimensions, as NetCDF-4 stores them.
//!
//! Each is a dataset that is marked as a *dimension scale*. A variable lists references to its
//! scales. A scale holds the coordinates along its dimension, or is a placeholder without values.

use rankwire_layout::Element;

use crate::error::{Result, require};
use crate::ffi::{Allocation, Extent, Object, Recipe, Reference};

const SCALE: &str = "DIMENSION_SCALE";
const PLACEHOLDER: &str = "This is a netCDF dimension but not a netCDF variable.";
const LIST: &str = "DIMENSION_LIST";

/// The attributes that only NetCDF itself uses.
pub(crate) const ATTRIBUTES: [&str; 7] = [
    "CLASS",
    "NAME",
    LIST,
    "REFERENCE_LIST",
    "_Netcdf4Dimid",
    "_Netcdf4Coordinates",
    "_NCProperties",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dimension {
    pub(crate) name: String,
    /// None if it can grow.
    pub(crate) len: Option<usize>,
}

impl Dimension {
    /// The dimension of the items in an element such as `[f64; 3]`.
    pub(crate) fn of_components(len: usize) -> Self {
        Self { name: format!("component{len}"), len: Some(len) }
    }

    /// Its scale, in `group` or else in the nearest of the `outer` groups that has a fitting one.
    pub(crate) fn find(&self, group: &Object, outer: &[&Object]) -> Result<Option<Reference>> {
        if let Some(object) = group.child(&self.name)? {
            return self.reference_to(object).map(Some);
        }
        for group in outer.iter().rev() {
            if let Some(object) = group.child(&self.name)? {
                return Ok(self.reference_to(object).ok());
            }
        }
        Ok(None)
    }

    fn reference_to(&self, object: Object) -> Result<Reference> {
        let name = &self.name;
        require!(
            is_scale(&object)?,
            InvalidArgument,
            "the axis {name:?} has the name of another object"
        );
        let scale = object.into_dataset()?;
        let grows = scale.extent.limit.first() == Some(&usize::MAX);
        let len = scale.extent.shape.first().copied().filter(|_| !grows);
        let describe = |len: Option<usize>| len.map_or("unlimited".into(), |len| len.to_string());
        require!(
            len == self.len,
            WrongShape,
            "the length of the axis {name:?} is {} in the file, and {} here",
            describe(len),
            describe(self.len)
        );
        scale.object.reference()
    }

    pub(crate) fn create_placeholder(&self, group: &Object) -> Result<Reference> {
        let (extent, allocation) = match self.len {
            Some(len) => (Extent::fixed(&[len]), Allocation::Later),
            None => (Extent::growing(0, &[]), Allocation::Chunks(vec![1])),
        };
        let recipe = Recipe { item: f32::SHAPE, extent, allocation, fill: None };
        let scale = group.create_dataset(&self.name, &recipe)?.object;
        mark_as_scale(&scale, &format!("{PLACEHOLDER}{:10}", self.len.unwrap_or(0)))?;
        scale.reference()
    }
}

pub(crate) fn mark_as_scale(dataset: &Object, name: &str) -> Result<()> {
    dataset.put_fixed_texts("CLASS", &[], &[SCALE])?;
    dataset.put_fixed_texts("NAME", &[], &[name])
}

pub(crate) fn attach(variable: &Object, scales: &[Reference]) -> Result<()> {
    variable.put_references(LIST, scales)
}

/// The scale of each dimension of a variable. One without scales has an empty list.
pub(crate) fn attached(variable: &Object) -> Result<Vec<Option<Reference>>> {
    if is_scale(variable)? {
        return Ok(vec![Some(variable.reference()?)]);
    }
    if variable.has_attribute(LIST)? { variable.references(LIST) } else { Ok(Vec::new()) }
}

pub(crate) fn is_scale(object: &Object) -> Result<bool> {
    Ok(object.is_dataset() && object.text("CLASS")?.is_some_and(|class| class == SCALE))
}

pub(crate) fn is_placeholder(object: &Object) -> Result<bool> {
    Ok(object.text("NAME")?.is_some_and(|name| name.starts_with(PLACEHOLDER)))
}
