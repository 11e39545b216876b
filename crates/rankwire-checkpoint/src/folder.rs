//! A checkpoint's folder, as the root sees it: which generation counts, and deleting the others.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};

use rankwire_file::sieve::hooks::{check_links, refresh_names};

use crate::error::{Doing, Error, ErrorKind};
use crate::manifest::{LARGEST, Manifest, Refusal};
use crate::names::{Generation, MANIFEST, is_file_name};

/// In a generation: the names of the files that its save has made, and so may be deleted.
pub(crate) const JOURNAL: &str = "files.txt";
/// In a generation: the file whose renaming commits it. Without it, it can never be committed.
pub(crate) const PENDING: &str = "manifest.pending";

#[derive(Clone, Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    /// The folder stays the same if the program changes its working directory.
    pub(crate) fn new(path: &Path) -> Result<Self, Error> {
        let refuse = |cause| Error::invalid(format_args!("{path:?} is no folder's path: {cause}"));
        path::absolute(path).map(Self).map_err(refuse)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn of(&self, generation: Generation) -> PathBuf {
        self.0.join(generation.to_string())
    }

    /// Makes this host see the folder as it is now, and fails if a link hides it or its manifest.
    /// That is likelier a file system that is not mounted than a first run.
    pub(crate) fn find(&self) -> Result<(), Error> {
        let manifest = self.0.join(MANIFEST);
        refresh_names(&manifest);
        check_links(&manifest).doing("open", &self.0)
    }

    /// The manifest, unless no save has ever begun here.
    ///
    /// A manifest is there before the first generation is, so one without the other is a loss.
    pub(crate) fn manifest(&self) -> Result<Option<Manifest>, Error> {
        // Listed first, or a first save that begins just now would look like a loss.
        let generations = self.generations()?;
        let manifest = self.read_manifest()?;
        if manifest.is_none() && self.any_holds(&generations, &[JOURNAL, MANIFEST])? {
            return Err(self.lost("is missing"));
        }
        Ok(manifest)
    }

    /// Whether one of these generations has one of these files.
    pub(crate) fn any_holds(
        &self,
        generations: &[Generation],
        files: &[&str],
    ) -> Result<bool, Error> {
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
    pub(crate) fn lost(&self, problem: &str) -> Error {
        let message = format!(
            "{} {problem}, but the folder holds saved data: copy {MANIFEST} from its newest \
             generation-* folder, or remove those folders to start again",
            self.0.join(MANIFEST).display()
        );
        Error::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn read_manifest(&self) -> Result<Option<Manifest>, Error> {
        let path = self.0.join(MANIFEST);
        // On NFS, a file cannot be read any further once another host has replaced it.
        let Some(bytes) = read(&path).or_else(|_| read(&path))? else { return Ok(None) };
        Manifest::parse(&bytes).map(Some).map_err(|refusal| match refusal {
            Refusal::Damaged(problem) => Error::damaged(&path, problem),
            Refusal::Newer(_) => {
                Error::new(ErrorKind::UnknownVersion, format_args!("{}: {refusal}", path.display()))
            }
        })
    }

    /// The folders here that are named as generations. Links to such folders do not count.
    pub(crate) fn generations(&self) -> Result<Vec<Generation>, Error> {
        let mut found = Vec::new();
        for entry in if_found(fs::read_dir(&self.0)).doing("list", &self.0)?.into_iter().flatten() {
            let entry = entry.doing("list", &self.0)?;
            let kind = if_found(entry.file_type()).doing("examine", &entry.path())?;
            if kind.is_some_and(|kind| kind.is_dir()) {
                found.extend(entry.file_name().to_str().and_then(Generation::parse));
            }
        }
        Ok(found)
    }

    /// Deletes what a save has made of `generation`, unless that is the checkpoint.
    ///
    /// This is safe beside a writer that the lock has not kept out. Once its pending manifest is
    /// gone, a generation that is not the checkpoint cannot become it.
    pub(crate) fn delete(&self, generation: Generation) -> Result<(), Error> {
        let home = self.of(generation);
        let remove = |name: &str| {
            let path = home.join(name);
            if_found(fs::remove_file(&path)).doing("delete", &path).map(drop)
        };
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
        match if_found(fs::remove_dir(&home)) {
            Err(cause) if cause.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            outcome => outcome.doing("delete", &home).map(drop),
        }
    }
}

/// The contents of a small file, if it is there. Of a huge one, just more than a manifest can have.
fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    refresh_names(path);
    let Some((file, _)) = open(path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(LARGEST as u64 + 1).read_to_end(&mut bytes).doing("read", path)?;
    Ok(Some(bytes))
}

/// A file and its size, if it is there.
pub(crate) fn open(path: &Path) -> Result<Option<(File, u64)>, Error> {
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
pub(crate) fn exists(path: &Path) -> Result<bool, Error> {
    refresh_names(path);
    fs::exists(path).doing("examine", path)
}

pub(crate) fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Writes `bytes` to a file that has just been `opened`, and waits until they are durable.
pub(crate) fn write_durably(
    opened: io::Result<File>,
    path: &Path,
    bytes: &[u8],
) -> Result<(), Error> {
    let mut file = opened.doing("open", path)?;
    file.write_all(bytes).doing("write", path)?;
    file.sync_all().doing("sync", path)
}

/// Waits until the names in a folder are durable.
pub(crate) fn sync_folder(path: &Path) -> Result<(), Error> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match File::open(path).and_then(|folder| folder.sync_all()) {
        // Some network file systems have nothing to sync, and say so in this way.
        Err(cause) if matches!(cause.kind(), InvalidInput | Unsupported) => Ok(()),
        outcome => outcome.doing("sync", path),
    }
}
