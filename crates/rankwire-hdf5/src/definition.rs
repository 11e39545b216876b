//! A dataset that is defined before it is written.

use std::fmt;

use rankwire_layout::Element;

use crate::element::to_image;
use crate::error::Result;
use crate::metadata::variable::{Growth, Variable};
use crate::session::{Request, Session};

/// A dataset of `T` that [`create`](Self::create) will add to a file. It comes from
/// [`Hdf5File::define`](crate::Hdf5File::define).
///
/// ```no_run
/// # fn example(file: &mut rankwire_hdf5::Hdf5File) -> Result<(), rankwire_hdf5::Error> {
/// file.define::<f64>("lat", [180]).axes(["lat"]).create()?;
/// file.define::<f32>("sst", [180, 360]).records().axes(["time", "lat", "lon"]).fill(-999.0).create()?;
/// # Ok(()) }
/// ```
#[must_use = "nothing is defined until `create` is called"]
pub struct Definition<'a, T> {
    session: &'a mut Session,
    path: String,
    variable: Variable,
    fill: Option<T>,
}

impl<'a, T: Element> Definition<'a, T> {
    pub(crate) fn new(session: &'a mut Session, path: &str, shape: &[usize]) -> Self {
        let variable = Variable::new(T::SHAPE, shape, Growth::Deferred);
        Self { session, path: path.into(), variable, fill: None }
    }

    /// Makes it any number of records of its shape, along a further first dimension. It starts
    /// with none, and [`write_record_all`](crate::Hdf5File::write_record_all) adds them.
    pub fn records(mut self) -> Self {
        self.variable.growth = Growth::Records;
        self
    }

    /// Names its dimensions as NetCDF-4 does, slowest first, and that of its records before all.
    ///
    /// A dataset with one dimension of its own name holds the coordinates along that. It must be
    /// defined before others use the name.
    pub fn axes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.variable.axes = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Sets the value of the elements that nobody writes, which is otherwise zero. NetCDF's readers
    /// take it for a missing value.
    pub fn fill(self, value: T) -> Self {
        Self { fill: Some(value), ..self }
    }

    /// Adds the dataset, and the groups and dimensions that it needs. Collective.
    ///
    /// # Errors
    ///
    /// If it exists, or one of its axes has another length in the file.
    pub fn create(self) -> Result<()> {
        let Self { session, path, mut variable, fill } = self;
        variable.fill = fill.map(|value| to_image(&[value])).transpose()?;
        let Variable { element, shape, growth, axes, fill } = &variable;
        let arguments =
            format!("of {element}, shape {shape:?}, {growth:?}, axes {axes:?}, fill {fill:?}");
        session.change(Request::new("define", &path), &arguments, |store| {
            store.change(|root| variable.declare_fill(&variable.create(root, &path)?))
        })
    }
}

impl<T> fmt::Debug for Definition<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Definition").field("path", &self.path).finish_non_exhaustive()
    }
}
