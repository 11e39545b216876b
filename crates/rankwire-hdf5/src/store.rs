//! One rank's handle to the metadata of a file.

use std::ops::Range;
use std::path::{Path, PathBuf};

use rankwire_engine::{fail, warn};
use rankwire_journal::JournaledFile;

use crate::error::{ErrorKind, Result, require};
use crate::ffi::{File, Object};
use crate::metadata::addresses::Part;

/// What a file is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Update,
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Committed,
    Changed,
    /// The metadata claims data that the ranks are writing, or have failed to write.
    Incomplete,
}

/// A dataset that stays open after one of its records was written, as the next tends to follow.
#[derive(Debug)]
pub(crate) struct Appending {
    /// Its path, and the fingerprint of the element for which it has been checked.
    pub(crate) key: (String, u64),
    /// That of a record, in elements.
    pub(crate) shape: Vec<usize>,
    pub(crate) part: Part,
}

#[derive(Debug)]
pub(crate) struct Store {
    /// Any other use of the file closes it.
    pub(crate) appending: Option<Appending>,
    /// None after the close.
    file: Option<File>,
    path: PathBuf,
    mode: Mode,
    state: State,
    /// Whether it was empty when it was opened.
    pub(crate) is_new: bool,
    pub(crate) commits_on_drop: bool,
}

impl Store {
    pub(crate) fn open(path: &Path, mode: Mode) -> Result<Self> {
        let journaled = match mode {
            Mode::Read => JournaledFile::open(path),
            Mode::Update => JournaledFile::update(path),
            Mode::Replace => JournaledFile::replace(path),
        };
        let mut file = File::new(path, journaled?, mode != Mode::Read)?;
        let is_new = file.is_blank();
        file.root().map_err(|error| error.at(path.display()))?;
        let state = if is_new { State::Changed } else { State::Committed };
        Ok(Self {
            appending: None,
            file: Some(file),
            path: path.into(),
            mode,
            state,
            is_new,
            commits_on_drop: false,
        })
    }

    fn file(&mut self) -> Result<&mut File> {
        self.appending = None;
        require!(
            self.state != State::Incomplete,
            Io,
            "an earlier write has failed, so the file stays as it was at its last commit"
        );
        self.file.as_mut().ok_or_else(|| ErrorKind::Io.because("it is closed"))
    }

    /// Gives `work` the root group.
    pub(crate) fn read<T>(&mut self, work: impl FnOnce(&Object) -> Result<T>) -> Result<T> {
        let file = self.file()?;
        file.root().and_then(work).map_err(|error| file.fault().unwrap_or(error))
    }

    /// Gives `work` the root group, to change. It must check its input before it changes anything.
    pub(crate) fn change<T>(&mut self, work: impl FnOnce(&Object) -> Result<T>) -> Result<T> {
        require!(self.mode != Mode::Read, InvalidArgument, "it is open for reading only");
        self.file()?;
        self.state = State::Changed;
        self.read(work)
    }

    /// Hands the ranges that `reserve` returns over to the ranks. Nothing can be committed until
    /// [`end_write`](Self::end_write) says that they have written them.
    pub(crate) fn begin_write<T>(
        &mut self,
        reserve: impl FnOnce(&Object) -> Result<(T, Vec<Range<u64>>)>,
    ) -> Result<T> {
        let outcome = self.change(reserve).and_then(|(reserved, ranges)| {
            let file = self.file()?;
            ranges.into_iter().try_for_each(|range| file.release(range)).map(|()| reserved)
        });
        self.mark_incomplete();
        outcome
    }

    pub(crate) fn mark_incomplete(&mut self) {
        self.state = State::Incomplete;
    }

    pub(crate) fn end_write(&mut self) {
        self.state = State::Changed;
    }

    /// Commits if that is needed for other handles to see the same file.
    pub(crate) fn publish(&mut self) -> Result<()> {
        if self.state == State::Committed { Ok(()) } else { self.commit(false) }
    }

    pub(crate) fn commit(&mut self, durably: bool) -> Result<()> {
        let file = self.file()?;
        let outcome = file.commit(durably);
        if outcome.is_err() {
            // If this fails too, the journal stays for a repair.
            let _ = file.discard();
        }
        self.state = if outcome.is_ok() { State::Committed } else { State::Incomplete };
        outcome
    }

    /// Goes back to the last commit, if anything has changed since.
    pub(crate) fn roll_back(&mut self) -> Result<()> {
        self.appending = None;
        if let Some(file) = self.file.as_mut().filter(|_| self.state != State::Committed) {
            self.state = State::Incomplete;
            file.discard()?;
            self.state = State::Committed;
        }
        Ok(())
    }

    /// Commits, and closes the file. After a failed write, it is left as of the last commit.
    pub(crate) fn close(&mut self, durably: bool) -> Result<()> {
        let committed = if self.mode == Mode::Read { Ok(()) } else { self.commit(durably) };
        committed.and(self.roll_back()).and(self.file.take().map_or(Ok(()), File::close))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if !self.commits_on_drop || self.state != State::Changed {
            // What is cut off here lies past the end of the committed file, and harms nobody.
            let _ = self.roll_back();
        } else if let Err(error) = self.close(false) {
            let report = format!("{} has lost its changes: {error}", self.path.display());
            // Ending the job would hide a panic, which is the first cause.
            if std::thread::panicking() { warn(&report) } else { fail(&report) }
        }
    }
}
