//! What other threads ask of MPI's thread.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rankwire_codec::hooks::{Head, Parts};
use rankwire_codec::{self as codec, Limits};
use rankwire_engine::{Envelope, Reply, SendMode, Source, Tag};

use crate::error::Error;
use crate::transfer::link::Encoded;
use crate::transfer::target::Target;

/// The reply to one request: the envelope of its message, if it takes one. The server knows a request
/// by the address of this.
pub(super) type Answer = Arc<Reply<Result<Option<Envelope>, Error>>>;

pub(super) fn key(answer: &Answer) -> usize {
    Arc::as_ptr(answer).addr()
}

pub(super) enum Job {
    /// A blocking call lends its memory, which the server lets go of before it answers. Any other
    /// is followed by a `Forget`.
    Start { request: Request, answer: Answer, is_blocking: bool },
    /// A send that borrows nothing, and that nobody waits for.
    Post(Outgoing),
    /// The handle of a request is gone.
    Forget(Answer),
}

pub(super) enum Request {
    Send(Outgoing),
    Receive {
        origin: Origin,
        target: SharedTarget<'static>,
        type_name: &'static str,
    },
    Probe(Source, Tag),
    /// Answered when a send to this rank is within the bound on the backlog.
    Room(usize),
    /// Answered when the messages that have arrived have gone to their receives.
    Flush,
}

pub(super) struct Outgoing {
    pub(super) dest: usize,
    pub(super) tag: u32,
    pub(super) mode: SendMode,
    /// What it borrows is kept by `owner`, or by a blocking call.
    pub(super) value: Encoded<'static>,
    pub(super) owner: Option<Arc<dyn Any + Send + Sync>>,
    pub(super) type_name: &'static str,
}

/// Which message a receive takes.
pub(super) enum Origin {
    Mailbox(Source, Tag),
    /// The one that this probe holds.
    Probe(Answer),
}

/// A target that a thread shares with the server. The two never use it at the same time.
pub(super) struct SharedTarget<'a>(pub(super) Arc<Mutex<dyn Target + Send + 'a>>);

/// A panic under one of these locks ends the job, or the only use of the value.
pub(super) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Target for SharedTarget<'_> {
    fn accept(&self, head: &Head<'_>, limits: Limits) -> Result<(), codec::Error> {
        lock(&self.0).accept(head, limits)
    }

    fn decode_whole(&self, head: &Head<'_>, limits: Limits) -> Result<(), codec::Error> {
        lock(&self.0).decode_whole(head, limits)
    }

    unsafe fn decode(
        &self,
        head: &Head<'_>,
        front: &[u8],
        limits: Limits,
    ) -> Result<Parts<'static>, codec::Error> {
        // SAFETY: by the caller's promise.
        unsafe { lock(&self.0).decode(head, front, limits) }
    }

    fn finish(&self) -> Result<(), codec::Error> {
        lock(&self.0).finish()
    }
}
