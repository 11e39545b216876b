//! The folder of a history: which checkpoints it keeps, and in which order they were saved.

use std::collections::BTreeMap;
use std::fs::FileType;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};
use crate::folder::{self, Folder};
use crate::manifest::{FORMAT, HISTORY_FORMAT, Preamble};
use crate::names::{Generation, LOCK, MANIFEST, NEW_MANIFEST};

const VERSION: u64 = 1;

/// A folder with a checkpoint's folder for each step.
#[derive(Clone, Debug)]
pub struct HistoryFolder(pub Folder);

/// A step whose save has been committed, or may have been.
#[derive(Debug)]
pub struct Kept {
    pub step: u64,
    /// Why its manifest cannot be read.
    pub fault: Option<Error>,
    pub is_link: bool,
}

/// What a history holds.
#[derive(Debug, Default)]
pub struct Survey {
    /// In the order in which they were saved.
    pub kept: Vec<Kept>,
    /// The steps whose folders hold no checkpoint: it is being saved or deleted, or that was cut short.
    pub vacant: Vec<u64>,
    /// Whether the folder has the manifest of a history.
    pub is_marked: bool,
}

/// A history's manifest.
#[derive(Serialize, Deserialize)]
struct Mark {
    format: String,
    version: u64,
    /// In the order in which they were saved.
    steps: Vec<u64>,
}

impl HistoryFolder {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The folder of one step.
    pub fn of(&self, step: u64) -> Folder {
        self.0.child(&format!("step-{step}"))
    }

    /// Records that the folder is a history, and the order in which its `steps` were saved.
    pub fn mark(&self, steps: Vec<u64>) -> Result<(), Error> {
        let mark = Mark { format: HISTORY_FORMAT.into(), version: VERSION, steps };
        let text = serde_json::to_string_pretty(&mark).expect("all keys are strings");
        self.0.replace_manifest((text + "\n").as_bytes())
    }

    /// Lists the steps. A folder without a checkpoint is refused if it holds anything else, or has
    /// had one.
    pub fn survey(&self) -> Result<Survey, Error> {
        // Another job can commit a step and delete the last between the looks at the two.
        self.look().or_else(|_| self.look())
    }

    fn look(&self) -> Result<Survey, Error> {
        self.0.find()?;
        let (mut found, mut vacant, mut others) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (name, kind) in self.0.contents()? {
            match parse_step(&name).filter(|_| !kind.is_file()) {
                Some(step) => match self.examine(step) {
                    Some(kept) => drop(found.insert(step, kept)),
                    None => vacant.push(step),
                },
                None if name == MANIFEST || is_harmless(&name, kind) => {}
                None => others.push(name),
            }
        }
        // Read last, so that it names any step for which another has been deleted meanwhile.
        let order = self.order()?;
        if found.is_empty() {
            let path = self.path().display();
            if let Some([.., newest]) = order.as_deref() {
                let message = format!(
                    "{path} has lost its checkpoints, of which step {newest} was the newest: put \
                     them back, or remove the folder to start again"
                );
                return Err(Error::new(ErrorKind::Damaged, message));
            }
            // A save marks the folder before it makes a step's.
            others.extend(
                vacant.iter().filter(|_| order.is_none()).map(|step| format!("step-{step}")),
            );
            if let Some(other) = others.iter().min() {
                return Err(Error::invalid(format_args!(
                    "{path} has no checkpoint of a history, but it holds {other:?}: check the path, \
                     as a first run needs a folder that is new or empty"
                )));
            }
        }
        if let Some(&[.., step]) = order.as_deref() {
            found.entry(step).or_insert_with(|| {
                let lost = || Kept { step, fault: Some(self.lost(step)), is_link: false };
                self.examine(step).unwrap_or_else(lost)
            });
        }
        let is_marked = order.is_some();
        Ok(Survey { kept: in_order(found, order.unwrap_or_default()), vacant, is_marked })
    }

