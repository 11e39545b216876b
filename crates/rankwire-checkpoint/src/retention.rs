//! The root's hold on a history during a save, and the deletion of its old steps.

use std::fmt::Display;
use std::fs;

use rankwire_engine::warn;
use rankwire_store::folder::{Folder, exists, remove_file, remove_if_empty};
use rankwire_store::history::{HistoryFolder, Kept, is_bare};
use rankwire_store::manifest::Manifest;
use rankwire_store::names::{LOCK, MANIFEST, NEW_MANIFEST, random};
use rankwire_store::{Doing, Error};

use crate::lock::FolderLock;

/// A history into which one step is being saved. Dropping it removes that step's folder, unless it
/// holds a checkpoint.
#[derive(Debug)]
pub(crate) struct Retention {
    history: HistoryFolder,
    step: u64,
    /// How many checkpoints stay.
    keep: usize,
    /// The other steps, with the newest last. As none was committed after this save began, two jobs
    /// that no lock keeps apart cannot each delete the other's.
    earlier: Vec<Kept>,
    _lock: FolderLock,
}

impl Retention {
    /// Takes the history, and clears away what killed saves have left.
    pub(crate) fn begin(history: &HistoryFolder, step: u64, keep: usize) -> Result<Self, Error> {
        // A folder that holds something else must not even get a lock.
        history.survey()?;
        let lock = FolderLock::take(history.path())?;
        let survey = history.survey()?;
        if survey
            .kept
            .last()
            .is_some_and(|last| last.step == step && last.is_link && last.fault.is_none())
        {
            return Err(Error::invalid(format_args!(
                "{} is the newest checkpoint and a link, so no save replaces it: save under another step",
                history.of(step).path().display()
            )));
        }
        if !survey.is_marked {
            history.mark(survey.kept.iter().map(|kept| kept.step).collect())?;
        }
        let earlier = survey.kept.into_iter().filter(|kept| kept.step != step).collect();
        let retention = Self { history: history.clone(), step, keep, earlier, _lock: lock };
        survey.vacant.into_iter().for_each(|step| retention.try_to(clear, step));
        Ok(retention)
    }

    pub(crate) fn folder(&self) -> Folder {
        self.history.of(self.step)
    }

    /// Renames the step's folder, which a save must not replace for this `reason`. A run that has gone
    /// back to an earlier step comes to this one again, and must get past it.
    pub(crate) fn set_aside(&self, reason: &dyn Display) -> Result<(), Error> {
        let folder = self.folder();
        let aside = folder.path().with_extension(format!("aside-{:016x}", random()));
        fs::rename(folder.path(), &aside).doing("rename", folder.path())?;
        warn(&format_args!("step {} is moved to {}: {reason}", self.step, aside.display()));
        Ok(())
    }

    /// Makes this step, which is committed, the newest, and then deletes all but the last ones.
    pub(crate) fn conclude(&self) -> Result<(), Error> {
        let steps = self.earlier.iter().map(|kept| kept.step);
        self.history.mark(steps.chain([self.step]).collect())?;
        let mut places = self.keep - 1;
        for Kept { step, fault, is_link } in self.earlier.iter().rev() {
            match fault {
                None if places > 0 => places -= 1,
                // What a link leads to is the user's.
                _ if *is_link => {}
                None => self.try_to(retire, *step),
                Some(fault) if places == 0 && self.history.of(*step).path().exists() => {
                    warn(&format_args!("step {step} stays: {fault}"))
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// What cannot be deleted only takes up space, and fails no save.
    fn try_to(&self, delete: fn(&Folder) -> Result<(), Error>, step: u64) {
        if let Err(error) = delete(&self.history.of(step)) {
            warn(&format_args!("the files of step {step} stay: {error}"));
        }
    }
}

impl Drop for Retention {
    fn drop(&mut self) {
        self.try_to(clear, self.step);
    }
}

/// Deletes a checkpoint. It stops being one before it loses any file.
fn retire(folder: &Folder) -> Result<(), Error> {
    if !exists(folder.path())? {
        return Ok(());
    }
    folder.replace_manifest(&Manifest::new(None).to_bytes())?;
    clear(folder)
}

/// Deletes a step's folder unless it holds a checkpoint. If a user's files keep it there, so does its
/// manifest, which says that nothing is lost.
fn clear(folder: &Folder) -> Result<(), Error> {
    let is_vacant = || Ok(folder.manifest()?.is_none_or(|manifest| manifest.generation.is_none()));
    if folder.path().is_symlink() || !is_vacant()? {
        return Ok(());
    }
    folder.generations()?.into_iter().try_for_each(|generation| folder.delete(generation))?;
    if is_bare(folder)? && is_vacant()? {
        let remove = |name: &str| remove_file(&folder.path().join(name));
        [MANIFEST, NEW_MANIFEST, LOCK].into_iter().try_for_each(remove)?;
        remove_if_empty(folder.path())?;
    }
    Ok(())
}
