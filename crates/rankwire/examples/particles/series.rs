//! The fields and the particles of every step, for ParaView, xarray and the openPMD tools.

use std::path::Path;

use anyhow::Result;
use rankwire::hdf5::Axis;
use rankwire::prelude::*;

/// The side of a cell, in millimetres.
const SPACING: f64 = 0.5;

/// Opens the series, without the steps after `step` that an earlier run has left.
pub(crate) fn resume(world: &Group, path: &Path, step: u64) -> Result<Series> {
    let mut series = Series::resume(world, path)?;
    series.rewind_to_time(step as f64)?;
    Ok(series)
}

/// Adds a step with two fields, and with a particle in each of `cells`.
pub(crate) fn add_step(
    series: &mut Series,
    step: u64,
    part: &Selection,
    [heat, charge]: [&[f64]; 2],
    cells: impl Iterator<Item = [usize; 3]>,
) -> Result<()> {
    let axes = ["x", "y", "z"].map(|name| Axis::new(name).with_spacing(SPACING).with_unit("mm"));
    let positions = Vec::from_iter(cells.map(|cell| cell.map(|index| index as f64 * SPACING)));
    let mut step = series.step(step as f64)?;
    step.field("heat", part, heat).axes(axes).unit("J").write()?;
    step.field("charge", part, charge).unit("C").write()?;
    step.particles("ions").column("position", &positions).unit("mm").write()?;
    Ok(step.finish()?)
}
