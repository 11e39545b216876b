//! The steps of a series as iterations of openPMD 1.1. Their meshes are views of the variables.

use std::fmt::Write;

use super::netcdf::{Stored, put_unit};
use super::unit::Unit;
use crate::error::{Result, require};
use crate::ffi::Object;
use crate::metadata::addresses::region_of;
use crate::metadata::path::{self, check_name};

pub(super) const GROUP: &str = "data";
const BASE_PATH: &str = "/data/%T/";

/// `file_format` is the pattern of the files' names, if each step has its own.
pub(super) fn start(root: &Object, file_format: Option<&str>) -> Result<()> {
    let encoding = if file_format.is_some() { "fileBased" } else { "groupBased" };
    for (name, text) in [
        ("openPMD", "1.1.0"),
        ("basePath", BASE_PATH),
        ("meshesPath", "meshes/"),
        ("particlesPath", "particles/"),
        ("iterationEncoding", encoding),
        ("iterationFormat", file_format.unwrap_or(BASE_PATH)),
        ("software", "rankwire"),
        ("softwareVersion", env!("CARGO_PKG_VERSION")),
    ] {
        root.put_fixed_texts(name, &[], &[text])?;
    }
    root.put_number("openPMDextension", 0_u32)?;
    root.create_group(GROUP).map(drop)
}

/// `elapsed` is the time since the step before.
pub(super) fn add_iteration(
    root: &Object,
    number: u64,
    time: f64,
    elapsed: f64,
    unit: Option<&str>,
) -> Result<()> {
    let iteration = path::get(root, GROUP)?.create_group(&number.to_string())?;
    iteration.put_number("time", time)?;
    iteration.put_number("dt", elapsed)?;
    iteration.put_number("timeUnitSI", Unit::parse(unit).unwrap_or(Unit::ONE).factor)?;
    iteration.create_group("meshes")?;
    iteration.create_group("particles").map(drop)
}

pub(super) fn remove_iteration(root: &Object, number: u64) -> Result<()> {
    path::get(root, GROUP)?.unlink(&number.to_string())
}

/// The group `meshes` or `particles` of an iteration, which must not have `name` yet.
pub(super) fn place_for(root: &Object, number: u64, kind: &str, name: &str) -> Result<Object> {
    let group = path::get(root, &format!("{GROUP}/{number}/{kind}"))?;
    require!(group.child(&escape(name)?)?.is_none(), InvalidArgument, "this step has it already");
    Ok(group)
}

/// The standard allows only ASCII letters, digits and `_` in a name, and its validator fails on
/// others. They are written by their code, as in `heat_x20_flux`.
pub(super) fn escape(name: &str) -> Result<String> {
    check_name(name)?;
    let mut escaped = String::new();
    for symbol in name.chars() {
        if symbol.is_ascii_alphanumeric() || symbol == '_' {
            escaped.push(symbol);
        } else {
            let _ = write!(escaped, "_x{:X}_", u32::from(symbol));
        }
    }
    check_name(&escaped)
        .map_err(|error| error.at(format_args!("{name:?} is too long for openPMD")))?;
    Ok(escaped)
}

/// Keeps a name that had to be escaped.
pub(super) fn put_name(object: &Object, name: &str) -> Result<()> {
    if escape(name)? == name { Ok(()) } else { object.put_text("long_name", name) }
}

/// The name of component `index` of a vector of `len`.
pub(super) fn component_name(index: usize, len: usize) -> String {
    if len <= 3 { ["x", "y", "z"][index].into() } else { index.to_string() }
}

/// What every record has.
pub(super) fn describe_record(record: &Object, name: &str, unit: Unit) -> Result<()> {
    record.put_numbers("unitDimension", &unit.powers)?;
    record.put_number("timeOffset", 0.0)?;
    put_name(record, name)
}

/// Adds the mesh that shows the `record` of a field.
pub(super) fn add_mesh(meshes: &Object, field: &Stored, record: usize) -> Result<()> {
    let (unit, name) =
        (Unit::parse(field.unit.as_deref()).unwrap_or(Unit::ONE), escape(&field.name)?);
    let extent = &field.dataset.extent;
    let add_component = |group: &Object, name: &str, index: Option<usize>| {
        let mut region = region_of(&extent.shape, Some(record));
        if let Some(index) = index {
            let last = extent.shape.len() - 1;
            (region.start[last], region.shape[last]) = (index, 1);
        }
        let component =
            group.create_view(name, field.grid(), (&field.path(), &field.dataset), &region)?;
        component.put_number("unitSI", unit.factor)?;
        component.put_numbers("position", &vec![0.0; field.axes.len()]).map(|()| component)
    };
    let mesh = match extent.shape.get(1 + field.axes.len()) {
        None => add_component(meshes, &name, None)?,
        Some(&len) => {
            let mesh = meshes.create_group(&name)?;
            for index in 0..len {
                add_component(&mesh, &component_name(index, len), Some(index))?;
            }
            mesh
        }
    };
    describe_record(&mesh, &field.name, unit)?;
    put_unit(&mesh, field.unit.as_deref())?;
    describe_grid(&mesh, field)
}

fn describe_grid(mesh: &Object, field: &Stored) -> Result<()> {
    // A mesh has one unit for all its axes, so the others are converted to that of the first.
    let factors = field
        .axes
        .iter()
        .map(|axis| Unit::parse(axis.points().unit.as_deref()).map(|it| it.factor));
    let common = factors.clone().flatten().next().unwrap_or(1.0);
    let (mut spacing, mut origin) = (Vec::new(), Vec::new());
    for (axis, factor) in field.axes.iter().zip(factors) {
        let scale = factor.map_or(1.0, |factor| factor / common);
        spacing.push(axis.points().spacing * scale);
        origin.push(axis.points().origin * scale);
    }
    mesh.put_text("geometry", "cartesian")?;
    mesh.put_text("dataOrder", "C")?;
    mesh.put_fixed_texts("axisLabels", &[field.axes.len()], &field.axis_names())?;
    mesh.put_numbers("gridSpacing", &spacing)?;
    mesh.put_numbers("gridGlobalOffset", &origin)?;
    mesh.put_number("gridUnitSI", common)
}
