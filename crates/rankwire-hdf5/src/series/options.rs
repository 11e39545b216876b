//! How a series is stored.

/// The options of a [`Series`](crate::Series), which [`create`](Self::create) or
/// [`resume`](Self::resume) then opens.
///
/// ```no_run
/// # use rankwire_hdf5::{SeriesOptions, group::Group};
/// # fn example(world: &Group) -> Result<(), rankwire_hdf5::Error> {
/// let series = SeriesOptions::new().with_file_per_step(true).with_time_unit("fs").resume(world, "run.h5")?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct SeriesOptions {
    pub(super) file_per_step: bool,
    pub(super) sync: bool,
    pub(super) time_unit: Option<String>,
}

impl SeriesOptions {
    /// One file, without syncs or a unit of time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each step a file of its own. For the path `run.h5`, step 12 is `run_000012.h5`.
    ///
    /// A file gets that name only when its step is finished, so none ever needs a repair. Grids may
    /// change from step to step, and earlier files may be moved away.
    pub fn with_file_per_step(self, file_per_step: bool) -> Self {
        Self { file_per_step, ..self }
    }

    /// Has each step wait until it is durable. It then survives the failure of a host, and not only
    /// the end of the job.
    pub fn with_sync(self, sync: bool) -> Self {
        Self { sync, ..self }
    }

    /// Sets the unit of the steps' times, such as `s` or `days since 2000-01-01`. A resumed series
    /// keeps the one that it has.
    pub fn with_time_unit(self, unit: impl Into<String>) -> Self {
        Self { time_unit: Some(unit.into()), ..self }
    }
}
