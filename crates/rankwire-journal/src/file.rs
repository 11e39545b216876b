//! A file whose changes take effect all at once, or not at all.

use std::fs::OpenOptions;
use std::ops::Range;
use std::path::Path;

use rankwire_sieve::hooks::FileSystem;
use rankwire_sieve::{SievedFile, View};

use crate::error::Error;
use crate::journal::Journal;
use crate::overlay::Overlay;
use crate::undo::{Change, Undo};

/// A write of this size past the committed end goes straight to the file, to bound the memory.
const LARGE_WRITE: usize = 64 << 10;

/// Takes back the commit that a kill has interrupted, and removes the journal. Returns whether
/// there was such a commit.
///
/// A file without a journal is left alone. A repair that is itself killed can be repeated.
///
/// # Errors
///
/// If the file is missing or cannot be written, its writer is still running, or the journal is of
/// another file or a later release.
pub fn repair(path: impl AsRef<Path>) -> Result<bool, Error> {
    let path = path.as_ref();
    SievedFile::open(path)?;
    if Journal::find(path)?.is_none() {
        return Ok(false);
    }
    let mut file = JournaledFile::locked(path)?;
    let has_undone = file.recover()?;
    file.close().map(|()| has_undone)
}

/// A file whose writes stay in memory until they are committed.
///
/// Others may write directly to bytes that the committed file does not use, as ranks do with the
/// data of a new dataset.
#[derive(Debug)]
pub struct JournaledFile {
    file: SievedFile,
    /// A reader has none.
    journal: Option<Journal>,
    pending: Overlay,
    committed_len: u64,
    len: u64,
}

