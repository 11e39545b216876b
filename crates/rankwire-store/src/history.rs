//! The folder of a history: which checkpoints it keeps, and in which order they were saved.

use std::fs::FileType;
use std::path::Path;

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
    /// The number of its generation, unless nothing tells that any more.
    pub number: Option<u64>,
    pub is_link: bool,
}

/// What a history holds.
#[derive(Debug, Default)]
pub struct Survey {
    /// In the order in which they were saved. One whose turn is unknown may be the newest, and is last.
    pub kept: Vec<Kept>,
    /// The steps whose folders hold no checkpoint: it is being saved or deleted, or that was cut short.
    pub vacant: Vec<u64>,
    /// Whether the folder says that it is a history.
    pub is_marked: bool,
}

impl HistoryFolder {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The folder of one step.
    pub fn of(&self, step: u64) -> Folder {
        self.0.child(&format!("step-{step}"))
    }

    /// Says that the folder is a history, so that no release takes it for a single checkpoint's.
    pub fn mark(&self) -> Result<(), Error> {
        let text =
            format!("{{\n  \"format\": \"{HISTORY_FORMAT}\",\n  \"version\": {VERSION}\n}}\n");
        self.0.replace_manifest(text.as_bytes())
    }

    /// Lists the steps. A folder without a checkpoint is refused if it holds anything else.
    pub fn survey(&self) -> Result<Survey, Error> {
        self.0.find()?;
        let mut survey = Survey { is_marked: self.is_marked()?, ..Survey::default() };
        let mut others = Vec::new();
        for (name, kind) in self.0.contents()? {
            match parse_step(&name).filter(|_| !kind.is_file()) {
                Some(step) => self.examine(step, kind, &mut survey),
                None if name == MANIFEST || is_harmless(&name, kind) => {}
                None => others.push(name),
            }
        }
        if let Some(other) = others.iter().min().filter(|_| survey.kept.is_empty()) {
            return Err(Error::invalid(format_args!(
                "{} has no checkpoint of a history, but it holds {other:?}: check the path, as a \
                 first run needs a folder that is new or empty",
                self.path().display()
            )));
        }
        survey.kept.sort_unstable_by_key(|kept| (kept.number.unwrap_or(u64::MAX), kept.step));
        Ok(survey)
    }

    fn is_marked(&self) -> Result<bool, Error> {
        let path = self.path().join(MANIFEST);
        let Some(bytes) = folder::read(&path)? else { return Ok(false) };
        let preamble = serde_json::from_slice::<Preamble>(&bytes).ok();
        match preamble.as_ref().map(|found| (&*found.format, found.version)) {
            Some((HISTORY_FORMAT, VERSION)) => Ok(true),
            Some((HISTORY_FORMAT, later)) if later > VERSION => Err(Error::new(
                ErrorKind::UnknownVersion,
                format_args!(
                    "{}: it is of version {later} of the format, and this release reads version {VERSION}",
                    path.display()
                ),
            )),
            Some((FORMAT, _)) => Err(Error::invalid(format_args!(
                "{} holds a single checkpoint, and no history: open it with `Checkpoint`, or move \
                 it into a new folder under a name such as step-100",
                self.path().display()
            ))),
            _ => Err(Error::damaged(
                &path,
                "it is not the mark of a history; if step-* folders lie beside it, delete it",
            )),
        }
    }

    fn examine(&self, step: u64, kind: FileType, survey: &mut Survey) {
        let folder = self.of(step);
        // A save or a deletion can come between the looks at the manifest and at the rest.
        let (number, fault) = match generation_in(&folder).or_else(|_| generation_in(&folder)) {
            Ok(None) => return survey.vacant.push(step),
            Ok(Some(generation)) => (Some(generation.number()), None),
            Err(fault) => {
                let generations = folder.generations().unwrap_or_default();
                (generations.into_iter().map(Generation::number).max(), Some(fault))
            }
        };
        survey.kept.push(Kept { step, fault, number, is_link: kind.is_symlink() });
    }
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

/// Whether `folder` holds no more than a manifest and what is [harmless](is_harmless).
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
