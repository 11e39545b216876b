//! Opening, continuing and closing a series.

use std::path::Path;

use rankwire_engine::Operation;
use rankwire_group::Group;

use super::axis::check_unit;
use super::backing::{Backing, Progress};
use super::options::SeriesOptions;
use super::step::Step;
use crate::agreement::{agree, on_root};
use crate::error::{Result, require};
use crate::store::Mode;

/// The steps of a simulation, each with a time, fields and particles.
///
/// Every call but those that take `&self` is collective, and all members get the same error. A
/// field is a NetCDF-4 variable with time as its first dimension, so
/// [`Hdf5File::read_record_all`](crate::Hdf5File::read_record_all) reads it back.
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
///
/// A kill at any moment loses no [finished](Step::finish) step. A restart goes on like this:
///
/// ```no_run
/// # use rankwire_hdf5::{Series, group::Group};
/// # fn example(world: &Group, time_of_checkpoint: f64) -> Result<(), rankwire_hdf5::Error> {
/// let mut series = Series::resume(world, "run.h5")?;
/// series.rewind_to_time(time_of_checkpoint)?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Series {
    backing: Backing,
}

impl SeriesOptions {
    /// [`Series::create`] with these options. With a file for each step, those of an older series
    /// of this name are removed. Any other file with such a name is an error.
    pub fn create(&self, group: &Group, path: impl AsRef<Path>) -> Result<Series> {
        self.open(group, "create", path.as_ref(), Mode::Replace)
    }

    /// [`Series::resume`] with these options.
    pub fn resume(&self, group: &Group, path: impl AsRef<Path>) -> Result<Series> {
        self.open(group, "resume", path.as_ref(), Mode::Update)
    }

    fn open(&self, parent: &Group, call: &'static str, path: &Path, mode: Mode) -> Result<Series> {
        let arguments = format!("{} with {self:?}", path.display());
        let group: Group = Operation::begin(parent, call)?.duplicate(&arguments, Ok(()))?.into();
        agree(&group, call, "", check_unit(self.time_unit.as_deref()))?;
        Ok(Series { backing: Backing::open(group, call, path, self.clone(), mode)? })
    }
}

impl Series {
    /// Starts a series in one file, which replaces any older one.
    ///
    /// # Errors
    ///
    /// If the file or its journal cannot be written, or it has another writer.
    pub fn create(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        SeriesOptions::new().create(group, path)
    }

    /// Continues a series after its last finished step, on any number of ranks. It is started if it
    /// is missing, and repaired if its writer was killed.
    ///
    /// # Errors
    ///
    /// As for [`create`](Self::create), and if the file is no series.
    pub fn resume(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        SeriesOptions::new().resume(group, path)
    }

    /// The number of finished steps, which is also the number of the next.
    pub fn step_count(&self) -> u64 {
        self.backing.progress.steps
    }

    /// The time of the last finished step.
    pub fn last_time(&self) -> Option<f64> {
        self.backing.progress.last_time
    }

    /// Keeps the first so many `steps` and drops the rest, so that the next has this number.
    ///
    /// # Errors
    ///
    /// If it has fewer.
    pub fn rewind(&mut self, steps: u64) -> Result<()> {
        self.rewind_by("rewind", &format!("to step {steps}"), |backing| {
            let count = backing.progress.steps;
            require!(
                steps <= count,
                NotFound,
                "the series has {count} steps, and so cannot go on from step {steps}"
            );
            backing.progress_at(steps)
        })
    }

    /// Drops the steps whose time is later than `time`.
    pub fn rewind_to_time(&mut self, time: f64) -> Result<()> {
        self.rewind_by("rewind_to_time", &format!("{time:?}"), |backing| {
            require!(!time.is_nan(), InvalidArgument, "the time is NaN");
            // A step whose file has been moved away has no time, and goes only with an earlier one.
            let (mut kept, mut seen) = (backing.progress, backing.progress);
            while seen.steps > 0 && seen.last_time.is_none_or(|last| last > time) {
                let is_later = seen.last_time.is_some();
                seen = backing.progress_at(seen.steps - 1)?;
                kept = if is_later { seen } else { kept };
            }
            Ok(kept)
        })
    }

    /// `choose` runs on the root, and says how much is kept.
    fn rewind_by(
        &mut self,
        call: &'static str,
        arguments: &str,
        choose: impl FnOnce(&mut Backing) -> Result<Progress>,
    ) -> Result<()> {
        let (group, backing) = (self.backing.group.clone(), &mut self.backing);
        agree(&group, call, arguments, backing.abandon_step())?;
        backing.progress = on_root(&group, call, || {
            let progress = choose(backing)?;
            backing.drop_steps(progress.steps).map(|()| progress)
        })?;
        Ok(())
    }

    /// Begins the next step.
    ///
    /// # Errors
    ///
    /// Unless `time` is finite, the same on all members, and later than that of the last step.
    pub fn step(&mut self, time: f64) -> Result<Step<'_>> {
        // A step that was forgotten, or that could not be taken back, is still there.
        let ready = self.backing.abandon_step().and_then(|()| {
            require!(time.is_finite(), InvalidArgument, "a step cannot have the time {time}");
            let last = self.last_time().unwrap_or(f64::NEG_INFINITY);
            require!(
                time > last,
                InvalidArgument,
                "the time {time} is not after the last step's, {last}: rewind the series first"
            );
            Ok(())
        });
        agree(&self.backing.group, "step", &format!("at time {time:?}"), ready)?;
        Step::begin(&mut self.backing, time)
    }

    /// Closes the series, and returns when all members have.
    ///
    /// Dropping it loses nothing either. But a remote file system may refuse a write late, which
    /// this returns as an error, and which after a drop ends the job.
    pub fn close(self) -> Result<()> {
        self.backing.close()
    }
}
