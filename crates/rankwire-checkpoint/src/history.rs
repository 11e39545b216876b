//! Several checkpoints of one run, by their steps.

use std::path::Path;

use rankwire_engine::warn;
use rankwire_file::group::Group;
use rankwire_store::history::HistoryFolder;
use rankwire_store::{Error, ErrorKind};

use crate::collective::{Collective, ROOT, checked};
use crate::draft::Draft;
use crate::error::of_group;
use crate::reader::Checkpoint;
use crate::writer::CheckpointWriter;

/// A folder that holds a checkpoint for each of several steps, in `step-100` and so on.
///
/// ```
/// use rankwire_checkpoint::History;
///
/// # fn main() -> std::process::ExitCode {
/// # rankwire_checkpoint::group::run(|world| -> anyhow::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("run");
/// let history = History::new(world, &path)?.keep_last(2);
/// let (last, mut time) = match history.open_newest()? {
///     Some((step, saved)) => (step, saved.read_value("time")?),
///     None => (0, 0.0_f64),
/// };
/// for step in last + 1..=5 {
///     time += 0.1;
///     let mut save = history.create(step)?;
///     save.write_value("time", &time)?;
///     save.commit()?;
/// }
/// assert_eq!(history.steps()?, [4, 5]);
/// # Ok(()) }) }
/// ```
///
/// *Newest* and *last* go by the order of the saves. So a run that goes back to an earlier step is
/// continued from its own checkpoints, and those that it has left behind are deleted in their turn.
///
/// Every call first waits for any background save that this process has under way into the history.
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
#[derive(Clone, Debug)]
pub struct History {
    group: Group,
    folder: HistoryFolder,
    /// The path as the program gave it, which unlike the folder's is the same on all members.
    name: String,
    keep: usize,
}

impl History {
    /// The history in the folder at `path`, which the first save creates. It keeps every checkpoint.
    /// Collective.
    ///
    /// # Errors
    ///
    /// If the folder has no step of a history, but holds anything else than hidden files: that is
    /// likelier a wrong path than a first run. Also if it has lost all its steps, cannot be
    /// read, or is of a later version.
    pub fn new(group: &Group, path: impl AsRef<Path>) -> Result<Self, Error> {
        let (group, name) = (checked(group), format!("{:?}", path.as_ref()));
        let call = Collective::begin(&group, "open history", &name)?;
        let folder = HistoryFolder(call.folder(path.as_ref())?);
        call.on_root(|| folder.survey())?;
        Ok(Self { group, folder, name, keep: usize::MAX })
    }

    /// Has each commit delete all but the last `count` checkpoints, its own among them. So the disk
    /// needs room for one more. A count of 0 fails every save.
    #[must_use]
    pub fn keep_last(self, count: usize) -> Self {
        Self { keep: count, ..self }
    }

    /// The steps that have a checkpoint, whole or damaged, with the newest last. Collective.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn steps(&self) -> Result<Vec<u64>, Error> {
        let survey = self.begin("steps", "")?.on_root(|| self.folder.survey())?;
        let kept = survey.unwrap_or_default().kept;
        let mut steps: Vec<u64> = kept.iter().map(|kept| kept.step).collect();
        self.group.broadcast_vec(ROOT, &mut steps).map_err(of_group)?;
        Ok(steps)
    }

    /// Begins the save of `step`. Its commit replaces any earlier checkpoint of that step. Collective.
    ///
    /// If that one is a link, or has data but no whole manifest, it is renamed with a warning.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), and if the folder cannot be written or another writer has it.
    /// Also if `step` is the newest checkpoint and a link, which a killed save would leave renamed.
    pub fn create(&self, step: u64) -> Result<CheckpointWriter, Error> {
        let call =
            self.begin("create checkpoint", &format!(", step {step}, keeping {}", self.keep))?;
        if self.keep == 0 {
            return Err(Error::invalid("a history must keep at least 1 checkpoint, and not 0"));
        }
        let draft = call.on_root(|| Draft::begin_step(&self.folder, step, self.keep))?;
        CheckpointWriter::of_draft(&call, self.folder.of(step), draft)
    }

    /// Opens the checkpoint of `step`. Collective.
    ///
    /// # Errors
    ///
    /// If there is none, with the steps that there are, and as for [`Checkpoint::open`].
    pub fn open(&self, step: u64) -> Result<Checkpoint, Error> {
        let call = self.begin("open checkpoint", &format!(", step {step}"))?;
        let mut found = Checkpoint::in_folder(&call, self.folder.of(step))?;
        found.iter_mut().for_each(|found| found.saved.is_step = true);
        found.map_or_else(|| Err(self.missing(step)?), Ok)
    }

    /// The newest checkpoint with its step, unless no save has ever been committed. Collective.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open). Damage is an error here or at a read, and never leads to an older
    /// checkpoint.
    pub fn open_newest(&self) -> Result<Option<(u64, Checkpoint)>, Error> {
        self.steps()?.pop().map(|step| Ok((step, self.open(step)?))).transpose()
    }

    /// Like [`open_newest`](Self::open_newest), but it [verifies](Checkpoint::verify) every byte, and
    /// passes over damaged checkpoints with a warning for each. Collective.
    ///
    /// # Errors
    ///
    /// If all are damaged, and for any error that is not [`ErrorKind::Damaged`].
    pub fn open_newest_intact(&self) -> Result<Option<(u64, Checkpoint)>, Error> {
        let mut steps = self.steps()?;
        while let Some(step) = steps.pop() {
            match self.open(step).and_then(|saved| saved.verify().map(|()| saved)) {
                Err(error) if error.kind() == ErrorKind::Damaged && !steps.is_empty() => {
                    if self.group.rank().map_err(of_group)? == ROOT {
                        warn(&format_args!("step {step} is passed over: {error}"));
                    }
                }
                outcome => return outcome.map(|saved| Some((step, saved))),
            }
        }
        Ok(None)
    }

    /// Why `step` has given no checkpoint.
    fn missing(&self, step: u64) -> Result<Error, Error> {
        const SHOWN: usize = 20;
        let (steps, name) = (self.steps()?, &self.name);
        if steps.contains(&step) {
            return Ok(self.folder.lost(step));
        }
        let last = &steps[steps.len().saturating_sub(SHOWN)..];
        let message =
            format!("{name} has no checkpoint of step {step}; its last steps are {last:?}");
        Ok(Error::new(ErrorKind::NoCheckpoint, message))
    }

    fn begin(&self, operation: &'static str, detail: &str) -> Result<Collective<'_>, Error> {
        let call = Collective::begin(&self.group, operation, &format!("{}{detail}", self.name))?;
        call.folder(self.folder.path()).map(|_| call)
    }
}
