//! A checkpoint's folder, as one process sees it: which generation counts, and deleting the others.

use std::fs::{self, File, FileType};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};

use rankwire_sieve::hooks::{check_links, refresh_names};

use crate::error::{Doing, Error, ErrorKind};
use crate::manifest::{LARGEST, Manifest, Refusal};
use crate::names::{Generation, MANIFEST, NEW_MANIFEST, is_file_name};

/// In a generation: the names of the files that its save has made, and so may be deleted.
pub const JOURNAL: &str = "files.txt";
/// In a generation: the file whose renaming commits it. Without it, it can never be committed.
pub const PENDING: &str = "manifest.pending";

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// The folder stays the same if the program changes its working directory.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let refuse = |cause| Error::invalid(format_args!("{path:?} is no folder's path: {cause}"));
        path::absolute(path).map(Self).map_err(refuse)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        Self(self.0.join(name))
    }

    pub fn of(&self, generation: Generation) -> PathBuf {
        self.0.join(generation.to_string())
    }

    /// Makes this host see the folder as it is now, and fails if a link hides it or its manifest.
    /// That is likelier a file system that is not mounted than a first run.
    pub fn find(&self) -> Result<(), Error> {
        let manifest = self.0.join(MANIFEST);
        refresh_names(&manifest);
        check_links(&manifest).doing("open", &self.0)
    }

    /// The manifest, unless no save has ever begun here.
    ///
    /// A manifest is there before the first generation is, so one without the other is a loss.
    pub fn manifest(&self) -> Result<Option<Manifest>, Error> {
        // Listed first, or a first save that begins just now would look like a loss.
        let generations = self.generations()?;
        let manifest = self.read_manifest()?;
        if manifest.is_none() && self.any_holds(&generations, &[JOURNAL, MANIFEST])? {
            return Err(self.lost("is missing"));
        }
        Ok(manifest)
    }

    /// Whether one of these generations has one of these files.
    pub fn any_holds(&self, generations: &[Generation], files: &[&str]) -> Result<bool, Error> {
        for &generation in generations {
            for file in files {
                if exists(&self.of(generation).join(file))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The error for a manifest that does not lead to the generations that are there.
    pub fn lost(&self, problem: &str) -> Error {
        let message = format!(
            "{} {problem}, but the folder holds saved data: copy {MANIFEST} from its newest \
             generation-* folder, or remove those folders to start again",
            self.0.join(MANIFEST).display()
        );
        Error::new(ErrorKind::Damaged, message)
    }

    pub fn read_manifest(&self) -> Result<Option<Manifest>, Error> {
        let path = self.0.join(MANIFEST);
        // On NFS, a file cannot be read any further once another host has replaced it.
        let Some(bytes) = read(&path).or_else(|_| read(&path))? else { return Ok(None) };
        Manifest::parse(&bytes).map(Some).map_err(|refusal| match refusal {
            Refusal::Damaged(problem) => Error::damaged(&path, problem),
            Refusal::History => Error::invalid(format_args!(
                "{} holds a history of checkpoints: use `History`, or name one of its step-* folders",
                self.0.display()
            )),
            Refusal::Newer(_) => {
                Error::new(ErrorKind::UnknownVersion, format_args!("{}: {refusal}", path.display()))
            }
        })
    }

    /// The folders here that are named as generations. Links to such folders do not count.
    pub fn generations(&self) -> Result<Vec<Generation>, Error> {
        let folders = self.contents()?.into_iter().filter(|(_, kind)| kind.is_dir());
        Ok(folders.filter_map(|(name, _)| Generation::parse(&name)).collect())
    }

    /// The name and kind of all that the folder holds. A missing folder holds nothing.
    pub fn contents(&self) -> Result<Vec<(String, FileType)>, Error> {
        let mut found = Vec::new();
        for entry in if_found(fs::read_dir(&self.0)).doing("list", &self.0)?.into_iter().flatten() {
            let entry = entry.doing("list", &self.0)?;
            let kind = if_found(entry.file_type()).doing("examine", &entry.path())?;
            found.extend(kind.map(|kind| (entry.file_name().to_string_lossy().into_owned(), kind)));
        }
        Ok(found)
    }

    /// Puts `bytes` in the place of the manifest, in one step and durably.
    pub fn replace_manifest(&self, bytes: &[u8]) -> Result<(), Error> {
        // Whoever made the folder may not have synced its name. The parent need not be readable.
        self.0.parent().filter(|parent| File::open(parent).is_ok()).map_or(Ok(()), sync_folder)?;
        let pending = self.0.join(NEW_MANIFEST);
        remove_file(&pending)?;
        write_durably(File::create_new(&pending), &pending, bytes)?;
        fs::rename(&pending, self.0.join(MANIFEST)).doing("rename", &pending)?;
        sync_folder(&self.0)
    }

    /// Deletes what a save has made of `generation`, unless that is the checkpoint.
    ///
    /// This is safe beside a writer that the lock has not kept out. Once its pending manifest is
    /// gone, a generation that is not the checkpoint cannot become it.
    pub fn delete(&self, generation: Generation) -> Result<(), Error> {
        let home = self.of(generation);
        let remove = |name: &str| remove_file(&home.join(name));
        let journal = read(&home.join(JOURNAL))?;
        remove(PENDING)?;
        let manifest = self.read_manifest()?.ok_or_else(|| self.lost("is missing"))?;
        if manifest.generation == Some(generation) {
            return Ok(());
        }
        if let Some(journal) = journal {
            // The job that put the manifest there may have been killed before it was durable.
            sync_folder(&self.0)?;
            let journal = String::from_utf8_lossy(&journal);
            let lines = journal.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            lines.filter(|name| is_file_name(name)).chain([JOURNAL]).try_for_each(remove)?;
        }
        remove_if_empty(&home)
    }
}

/// Deletes a file, if it is there.
pub fn remove_file(path: &Path) -> Result<(), Error> {
    if_found(fs::remove_file(path)).doing("delete", path).map(drop)
}

/// Deletes a folder, if it is there and holds nothing.
pub fn remove_if_empty(path: &Path) -> Result<(), Error> {
    match if_found(fs::remove_dir(path)) {
        Err(cause) if cause.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
        outcome => outcome.doing("delete", path).map(drop),
    }
}

/// The contents of a small file, if it is there. Of a huge one, just more than a manifest can have.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    refresh_names(path);
    let Some((file, _)) = open(path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(LARGEST as u64 + 1).read_to_end(&mut bytes).doing("read", path)?;
    Ok(Some(bytes))
}

/// A file and its size, if it is there.
pub fn open(path: &Path) -> Result<Option<(File, u64)>, Error> {
    match if_found(fs::metadata(path)).doing("open", path)? {
        None => return Ok(None),
        // Opening a pipe would block.
        Some(found) if !found.is_file() => return Err(Error::damaged(path, "it is no plain file")),
        Some(_) => {}
    }
    // On NFS, only the size of an open file is fresh.
    let opened = File::open(path).and_then(|file| file.metadata().map(|data| (file, data.len())));
    if_found(opened).doing("open", path)
}

/// Unlike [`Path::exists`], this takes no failure for absence.
pub fn exists(path: &Path) -> Result<bool, Error> {
    refresh_names(path);
    fs::exists(path).doing("examine", path)
}

pub fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Writes `bytes` to a file that has just been `opened`, and waits until they are durable.
pub fn write_durably(opened: io::Result<File>, path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let mut file = opened.doing("open", path)?;
    file.write_all(bytes).doing("write", path)?;
    file.sync_all().doing("sync", path)
}

/// Waits until the names in a folder are durable.
pub fn sync_folder(path: &Path) -> Result<(), Error> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match File::open(path).and_then(|folder| folder.sync_all()) {
        // Some network file systems have nothing to sync, and say so in this way.
        Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
        outcome => outcome.doing("sync", path),
    }
}
