//! The fields of a series as an image of VTK, whose arrays lead to their variables.
//!
//! VTK's reader takes the rank of an array from the rest of the file. It expects no dimension for
//! an axis of one point, nor for time unless there are two steps or more.

use rankwire_layout::Element;

use super::netcdf::{self, AXES, Stored};
use crate::error::Result;
use crate::ffi::{Allocation, Extent, Object, Recipe, Region};
use crate::metadata::path;

pub(super) const GROUP: &str = "VTKHDF";

/// Makes the grid of a new field that of the image, unless there is one or VTK cannot show it.
pub(super) fn offer_grid(root: &Object, field: &Stored) -> Result<()> {
    if field.axes.len() > 3 || root.child(GROUP)?.is_some() {
        return Ok(());
    }
    // VTK counts its axes from the fastest. Each points along the direction that has its name.
    let named = |name: &&str| ["x", "y", "z"].iter().position(|known| known == name);
    let towards: Option<Vec<usize>> = field.axis_names().iter().rev().map(named).collect();
    let mut towards = towards.unwrap_or_default();
    towards.extend(Vec::from_iter((0..3).filter(|direction| !towards.contains(direction))));
    let points = field.axes.iter().map(|axis| (axis.points().origin, axis.points().spacing));
    let given = field.grid().iter().copied().zip(points).rev();
    let mut axes: Vec<_> = given.chain(std::iter::repeat((1, (0.0, 1.0)))).zip(towards).collect();
    axes.sort_by_key(|&((len, _), _)| len == 1);

    let (mut extent, mut origins, mut spacings, mut directions) =
        ([0; 6], [0.0; 3], [0.0; 3], [0.0; 9]);
    for (index, ((len, (origin, spacing)), direction)) in axes.into_iter().enumerate() {
        (extent[2 * index + 1], spacings[index]) = (len as i64 - 1, spacing);
        (origins[direction], directions[3 * direction + index]) = (origin, 1.0);
    }
    let image = root.create_group(GROUP)?;
    image.put_numbers("Version", &[2_i64, 0])?;
    image.put_text("Type", "ImageData")?;
    image.put_numbers("WholeExtent", &extent)?;
    image.put_numbers("Origin", &origins)?;
    image.put_numbers("Spacing", &spacings)?;
    image.put_numbers::<f64>("Direction", &directions)?;
    image.put_fixed_texts(AXES, &[field.axes.len()], &field.axis_names())?;
    image.create_group("PointData")?;
    let (extent, allocation) = (Extent::growing(0, &[]), Allocation::Chunks(vec![64]));
    let recipe = Recipe { item: f64::SHAPE, extent, allocation, fill: None };
    image.create_group("Steps")?.create_dataset("Values", &recipe).map(drop)
}

/// Gives the image so many `steps`, and all fields on its grid. `times` gives those from a step on.
///
/// A commit must follow before ranks write again, as this frees space that the last one still needs.
pub(super) fn update(
    root: &Object,
    steps: usize,
    times: impl FnOnce(usize) -> Result<Vec<f64>>,
) -> Result<()> {
    let Some(image) = root.child(GROUP)? else { return Ok(()) };
    let mut values = path::as_dataset(path::get(&image, "Steps/Values")?)?;
    let before = values.extent.shape.first().copied().unwrap_or(0);
    values.set_len(steps)?;
    if before < steps {
        values.write_numbers(before, &times(before)?)?;
    }
    path::get(&image, "Steps")?.put_number("NSteps", steps as i64)?;

    let (arrays, axes) = (path::get(&image, "PointData")?, image.texts(AXES)?);
    for (name, object) in netcdf::fields(root)? {
        if object.texts(AXES)? == axes {
            show(&arrays, &Stored::read(root, name, object)?, before)?;
        }
    }
    Ok(())
}

/// Makes a field one of the `arrays`. The image had so many steps `before`.
fn show(arrays: &Object, field: &Stored, before: usize) -> Result<()> {
    let (name, shape) = (&field.name, &field.dataset.extent.shape);
    let (steps, components) = (shape[0], &shape[1 + field.axes.len()..]);
    let mut grid: Vec<usize> = field.grid().iter().copied().filter(|&len| len > 1).collect();
    grid.resize(grid.len().max(1), 1);
    let is_link = |steps: usize| steps > 1 && grid == field.grid();
    if arrays.has_link(name)? {
        if is_link(before) && is_link(steps) {
            return Ok(());
        }
        arrays.unlink(name)?;
    }
    if is_link(steps) {
        arrays.create_soft_link(name, &field.path())?;
    } else if steps > 0 {
        let shown = [(steps > 1).then_some(steps).as_slice(), &grid, components].concat();
        arrays.create_view(name, &shown, (&field.path(), &field.dataset), &Region::whole(shape))?;
    }
    Ok(())
}
