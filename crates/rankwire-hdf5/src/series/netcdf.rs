//! The fields of a series, as NetCDF-4 variables at the root. These hold the data.

use rankwire_layout::{Element, Form, Scalar, Shape};

use super::axis::{Axis, Points, check_unit};
use crate::element::{self, Values};
use crate::error::{ErrorKind, Result, require};
use crate::ffi::{Dataset, Object};
use crate::metadata::dimensions::{self, Dimension};
use crate::metadata::variable::{self, FILL_VALUE, Growth, Variable};
use crate::survey::Survey;

pub(super) const TIME: &str = "time";
pub(super) const UNITS: &str = "units";
/// The names of a field's axes. No other dataset at the root has this attribute.
pub(super) const AXES: &str = "axisLabels";
/// Coordinates are computed so many at a time.
const COORDINATES_AT_ONCE: usize = 1 << 16;

/// A field as a step asks for it. What is left out is as in the file.
#[derive(Clone, Debug)]
pub(super) struct Wanted {
    pub(super) name: String,
    pub(super) element: &'static Shape,
    pub(super) shape: Option<Vec<usize>>,
    pub(super) axes: Option<Vec<Axis>>,
    pub(super) unit: Option<String>,
    pub(super) fill: Option<Vec<u8>>,
}

/// A field as the file has it.
#[derive(Debug)]
pub(super) struct Stored {
    pub(super) name: String,
    pub(super) dataset: Dataset,
    pub(super) axes: Vec<Axis>,
    pub(super) unit: Option<String>,
}

impl Stored {
    /// The lengths of its axes.
    pub(super) fn grid(&self) -> &[usize] {
        &self.dataset.extent.shape[1..=self.axes.len()]
    }

    pub(super) fn axis_names(&self) -> Vec<&str> {
        self.axes.iter().map(|axis| &*axis.name).collect()
    }

    pub(super) fn path(&self) -> String {
        format!("/{}", self.name)
    }

    pub(super) fn read(root: &Object, name: String, object: Object) -> Result<Self> {
        let axes = object.texts(AXES)?.into_iter().map(|name| inherit(root, Axis::new(name)));
        let (axes, unit) = (axes.collect::<Result<Vec<_>>>()?, object.text(UNITS)?);
        let dataset = object.into_dataset()?;
        require!(axes.len() < dataset.extent.shape.len(), Format, "{name:?} has too many axes");
        Ok(Self { name, dataset, axes, unit })
    }
}

/// The name and the dataset of each field.
pub(super) fn fields(root: &Object) -> Result<Vec<(String, Object)>> {
    let mut fields = Vec::new();
    for link in root.links()?.iter().filter(|link| link.is_hard) {
        let object = root.follow(link)?;
        if is_field(&object)? {
            fields.push((link.name(), object));
        }
    }
    Ok(fields)
}

fn is_field(object: &Object) -> Result<bool> {
    Ok(object.is_dataset() && object.has_attribute(AXES)?)
}

/// The type of the numbers in an element that is one, or an array of them.
pub(super) fn number_type(element: &Shape) -> Result<Scalar> {
    use Scalar::*;
    let (inner, item) = element::split(element);
    match (item.form, &inner[..]) {
        (Form::Scalar(number), [] | [(1..)])
            if !matches!(number, I128 | U128 | Complex32 | Complex64) =>
        {
            Ok(number)
        }
        _ => Err(ErrorKind::WrongType.because(format_args!(
            "a series holds real numbers of up to 64 bits and arrays of them, but not {element}"
        ))),
    }
}

impl Wanted {
    /// The field of this name, if there is one. It must be as wanted.
    pub(super) fn find(&self, root: &Object, survey: &Survey) -> Result<Option<Stored>> {
        number_type(self.element)?;
        let Some(object) = root.child(&self.name)? else { return Ok(None) };
        require!(
            is_field(&object)?,
            InvalidArgument,
            "an axis or a part of the series has this name"
        );
        let field = Stored::read(root, self.name.clone(), object)?;
        let (values, item) = (field.dataset.values()?, self.element.innermost());
        require!(
            values == Values::of(item),
            WrongType,
            "it holds {values}, but the data is of {item}"
        );
        let shape = variable::shape_in(&field.dataset, self.element, true)?;
        survey.array.check(&shape)?;
        let wanted = self.shape.as_ref().unwrap_or(&shape);
        require!(
            *wanted == shape && shape == field.grid(),
            WrongShape,
            "it has shape {:?}, and not {wanted:?}",
            field.grid()
        );
        if let Some(axes) = &self.axes {
            let axes =
                axes.iter().map(|axis| inherit(root, axis.clone())).collect::<Result<Vec<_>>>()?;
            require!(
                axes == field.axes,
                InvalidArgument,
                "it has the axes {:?}",
                field.axis_names()
            );
        }
        require!(
            self.unit.is_none() || self.unit == field.unit,
            InvalidArgument,
            "it has the unit {:?}",
            field.unit
        );
        let object = &field.dataset.object;
        let fill = object
            .has_attribute(FILL_VALUE)?
            .then(|| object.image(FILL_VALUE, item))
            .transpose()?;
        if let Some(wanted) = &self.fill {
            let is_same = wanted.chunks(item.size).all(|item| Some(item) == fill.as_deref());
            require!(
                is_same,
                InvalidArgument,
                "its first step gave it another fill value, or none"
            );
        }
        check_coverage(survey, fill.is_some())?;
        Ok(Some(field))
    }

