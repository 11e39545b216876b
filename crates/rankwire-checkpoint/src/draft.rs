//! The root's side of a save: the folder's lock, the new generation, and the commit.

use std::fs::{self, File};
use std::path::PathBuf;

use rankwire_engine::warn;
use rankwire_store::folder::{
    Folder, JOURNAL, PENDING, exists, if_found, sync_folder, write_durably,
};
use rankwire_store::history::HistoryFolder;
use rankwire_store::manifest::{LARGEST, Manifest};
use rankwire_store::names::{Generation, MANIFEST};
use rankwire_store::source::Source;
use rankwire_store::{Doing, Error, ErrorKind};

use crate::lock::FolderLock;
use crate::retention::Retention;

/// A generation that is being written. Dropping it deletes it, unless it has been committed.
#[derive(Debug)]
pub(crate) struct Draft {
    folder: Folder,
    pub(crate) generation: Generation,
    _lock: FolderLock,
    /// It is dropped last, as it may remove the folder.
    retention: Option<Retention>,
}

impl Draft {
    /// Takes the folder, clears away what killed saves have left, and starts a generation.
    pub(crate) fn begin(folder: &Folder) -> Result<Self, Error> {
        folder.find()?;
        let lock = FolderLock::take(folder.path())?;
        let previous = match folder.manifest()? {
            Some(manifest) => manifest.generation,
            // This says that there is no checkpoint yet, which a missing manifest could not.
            None => folder.replace_manifest(&Manifest::new(None).to_bytes()).map(|()| None)?,
        };
        if let Some(named) = previous
            && !exists(&folder.of(named))?
            && folder.any_holds(&folder.generations()?, &[MANIFEST])?
        {
            return Err(folder.lost(&format!("names {named}, which is missing")));
        }
        delete_all_but(folder, previous);

        let generation = Generation::after(previous);
        let home = folder.of(generation);
        fs::create_dir(&home).doing("create", &home)?;
        let draft = Self { folder: folder.clone(), generation, _lock: lock, retention: None };
        // In this order, so that whoever finds a journal can prevent the commit.
        draft.create(PENDING).and_then(|()| draft.create(JOURNAL))?;
        sync_folder(&home)?;
        Ok(draft)
    }

    /// [`begin`](Self::begin) for a step of a history, of which the commit will `keep` so many.
    pub(crate) fn begin_step(
        history: &HistoryFolder,
        step: u64,
        keep: usize,
    ) -> Result<Self, Error> {
        let retention = Retention::begin(history, step, keep)?;
        if retention.folder().path().is_symlink() {
            retention.set_aside(&"it is a link, and what that leads to is not replaced")?;
        }
        let begin = || Self::begin(&retention.folder());
        let mut draft = begin().or_else(|error| match error.kind() {
            ErrorKind::Damaged => retention.set_aside(&error).and_then(|()| begin()),
            _ => Err(error),
        })?;
        draft.retention = Some(retention);
        Ok(draft)
    }

    /// Creates empty files.
    pub(crate) fn add(&self, names: &[String]) -> Result<(), Error> {
        self.note(names)?;
        names.iter().try_for_each(|name| self.create(name))
    }

    /// Makes the generation the checkpoint, and deletes the older ones. All of its files are durable.
    pub(crate) fn commit(self, manifest: &Manifest) -> Result<(), Error> {
        let (home, bytes) = (self.folder.of(self.generation), manifest.to_bytes());
        if bytes.len() > LARGEST {
            let (len, entries) = (bytes.len(), manifest.entries.len());
            return Err(Error::invalid(format_args!(
                "a manifest of {entries} entries needs {len} bytes, and the limit is {LARGEST}"
            )));
        }
        self.note(&[MANIFEST.into()])?;
        manifest.files().try_for_each(|stored| Source::open(&home, stored).map(drop))?;
        let (spare, pending) = (self.path(MANIFEST), self.path(PENDING));
        write_durably(File::create_new(&spare), &spare, &bytes)?;
        write_durably(File::options().write(true).open(&pending), &pending, &bytes)?;
        sync_folder(&home)?;
        sync_folder(self.folder.path())?;

        fs::rename(&pending, self.folder.path().join(MANIFEST)).doing("rename", &pending)?;
        sync_folder(&home)?;
        sync_folder(self.folder.path())?;
        delete_all_but(&self.folder, Some(self.generation));
        self.retention.iter().try_for_each(Retention::conclude)
    }

    /// Adds files to the journal, durably, before they are created.
    fn note(&self, names: &[String]) -> Result<(), Error> {
        let path = self.path(JOURNAL);
        let opened = if_found(File::options().append(true).open(&path)).doing("open", &path)?;
        let journal = opened.ok_or_else(|| {
            let message = format!(
                "{} has been deleted, as by another job that saves into the same folder",
                path.display()
            );
            Error::new(ErrorKind::Busy, message)
        })?;
        let lines: String = names.iter().flat_map(|name| [name, "\n"]).collect();
        write_durably(Ok(journal), &path, lines.as_bytes())
    }

    fn create(&self, name: &str) -> Result<(), Error> {
        let path = self.path(name);
        File::create_new(&path).doing("create", &path).map(drop)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.of(self.generation).join(name)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        delete(&self.folder, self.generation);
    }
}

/// What cannot be deleted only takes up space, and fails no save.
fn delete_all_but(folder: &Folder, kept: Option<Generation>) {
    match folder.generations() {
        Ok(all) => {
            all.into_iter().filter(|&old| Some(old) != kept).for_each(|old| delete(folder, old));
        }
        Err(error) => warn(&format_args!("old checkpoints stay: {error}")),
    }
}

fn delete(folder: &Folder, generation: Generation) {
    if let Err(error) = folder.delete(generation) {
        warn(&format_args!("{generation} stays: {error}"));
    }
}
