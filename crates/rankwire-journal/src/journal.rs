//! The journal beside a file. Its lock keeps out a second writer.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rankwire_sieve::hooks::refresh_names;

use crate::error::Error;
use crate::undo::Undo;

/// What a journal's name adds to that of its file.
pub const SUFFIX: &str = ".rankwire-journal";

/// An open journal. It holds the old bytes during a commit, and is empty otherwise.
#[derive(Debug)]
pub struct Journal {
    file: File,
    /// The data file, under a lock that keeps HDF5's own writers out.
    claimed: Option<File>,
    path: PathBuf,
    is_locked: bool,
    has_durable_name: bool,
}

impl Journal {
    /// Opens the journal of `of` for reading, if there is one.
    pub(crate) fn find(of: &Path) -> Result<Option<Self>, Error> {
        let path = journal_path(of);
        refresh_names(&path);
        match File::options().read(true).custom_flags(libc::O_NOFOLLOW).open(&path) {
            Ok(file) => Ok(Some(Self {
                file,
                claimed: None,
                path,
                is_locked: false,
                has_durable_name: false,
            })),
            // A file whose name leaves no room for the suffix has no journal.
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) =>
            {
                Ok(None)
            }
            Err(cause) => Err(Error::Journal { journal: path, cause }),
        }
    }

    /// Opens or creates the journal of `of`, and locks it.
    pub fn lock(of: &Path) -> Result<Self, Error> {
        let path = journal_path(of);
        let failed = |cause| Error::Journal { journal: path.clone(), cause };
        let mut how = File::options();
        how.read(true).write(true).create(true).custom_flags(libc::O_NOFOLLOW);
        refresh_names(&path);
        loop {
            let file = how.open(&path).map_err(failed)?;
            // Any other error is from a file system without locks, which must stay usable.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(Error::Busy { path: of.into() });
            }
            // The last writer may have removed the journal between the open and the lock.
            if file.metadata().map_err(failed)?.nlink() > 0 {
                return Ok(Self {
                    file,
                    claimed: None,
                    path,
                    is_locked: true,
                    has_durable_name: false,
                });
            }
        }
    }

    /// Fails if HDF5 is writing `of` for another program, which holds an exclusive `flock` then. A
    /// shared one keeps later writers out, and lets readers in. It can only be kept if the file
    /// `is_local`, as NFS would make it collide with the range locks of the ranks.
    pub(crate) fn claim(&mut self, of: &Path, is_local: bool) -> Result<(), Error> {
        let file = self.check(File::open(of))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            return Err(Error::Busy { path: of.into() });
        }
        self.claimed = is_local.then_some(file);
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> Result<bool, Error> {
        Ok(self.check(self.file.metadata())?.len() == 0)
    }

    pub(crate) fn read(&self) -> Result<Option<Undo>, Error> {
        let mut bytes = Vec::new();
        // Writes name their offset, so only this moves the position.
        let read = io::Seek::rewind(&mut &self.file).and((&self.file).read_to_end(&mut bytes));
        self.check(read)?;
        Undo::decode(&bytes).map_err(|problem| self.unusable(problem))
    }

    pub(crate) fn write(&mut self, undo: &Undo, durably: bool) -> Result<(), Error> {
        self.check(self.file.write_all_at(&undo.encode(), 0))?;
        if durably && !std::mem::replace(&mut self.has_durable_name, true) {
            // Not every file system can sync a folder.
            let _ = self.path.parent().map(|folder| File::open(folder)?.sync_all());
        }
        self.sync_if(durably)
    }

    pub(crate) fn clear(&self, durably: bool) -> Result<(), Error> {
        self.check(self.file.set_len(0))?;
        self.sync_if(durably)
    }

    pub(crate) fn unusable(&self, problem: String) -> Error {
        Error::Unusable { journal: self.path.clone(), problem }
    }

    fn sync_if(&self, durably: bool) -> Result<(), Error> {
        if durably { self.check(self.file.sync_all()) } else { Ok(()) }
    }

    fn check<T>(&self, outcome: io::Result<T>) -> Result<T, Error> {
        outcome.map_err(|cause| Error::Journal { journal: self.path.clone(), cause })
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.is_locked && self.is_empty().unwrap_or(false) {
            // An empty journal that stays behind harms nobody.
            let _ = fs::remove_file(&self.path);
        }
        // A child process that has not yet begun its program would keep the locks.
        self.claimed.iter().chain([&self.file]).for_each(|file| drop(file.unlock()));
    }
}

/// Beside the real file, so that every link to it leads to the same journal.
fn journal_path(of: &Path) -> PathBuf {
    let mut path = fs::canonicalize(of).unwrap_or_else(|_| of.into()).into_os_string();
    path.push(SUFFIX);
    path.into()
}
