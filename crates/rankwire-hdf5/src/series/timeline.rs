//! The steps of one file, which its three views must agree on.

use rankwire_layout::Element;

use super::axis::check_unit;
use super::netcdf::{self, TIME, UNITS, Wanted, put_unit};
use super::{openpmd, vtk};
use crate::error::{Result, require};
use crate::ffi::{Dataset, Object, Region};
use crate::metadata::variable::{self, Growth, Variable};
use crate::survey::Survey;

/// The attribute that marks a series, and gives the version of its layout.
const MARK: &str = "rankwireSeries";
const VERSION: u32 = 1;

/// Where a step goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    /// Its number in the series.
    pub(super) number: u64,
    /// Its index in its file.
    pub(super) record: usize,
}

/// Makes a new file a series without steps. `file_format` is as for [`openpmd::start`].
pub(super) fn start(root: &Object, unit: Option<&str>, file_format: Option<&str>) -> Result<()> {
    check_unit(unit)?;
    root.put_number(MARK, VERSION)?;
    let time = Variable {
        axes: Some(vec![TIME.into()]),
        ..Variable::new(f64::SHAPE, &[], Growth::Records)
    };
    put_unit(&time.create(root, TIME)?.object, unit)?;
    openpmd::start(root, file_format)
}

/// The number of steps in a file, and their unit of time. Fails unless it is a series of this kind.
pub(super) fn inspect(root: &Object, is_file_per_step: bool) -> Result<(usize, Option<String>)> {
    require!(root.has_attribute(MARK)?, Format, "it is no series of rankwire's");
    let version = root.numbers::<u32>(MARK)?;
    require!(
        version == [VERSION],
        Format,
        "it is a series of version {version:?}, and this release knows {VERSION}"
    );
    let encoding = root.text("iterationEncoding")?.unwrap_or_default();
    require!(
        (encoding == "fileBased") == is_file_per_step,
        Format,
        "it is of a series that is {encoding}"
    );
    let time = variable::get(root, TIME)?;
    require!(time.extent.shape.len() == 1, Format, "its times have shape {:?}", time.extent.shape);
    Ok((time.extent.shape[0], time.object.text(UNITS)?))
}

/// The times of `count` steps from `first` on.
pub(super) fn times(root: &Object, first: usize, count: usize) -> Result<Vec<f64>> {
    let (region, mut times) = (Region { start: vec![first], shape: vec![count] }, vec![0.0; count]);
    let whole = Region::whole(&[count]);
    variable::get(root, TIME)?.read(&region, f64::SHAPE, (&[count], &whole), &mut times)?;
    Ok(times)
}

/// Adds a step, in which all fields have their fill value. `elapsed` is the time since the last.
pub(super) fn add_step(root: &Object, slot: Slot, time: f64, elapsed: f64) -> Result<()> {
    let times = set_len(root, slot.record + 1)?;
    times.write_numbers(slot.record, &[time])?;
    openpmd::add_iteration(root, slot.number, time, elapsed, times.object.text(UNITS)?.as_deref())
}

/// Keeps the first `kept` of the `count` steps in a file that has all steps.
pub(super) fn drop_steps(root: &Object, kept: usize, count: usize) -> Result<()> {
    (kept..count).rev().try_for_each(|number| openpmd::remove_iteration(root, number as u64))?;
    set_len(root, kept)?;
    complete(root, kept)
}

/// The last change before each commit of a file that then has so many `steps`.
pub(super) fn complete(root: &Object, steps: usize) -> Result<()> {
    vtk::update(root, steps, |first| times(root, first, steps - first))
}

/// Gives the times and all fields so many records, and returns the times.
fn set_len(root: &Object, len: usize) -> Result<Dataset> {
    for (_, field) in netcdf::fields(root)? {
        field.into_dataset()?.set_len(len)?;
    }
    let mut times = variable::get(root, TIME)?;
    times.set_len(len).map(|()| times)
}

/// Adds a field to a step, and returns its variable, whose record is then to be written.
pub(super) fn add_field(
    root: &Object,
    slot: Slot,
    wanted: &Wanted,
    survey: &Survey,
) -> Result<Dataset> {
    let meshes = openpmd::place_for(root, slot.number, "meshes", &wanted.name)?;
    let mut names = wanted.axes.iter().flatten().map(|axis| &axis.name).chain([&wanted.name]);
    require!(
        names.all(|name| name != vtk::GROUP),
        InvalidArgument,
        "the series needs the name {:?}",
        vtk::GROUP
    );
    let field = match wanted.find(root, survey)? {
        Some(field) => field,
        None => {
            let field = wanted.create(root, survey, slot.record + 1)?;
            vtk::offer_grid(root, &field)?;
            field
        }
    };

    openpmd::add_mesh(&meshes, &field, slot.record)?;
    Ok(field.dataset)
}
