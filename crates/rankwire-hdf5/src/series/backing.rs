//! Where the steps of a series are: all in one file, or each in its own.

use std::path::Path;

use rankwire_group::Group;
use rankwire_journal::Journal;

use super::options::SeriesOptions;
use super::step_files::{StepFiles, remove};
use super::timeline::{self, Slot};
use crate::agreement::{ROOT, agree, on_root};
use crate::error::{Error, Result, require};
use crate::ffi::File;
use crate::session::{Request, Session};
use crate::store::{Mode, Store};

/// How far a series has come. It is the same on all members.
#[derive(Clone, Copy, Debug, Default, rankwire_codec::Encode, rankwire_codec::Decode)]
pub(super) struct Progress {
    pub(super) steps: u64,
    pub(super) last_time: Option<f64>,
}

#[derive(Debug)]
pub(super) struct Backing {
    pub(super) group: Group,
    options: SeriesOptions,
    /// None if the series is one file.
    files: Option<StepFiles>,
    /// The root's claim on those files. One file has its own.
    _lock: Option<Journal>,
    /// That one file, or else the file of the step in progress.
    session: Option<Session>,
    pub(super) progress: Progress,
}

impl Backing {
    /// Collective.
    pub(super) fn open(
        group: Group,
        call: &'static str,
        path: &Path,
        options: SeriesOptions,
        mode: Mode,
    ) -> Result<Self> {
        let files = options.file_per_step.then(|| StepFiles::new(path)).transpose();
        let files = agree(&group, call, "", File::check_library().and(files))?;
        let lock = (files.is_some() && group.rank()? == ROOT).then(|| Journal::lock(path));
        let _lock = agree(&group, call, "", lock.transpose().map_err(Error::from))?;
        let session =
            files.is_none().then(|| open_session(&group, call, path, mode)).transpose()?;
        let progress = Progress::default();
        let mut this = Self { group, options, files, _lock, session, progress };
        let group = this.group.clone();
        (this.progress, this.options.time_unit) = on_root(&group, call, || this.take_stock(mode))?;
        Ok(this)
    }

    /// The progress and the unit of time of what is on the disk, which a new series replaces.
    fn take_stock(&mut self, mode: Mode) -> Result<(Progress, Option<String>)> {
        let (wanted, durably) = (self.options.time_unit.clone(), self.options.sync);
        let found = if let Some(files) = &self.files {
            remove_steps(files, if mode == Mode::Replace { 0 } else { u64::MAX })?;
            let last = files.finished_steps()?.pop();
            let unit = |step| {
                with_step_file(files, step, |store| store.read(|it| timeline::inspect(it, true)))
            };
            last.map(|step| unit(step).map(|(_, unit)| (step + 1, unit))).transpose()?
        } else {
            self.with_store(|store| {
                if store.is_new {
                    store.change(|root| timeline::start(root, wanted.as_deref(), None))?;
                    store.commit(durably)?;
                }
                let (steps, unit) = store.read(|root| timeline::inspect(root, false))?;
                Ok(Some((steps as u64, unit)))
            })?
        };
        let (steps, unit) = found.unwrap_or((0, wanted.clone()));
        require!(
            wanted.is_none() || wanted == unit,
            InvalidArgument,
            "the series has the unit of time {unit:?}, not {wanted:?}"
        );
        Ok((self.progress_at(steps)?, unit))
    }

    /// Runs `work` on the open file's metadata. For the root only.
    fn with_store<T>(&mut self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let session = self.session();
        let store = session.store.as_mut().expect("the root has the store");
        work(store).map_err(|error| error.at(session.data.path().display()))
    }

    /// The file of a step in progress.
    pub(super) fn session(&mut self) -> &mut Session {
        self.session.as_mut().expect("a file is open for each step")
    }

    /// The progress after the first so many `steps`. The time is missing if the file of the last
    /// has been moved away. For the root only.
    pub(super) fn progress_at(&mut self, steps: u64) -> Result<Progress> {
        let Some(last) = steps.checked_sub(1) else { return Ok(Progress::default()) };
        let time_of =
            |store: &mut Store, record| store.read(|root| timeline::times(root, record, 1));
        let mut times = match &self.files {
            Some(files) if !files.finished(last).exists() => Vec::new(),
            Some(files) => with_step_file(files, last, |store| time_of(store, 0))?,
            None => self.with_store(|store| time_of(store, last as usize))?,
        };
        Ok(Progress { steps, last_time: times.pop() })
    }