    /// The error for a step that has been committed, and whose folder no longer says so.
    pub fn lost(&self, step: u64) -> Error {
        let message = format!(
            "{} is missing, or has lost its {MANIFEST}: put it back, or go on from an older step with \
             `open_newest_intact`, or by taking {step} out of the history's {MANIFEST}",
            self.of(step).path().display()
        );
        Error::new(ErrorKind::Damaged, message)
    }

    /// The steps that the manifest lists, if there is one.
    fn order(&self) -> Result<Option<Vec<u64>>, Error> {
        let path = self.path().join(MANIFEST);
        let Some(bytes) = folder::read(&path)? else { return Ok(None) };
        let damaged = || {
            let problem = "it is not that of a history; if step-* folders lie beside it, delete it, \
                           and the highest step counts as the newest";
            Error::damaged(&path, problem)
        };
        let Preamble { format, version } = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        match (&*format, version) {
            (HISTORY_FORMAT, VERSION) => serde_json::from_slice(&bytes)
                .map(|mark: Mark| Some(mark.steps))
                .map_err(|_| damaged()),
            (HISTORY_FORMAT, later) if later > VERSION => Err(Error::new(
                ErrorKind::UnknownVersion,
                format_args!(
                    "{}: it is of version {later} of the format, and this release reads version {VERSION}",
                    path.display()
                ),
            )),
            (FORMAT, _) => Err(Error::invalid(format_args!(
                "{} holds a single checkpoint, and no history: open it with `Checkpoint`, or move \
                 it into a new folder under a name such as step-100",
                self.path().display()
            ))),
            _ => Err(damaged()),
        }
    }

    /// What the folder of `step` holds, unless it is vacant.
    fn examine(&self, step: u64) -> Option<Kept> {
        let folder = self.of(step);
        // A save or a deletion can come between the looks at the manifest and at the rest.
        let generation = generation_in(&folder).or_else(|_| generation_in(&folder)).transpose()?;
        Some(Kept { step, fault: generation.err(), is_link: folder.path().is_symlink() })
    }
}

/// The steps in the `order` of their saves. One that is not listed goes before the first higher one.
fn in_order(mut found: BTreeMap<u64, Kept>, order: Vec<u64>) -> Vec<Kept> {
    let listed: Vec<Kept> = order.iter().filter_map(|step| found.remove(step)).collect();
    let (mut unlisted, mut all) = (found.into_values().peekable(), Vec::new());
    for kept in listed {
        all.extend(std::iter::from_fn(|| unlisted.next_if(|other| other.step < kept.step)));
        all.push(kept);
    }
    all.extend(unlisted);
    all
}

/// The generation that a step's manifest names. A manifest is the first that its folder gets, and
/// the last that it loses.
fn generation_in(folder: &Folder) -> Result<Option<Generation>, Error> {
    folder.find()?;
    match folder.manifest()? {
        Some(manifest) => Ok(manifest.generation),
        None if is_bare(folder)? => Ok(None),
        None => Err(Error::damaged(folder.path(), format_args!("its {MANIFEST} is missing"))),
    }
}

/// Whether `folder` holds no more than a manifest and names that are no sign of data.
pub fn is_bare(folder: &Folder) -> Result<bool, Error> {
    Ok(folder.contents()?.iter().all(|(name, kind)| name == MANIFEST || is_harmless(name, *kind)))
}

/// Whether a name is no sign of data: a writer's, a hidden file's, or a new file system's.
fn is_harmless(name: &str, kind: FileType) -> bool {
    [LOCK, NEW_MANIFEST, "lost+found"].contains(&name) || (name.starts_with('.') && kind.is_file())
}

/// The step whose folder has this name.
pub fn parse_step(name: &str) -> Option<u64> {
    let digits = name.strip_prefix("step-")?;
    digits.parse().ok().filter(|step: &u64| step.to_string() == digits)
}