impl JournaledFile {
    /// Opens a file for reading. It reads as it would after a repair, but is not changed.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut this = Self::new(SievedFile::open(path)?, None)?;
        if let Some(journal) = Journal::find(path)?
            && let Some(undo) = read_undo(&journal, &mut this.file)?
        {
            undo.changes.iter().for_each(|change| this.pending.write(change.offset, &change.old));
            this.len = undo.len;
        }
        Ok(this)
    }

    /// Opens an existing file as its only writer, and repairs it.
    pub fn update(path: &Path) -> Result<Self, Error> {
        let mut this = Self::locked(path)?;
        this.recover()?;
        Ok(this)
    }

    /// Opens an existing file as its only writer, and empties it.
    pub fn replace(path: &Path) -> Result<Self, Error> {
        let mut this = Self::locked(path)?;
        // In this order, a kill leaves no half of a commit without its journal.
        match this.recover() {
            Err(Error::Unusable { .. }) => {
                this.journal.iter().try_for_each(|it| it.clear(false))?
            }
            outcome => drop(outcome?),
        }
        this.committed_len = 0;
        this.discard()?;
        Ok(this)
    }

    fn locked(path: &Path) -> Result<Self, Error> {
        let mut file = SievedFile::open_with(path, OpenOptions::new().read(true).write(true))?;
        let mut journal = Journal::lock(path)?;
        journal.claim(
            path,
            file.opened().is_some_and(|opened| opened.file_system == FileSystem::Local),
        )?;
        Self::new(file, Some(journal))
    }

    fn new(mut file: SievedFile, journal: Option<Journal>) -> Result<Self, Error> {
        let len = file.size()?;
        Ok(Self { file, journal, pending: Overlay::default(), committed_len: len, len })
    }

    /// Its length, with the pending changes.
    pub fn size(&self) -> u64 {
        self.len
    }

    /// Sets the length that the next commit gives it.
    pub fn resize(&mut self, len: u64) {
        self.pending.take(len..u64::MAX);
        self.len = len;
    }

    /// Reads it with the pending changes. Bytes past its end are zero.
    pub fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        read_at(&mut self.file, offset, buffer)?;
        self.pending.read(offset, buffer);
        Ok(())
    }

    /// Adds a pending change.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let end = offset + bytes.len() as u64;
        self.len = self.len.max(end);
        if offset >= self.committed_len && bytes.len() >= LARGE_WRITE {
            self.pending.take(offset..end);
            return write_at(&mut self.file, offset, bytes);
        }
        self.pending.write(offset, bytes);
        Ok(())
    }

    /// Hands `range` over to direct writes, which the next commit must not overwrite.
    pub fn release(&mut self, range: Range<u64>) -> Result<(), Error> {
        let runs = self.pending.take(range);
        runs.iter().try_for_each(|(offset, run)| write_at(&mut self.file, *offset, run))
    }

    /// Makes the pending changes part of the file. After an error, call [`discard`](Self::discard).
    ///
    /// A commit is atomic if the process is killed. If made `durably`, it also is if its host fails.
    pub fn commit(&mut self, durably: bool) -> Result<(), Error> {
        let Some(journal) = &mut self.journal else { return Ok(()) };
        if self.pending.is_empty() && self.len == self.committed_len {
            return if durably { Ok(self.file.sync()?) } else { Ok(()) };
        }
        let runs = self.pending.take(0..u64::MAX);
        let mut undo = Undo { len: self.committed_len, changes: Vec::new() };
        // Cutting the file undoes the runs past its old end. The first is saved in any case, so
        // that every journal can recognise its file.
        let count = runs.partition_point(|(offset, _)| *offset < undo.len).max(1);
        for (offset, new) in runs.iter().take(count) {
            let mut old = vec![0; new.len()];
            read_at(&mut self.file, *offset, &mut old)?;
            undo.changes.push(Change { offset: *offset, old, new: new.clone() });
        }
        journal.write(&undo, durably)?;
        runs.iter().try_for_each(|(offset, run)| write_at(&mut self.file, *offset, run))?;
        let size = self.file.size()?;
        if size < self.len {
            self.file.resize(self.len)?;
        }
        if durably {
            self.file.sync()?;
        }
        // From here on, only the journal may take the commit back, as clearing it can fail halfway.
        self.committed_len = self.len;
        journal.clear(durably).inspect_err(|_| drop(journal.write(&undo, false)))?;
        if size > self.len {
            // The journal could not bring these bytes back, so this comes last. If it fails, they
            // stay unused.
            let _ = self.file.resize(self.len);
        }
        Ok(())
    }

    /// Forgets the pending changes, and cuts off what was written past the committed end.
    pub fn discard(&mut self) -> Result<(), Error> {
        self.pending = Overlay::default();
        self.recover()?;
        self.len = self.committed_len;
        if self.file.size()? > self.len {
            self.file.resize(self.len)?;
        }
        Ok(())
    }

    /// Closes the file without a commit, and reports a write that its server has refused late.
    pub fn close(self) -> Result<(), Error> {
        Ok(self.file.settle_and_close()?)
    }

    /// Takes back an interrupted commit, and says whether there was one.
    fn recover(&mut self) -> Result<bool, Error> {
        let Some(journal) = &self.journal else { return Ok(false) };
        let undo = read_undo(journal, &mut self.file)?;
        if let Some(Undo { len, changes }) = &undo {
            changes.iter().try_for_each(|it| write_at(&mut self.file, it.offset, &it.old))?;
            self.file.resize(*len)?;
            self.file.sync()?;
            (self.committed_len, self.len) = (*len, *len);
        }
        if !journal.is_empty()? {
            journal.clear(true)?;
        }
        Ok(undo.is_some())
    }
}

/// Reads a journal, and checks that `file` is in a state that its commit can have left.
fn read_undo(journal: &Journal, file: &mut SievedFile) -> Result<Option<Undo>, Error> {
    let Some(undo) = journal.read()? else { return Ok(None) };
    let mut fits = file.size()? >= undo.len;
    for Change { offset, old, new } in &undo.changes {
        let mut found = vec![0; old.len()];
        read_at(file, *offset, &mut found)?;
        fits &=
            found.iter().zip(old.iter().zip(new)).all(|(it, (old, new))| it == old || it == new);
    }
    if fits {
        return Ok(Some(undo));
    }
    let problem =
        "its file has been changed or replaced since. If that was meant, delete the journal";
    Err(journal.unusable(problem.into()))
}

fn read_at(file: &mut SievedFile, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
    let len = file.access().read(offset, buffer)?;
    buffer[len..].fill(0);
    Ok(())
}

/// The sieve takes the locks that keep an NFS client from writing over its neighbours' bytes.
fn write_at(file: &mut SievedFile, offset: u64, bytes: &[u8]) -> Result<(), Error> {
    Ok(file.write_view(&View::contiguous(offset), 0, bytes).map(drop)?)
}
