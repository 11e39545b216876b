//! A program's handle on a background save, and the saves that this process has under way.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use rankwire_engine::{Operation, Suspended, UnseenFailure};
use rankwire_store::Error;

use crate::error::of_group;

thread_local!(static UNDER_WAY: RefCell<Vec<Weak<Outcome>>> = const { RefCell::new(Vec::new()) });

/// A checkpoint on its way to the disk. [`wait`](Self::wait) for it, or `.await` it on the thread
/// that started MPI, at the same point of the program on all members.
///
/// The data is written whatever the program does. The commit needs all members to confirm that, which
/// each does within any call of rankwire that waits or polls, and under
/// [`Group::serve`](crate::group::Group::serve).
///
/// The save goes on if this is dropped, and a job that ends in order waits for it. An error that
/// nobody has waited for by the drop or by that end fails the job.
#[derive(Debug)]
#[must_use = "if it is dropped, a failure of the save ends the job"]
pub struct PendingSave {
    outcome: Rc<Outcome>,
    operation: Suspended,
}

/// How a save has ended, on all members alike.
#[derive(Debug)]
pub(crate) struct Outcome {
    folder: PathBuf,
    result: OnceCell<Result<(), (Error, UnseenFailure)>>,
}

impl Outcome {
    /// That of a save into `folder`, which is under way until it is [set](Self::set).
    pub(crate) fn register(folder: &Path) -> Rc<Self> {
        let outcome = Rc::new(Self { folder: folder.into(), result: OnceCell::new() });
        UNDER_WAY.with_borrow_mut(|saves| {
            saves.retain(|save| save.upgrade().is_some_and(|save| save.done().is_none()));
            saves.push(Rc::downgrade(&outcome));
        });
        outcome
    }

    pub(crate) fn set(&self, result: Result<(), Error>) {
        let unseen = |error: Error| {
            let report = format!("a background save that nobody waited for has failed: {error}");
            (error, UnseenFailure::new(report))
        };
        self.result.get_or_init(|| result.map_err(unseen));
    }

    fn done(&self) -> Option<()> {
        self.result.get().map(drop)
    }

    fn see(&self) -> Option<Result<(), Error>> {
        Some(self.result.get()?.as_ref().copied().map_err(|(error, unseen)| {
            unseen.dismiss();
            error.clone()
        }))
    }
}

/// Waits until this process has no save under way into `folder`, or into a step of it.
pub(crate) fn wait_for_saves(operation: &Operation<'_>, folder: &Path) {
    let saves =
        UNDER_WAY.try_with(|saves| Vec::from_iter(saves.borrow().iter().flat_map(Weak::upgrade)));
    for save in saves.unwrap_or_default() {
        if save.folder == folder || save.folder.parent() == Some(folder) {
            operation.wait(|_| save.done());
        }
    }
}

impl PendingSave {
    pub(crate) fn new(outcome: Rc<Outcome>, operation: &Operation<'_>) -> Self {
        Self { outcome, operation: operation.suspend() }
    }

    /// Advances pending work once, and says whether [`wait`](Self::wait) would return at once.
    ///
    /// Members learn that at different times, so they must not branch on it into a collective.
    pub fn test(&self) -> bool {
        self.wait_timeout(Duration::ZERO)
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) would return at once.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.operation.is_over_within(timeout, |_| self.outcome.done())
    }

    /// Waits until the save is the folder's checkpoint, durably.
    ///
    /// # Errors
    ///
    /// Those of [`CheckpointWriter::commit`](crate::CheckpointWriter::commit), on every member alike.
    pub fn wait(self) -> Result<(), Error> {
        self.outcome.see().unwrap_or_else(|| {
            self.operation.resume().map_err(of_group)?.wait(|_| self.outcome.see())
        })
    }
}

impl Future for PendingSave {
    type Output = Result<(), Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.outcome.see() {
            Some(result) => Poll::Ready(result),
            None => {
                let operation = self.operation.resume().map_err(of_group)?;
                operation.poll_future(context, |_| self.outcome.see())
            }
        }
    }
}