    /// Adds the field and its axes. The `steps` so far have the fill value.
    pub(super) fn create(&self, root: &Object, survey: &Survey, steps: usize) -> Result<Stored> {
        let shape = self.shape.as_ref().unwrap_or(&survey.array.shape);
        survey.array.check(shape)?;
        require!(
            !shape.is_empty() && !shape.contains(&0),
            WrongShape,
            "a field cannot have shape {shape:?}"
        );
        check_coverage(survey, self.fill.is_some())?;
        check_unit(self.unit.as_deref())?;
        let axes = self.axes.clone().map_or_else(|| default_axes(root, shape), Ok)?;
        let names = || axes.iter().map(|axis| axis.name.clone());
        require!(
            axes.len() == shape.len(),
            WrongShape,
            "it has shape {shape:?}, but the axes {:?}",
            names().collect::<Vec<_>>()
        );
        let variable = Variable {
            axes: Some([TIME.into()].into_iter().chain(names()).collect()),
            fill: Some(self.fill.clone().unwrap_or(default_fill(number_type(self.element)?))),
            ..Variable::new(self.element, shape, Growth::Records)
        };
        variable.check(&self.name)?;
        for (index, (axis, &len)) in axes.iter().zip(shape).enumerate() {
            axis.check()?;
            let name = axis.name.clone();
            require!(
                names().take(index).all(|other| other != name),
                InvalidArgument,
                "it has the axis {name:?} twice"
            );
            Dimension { name, len: Some(len) }.find(root, &[])?;
        }
        for len in element::split(self.element).0 {
            Dimension::of_components(len).find(root, &[])?;
        }
        let axes = axes.into_iter().map(|axis| inherit(root, axis)).collect::<Result<Vec<_>>>()?;

        for (axis, &len) in axes.iter().zip(shape) {
            if axis.points.is_some() && root.child(&axis.name)?.is_none() {
                create_coordinates(root, axis, len)?;
            }
        }
        let mut dataset = variable.create(root, &self.name)?;
        dataset.set_len(steps)?;
        if self.fill.is_some() {
            variable.declare_fill(&dataset)?;
        }
        let field = Stored { name: self.name.clone(), dataset, axes, unit: self.unit.clone() };
        field.dataset.object.put_fixed_texts(AXES, &[shape.len()], &field.axis_names())?;
        put_unit(&field.dataset.object, self.unit.as_deref())?;
        Ok(field)
    }
}

fn check_coverage(survey: &Survey, has_fill: bool) -> Result<()> {
    if has_fill {
        Ok(())
    } else {
        survey.coverage.clone().map_err(|it| it.at("it has no fill value"))
    }
}

pub(super) fn put_unit(object: &Object, unit: Option<&str>) -> Result<()> {
    unit.map_or(Ok(()), |unit| object.put_text(UNITS, unit))
}

/// The axis as the file has it, if it does. Coordinates that are given must be those.
fn inherit(root: &Object, axis: Axis) -> Result<Axis> {
    let Some(scale) = root.child(&axis.name)? else { return Ok(axis) };
    let number =
        |name| Ok::<_, crate::error::Error>(scale.numbers::<f64>(name)?.pop().unwrap_or(f64::NAN));
    let points = match dimensions::is_scale(&scale)? && scale.has_attribute("spacing")? {
        true => Some(Points {
            origin: number("origin")?,
            spacing: number("spacing")?,
            unit: scale.text(UNITS)?,
        }),
        false => None,
    };
    let stored = Axis { name: axis.name.clone(), points };
    require!(
        axis.points.is_none() || axis == stored,
        InvalidArgument,
        "the axis {:?} has {:?} in the file, and {:?} here",
        axis.name,
        stored.points,
        axis.points
    );
    Ok(stored)
}

/// Those of a field of the same shape, or else the last of `z`, `y` and `x`.
fn default_axes(root: &Object, shape: &[usize]) -> Result<Vec<Axis>> {
    for (name, object) in fields(root)? {
        let other = Stored::read(root, name, object)?;
        if other.grid() == shape {
            return Ok(other.axes);
        }
    }
    require!(
        shape.len() <= 3,
        WrongShape,
        "a field of {} dimensions needs names for its axes",
        shape.len()
    );
    Ok(["z", "y", "x"][3 - shape.len()..].iter().map(|&name| Axis::new(name)).collect())
}

fn create_coordinates(root: &Object, axis: &Axis, len: usize) -> Result<()> {
    let Points { origin, spacing, unit } = axis.points();
    let axes = Some(vec![axis.name.clone()]);
    let scale = Variable { axes, ..Variable::new(f64::SHAPE, &[len], Growth::Whole) }
        .create(root, &axis.name)?;
    for start in (0..len).step_by(COORDINATES_AT_ONCE) {
        let indices = (start..len).take(COORDINATES_AT_ONCE);
        scale.write_numbers(
            start,
            &Vec::from_iter(indices.map(|index| origin + index as f64 * spacing)),
        )?;
    }
    scale.object.put_number("origin", *origin)?;
    scale.object.put_number("spacing", *spacing)?;
    put_unit(&scale.object, unit.as_deref())
}

/// What a step that leaves a field out has: NaN, or NetCDF's default for integers.
fn default_fill(number: Scalar) -> Vec<u8> {
    let bits = 8 * number.size() as u32;
    let word = match number {
        Scalar::F32 => f32::NAN.to_bits().into(),
        Scalar::F64 => f64::NAN.to_bits(),
        Scalar::I64 => (i64::MIN + 2) as u64,
        Scalar::U64 => u64::MAX - 1,
        Scalar::I8 | Scalar::I16 | Scalar::I32 => (1 << (bits - 1)) + 1,
        _ => u64::MAX,
    };
    word.to_le_bytes()[..number.size()].into()
}
