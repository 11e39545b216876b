//! The stages of a background save. Each runs on a thread that calls no MPI.
//!
//! ```text
//! every rank   writes and syncs its parts
//!              ---------- agreement ----------
//! the root     commits if all have succeeded, and else deletes the generation
//!              ---------- agreement ----------
//! every rank   has the outcome
//! ```

use std::path::PathBuf;
use std::rc::Rc;
use std::task::Poll;
use std::thread::{self, JoinHandle};

use rankwire_engine::Stages;
use rankwire_store::manifest::Manifest;
use rankwire_store::{Error, ErrorKind};

use crate::draft::Draft;
use crate::error::Shared;
use crate::pending::Outcome;
use crate::sink::write_staged;
use crate::staged::StagedFile;

/// One member's side of a save whose files exist, and whose data is in memory.
pub(crate) struct BackgroundSave {
    /// The thread of the current stage, or why there is none.
    worker: Option<Result<JoinHandle<Result<(), Error>>, Error>>,
    /// Only the root has these, until the second stage.
    commit: Option<(Draft, Manifest)>,
    /// How the first stage has ended on all members.
    written: Option<Result<(), Error>>,
    outcome: Rc<Outcome>,
}

impl BackgroundSave {
    /// Begins to write `files` into the generation at `home`.
    pub(crate) fn start(
        home: PathBuf,
        files: Vec<StagedFile>,
        commit: Option<(Draft, Manifest)>,
        outcome: Rc<Outcome>,
    ) -> Self {
        let write = move || files.into_iter().try_for_each(|file| write_staged(&home, file));
        Self { worker: Some(spawn(write)), commit, written: None, outcome }
    }
}

fn spawn(
    work: impl FnOnce() -> Result<(), Error> + Send + 'static,
) -> Result<JoinHandle<Result<(), Error>>, Error> {
    thread::Builder::new().name("rankwire-save".into()).spawn(work).map_err(|cause| {
        Error::new(ErrorKind::Io, format_args!("cannot start the thread that saves: {cause}"))
    })
}

impl Stages for BackgroundSave {
    type Error = Shared;

    fn poll(&mut self) -> Poll<Result<(), Shared>> {
        let panicked = |_| Err(Error::new(ErrorKind::Io, "the thread that saves has panicked"));
        Poll::Ready(match self.worker.take() {
            Some(Ok(thread)) if !thread.is_finished() => {
                self.worker = Some(Ok(thread));
                return Poll::Pending;
            }
            Some(worker) => {
                worker.and_then(|thread| thread.join().unwrap_or_else(panicked)).map_err(Shared)
            }
            None => Ok(()),
        })
    }

    fn conclude(&mut self, outcome: Result<(), Shared>) -> bool {
        let outcome = outcome.map_err(|shared| shared.0);
        if let Some(written) = self.written.take() {
            self.outcome.set(written.and(outcome));
            return false;
        }
        let commits = outcome.is_ok();
        self.worker = self.commit.take().map(|(draft, manifest)| {
            spawn(move || if commits { draft.commit(&manifest) } else { Ok(()) })
        });
        self.written = Some(outcome);
        true
    }
}
