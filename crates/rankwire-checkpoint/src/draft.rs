//! The root's side of a save: the folder's lock, the new generation, and the commit.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use rankwire_engine::warn;

use crate::error::{Doing, Error, ErrorKind};
use crate::folder::{Folder, JOURNAL, PENDING, exists, if_found, sync_folder, write_durably};
use crate::manifest::{LARGEST, Manifest};
use crate::names::{Generation, MANIFEST, checksums_of};
use crate::source::Source;

const LOCK: &str = "rankwire.lock";
const FIRST_MANIFEST: &str = "rankwire.pending";

/// A generation that is being written. Dropping it deletes it, unless it has been committed.
#[derive(Debug)]
pub(crate) struct Draft {
    folder: Folder,
    pub(crate) generation: Generation,
    lock: File,
}

impl Draft {
    /// Takes the folder, clears away what killed saves have left, and starts a generation.
    pub(crate) fn begin(folder: &Folder) -> Result<Self, Error> {
        folder.find()?;
        create_folder(folder.path())?;
        let lock = lock(folder.path())?;
        let previous = match folder.manifest()? {
            Some(manifest) => manifest.generation,
            None => write_first_manifest(folder.path()).map(|()| None)?,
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
        let draft = Self { folder: folder.clone(), generation, lock };
        // In this order, so that whoever finds a journal can prevent the commit.
        draft.create(PENDING).and_then(|()| draft.create(JOURNAL))?;
        sync_folder(&home)?;
        Ok(draft)
    }

    /// Creates an empty file, and one for its checksums.
    pub(crate) fn add(&self, name: &str) -> Result<(), Error> {
        let names = [name, &checksums_of(name)];
        self.note(&names)?;
        names.into_iter().try_for_each(|name| self.create(name))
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
        self.note(&[MANIFEST])?;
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
        Ok(())
    }

    /// Adds files to the journal, durably, before they are created.
    fn note(&self, names: &[&str]) -> Result<(), Error> {
        let path = self.path(JOURNAL);
        let opened = if_found(File::options().append(true).open(&path)).doing("open", &path)?;
        let journal = opened.ok_or_else(|| {
            let message = format!(
                "{} has been deleted, as by another job that saves into the same folder",
                path.display()
            );
            Error::new(ErrorKind::Busy, message)
        })?;
        write_durably(Ok(journal), &path, (names.join("\n") + "\n").as_bytes())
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
        // Closing would not release it while a forked process has the descriptor.
        let _ = self.lock.unlock();
    }
}

/// Creates a folder and its missing parents, durably.
fn create_folder(path: &Path) -> Result<(), Error> {
    let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
    fs::create_dir_all(path).doing("create the folder", path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}

/// The system releases the lock when its holder dies. On NFS 3, a host that crashes keeps it until
/// it starts again.
fn lock(folder: &Path) -> Result<File, Error> {
    let path = folder.join(LOCK);
    let file = File::options().append(true).create(true).open(&path).doing("open", &path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            let message = format!(
                "another writer is saving into {}; if none is, a host that has crashed still holds \
                 its lock: delete {}, which cannot harm the checkpoint",
                folder.display(),
                path.display()
            );
            Err(Error::new(ErrorKind::Busy, message))
        }
        // Without locks, the later of two writers makes the earlier one fail: see `Folder::delete`.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// Says that there is no checkpoint yet, which a missing manifest could not.
fn write_first_manifest(folder: &Path) -> Result<(), Error> {
    // Whoever made the folder may not have synced its name. The parent need not be readable.
    folder.parent().filter(|parent| File::open(parent).is_ok()).map_or(Ok(()), sync_folder)?;
    let pending = folder.join(FIRST_MANIFEST);
    if_found(fs::remove_file(&pending)).doing("delete", &pending)?;
    write_durably(File::create_new(&pending), &pending, &Manifest::new(None).to_bytes())?;
    fs::rename(&pending, folder.join(MANIFEST)).doing("rename", &pending)?;
    sync_folder(folder)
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