    /// Drops the steps after the first so many `kept`. For the root only.
    pub(super) fn drop_steps(&mut self, kept: u64) -> Result<()> {
        let (count, durably) = (self.progress.steps, self.options.sync);
        match &self.files {
            _ if kept == count => Ok(()),
            Some(files) => remove_steps(files, kept),
            // The commit also keeps later steps from using the freed space while it is needed.
            None => self.with_store(|store| {
                let dropped =
                    store.change(|root| timeline::drop_steps(root, kept as usize, count as usize));
                dropped.and_then(|()| store.commit(durably))
            }),
        }
    }

    pub(super) fn slot(&self) -> Slot {
        let number = self.progress.steps;
        Slot { number, record: if self.files.is_some() { 0 } else { number as usize } }
    }

    /// Collective.
    pub(super) fn begin_step(&mut self, time: f64) -> Result<()> {
        let (slot, elapsed) =
            (self.slot(), self.progress.last_time.map_or(0.0, |last| time - last));
        let (unit, format) =
            (self.options.time_unit.clone(), self.files.as_ref().map(StepFiles::format));
        if let Some(files) = &self.files {
            let path = files.unfinished(slot.number);
            self.session = Some(open_session(&self.group, "step", &path, Mode::Replace)?);
        }
        self.session().on_root(Request::new("step", ""), |store| {
            store.change(|root| {
                if format.is_some() {
                    timeline::start(root, unit.as_deref(), format.as_deref())?;
                }
                timeline::add_step(root, slot, time, elapsed)
            })
        })
    }

    /// Collective.
    pub(super) fn finish_step(&mut self, time: f64) -> Result<()> {
        let (steps, durably) = (self.progress.steps, self.options.sync);
        let records = self.slot().record + 1;
        let complete = |store: &mut Store| store.change(|root| timeline::complete(root, records));
        self.session().commit("finish", durably, complete)?;
        if let Some(files) = &self.files {
            self.session.take().map_or(Ok(()), |session| session.close("finish"))?;
            on_root(&self.group, "finish", || files.finish(steps, durably))?;
        }
        self.progress = Progress { steps: steps + 1, last_time: Some(time) };
        Ok(())
    }

    /// Takes back what is not committed. It waits for no other rank.
    pub(super) fn abandon_step(&mut self) -> Result<()> {
        let Some(files) = &self.files else {
            return self.session().store.as_mut().map_or(Ok(()), Store::roll_back);
        };
        let was_open = self.session.take().is_some();
        let is_root = self.group.rank().is_ok_and(|rank| rank == ROOT);
        if was_open && is_root { remove(&files.unfinished(self.progress.steps)) } else { Ok(()) }
    }

    /// Collective.
    pub(super) fn close(mut self) -> Result<()> {
        let abandoned = self.abandon_step();
        agree(&self.group, "close", "", abandoned)?;
        self.session.map_or(Ok(()), |session| session.close("close"))
    }
}

/// All calls on a series agree on one group, so that members in different ones notice.
fn open_session(group: &Group, call: &'static str, path: &Path, mode: Mode) -> Result<Session> {
    let mut session = Session::open(group, call, path, mode)?;
    session.group = group.clone();
    Ok(session)
}

/// Removes the steps from `first` on, unless a file has only the name of one.
fn remove_steps(files: &StepFiles, first: u64) -> Result<()> {
    for step in files.finished_steps()?.into_iter().filter(|&step| step >= first) {
        with_step_file(files, step, |store| store.read(|root| timeline::inspect(root, true)))
            .map_err(|error| error.at("nothing was removed, as this is no step of the series"))?;
    }
    files.remove_from(first)
}

fn with_step_file<T>(
    files: &StepFiles,
    step: u64,
    work: impl FnOnce(&mut Store) -> Result<T>,
) -> Result<T> {
    let path = files.finished(step);
    work(&mut Store::open(&path, Mode::Read)?).map_err(|error| error.at(path.display()))
}
