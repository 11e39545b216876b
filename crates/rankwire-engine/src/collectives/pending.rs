//! Collectives that go on in the background of later calls.

use std::cell::Cell;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::collective::{Collective, Seat};
use crate::agree::terms_of;
use crate::channel::queue::Turn;
use crate::channel::state::Channel;
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::Scratch;
use crate::lifecycle::failure;
use crate::operation::{Operation, Suspended};
use crate::process;
use crate::protocol::mismatch::Rejection;
use crate::protocol::proposal::Proposal;

/// A collective that may not be finished. [`wait`](Self::wait) for it, or `.await` it on the thread
/// that started MPI, under any executor.
///
/// It advances within every call that waits or polls. Several can be in flight on one group, beside
/// blocking ones: all members must begin them in the same order, and may wait in any. If it is
/// dropped, it still takes part, and an error becomes a warning.
#[must_use = "the result comes from `wait` or `.await`"]
pub struct PendingCollective<R> {
    outcome: Rc<Outcome<R>>,
    operation: Suspended,
}

struct Outcome<R> {
    result: Cell<Option<Result<R, Box<Rejection>>>>,
    is_done: Cell<bool>,
    name: &'static str,
}

/// A pending collective's place in the queue of its channel.
pub(super) struct Queued {
    channel: Rc<Channel>,
    turn: Turn,
    name: &'static str,
    seat: Seat,
}

impl Operation<'_> {
    /// Starts `work`, which owns the buffers and runs one collective on them. It is checked on any
    /// handle.
    pub(super) fn start<R: 'static>(
        mut self,
        work: impl AsyncFnOnce(&Queued) -> Result<R, Box<Rejection>> + 'static,
    ) -> PendingCollective<R> {
        self.is_collective = true;
        let (channel, name, seat) = (self.channel.shared(), self.name, Seat::of(&self));
        let queued = Queued { turn: channel.queue.join(), channel, name, seat };
        let outcome = Rc::new(Outcome { result: Cell::new(None), is_done: Cell::new(false), name });
        let pending = PendingCollective { outcome: Rc::clone(&outcome), operation: self.suspend() };
        self.channel.pending.push(name, async move {
            outcome.result.set(Some(work(&queued).await));
            outcome.is_done.set(true);
            queued.channel.queue.leave(queued.turn);
            process::note_activity();
        });
        pending
    }
}

impl Queued {
    pub(super) async fn run(&self, mut collective: impl Collective) -> Result<(), Box<Rejection>> {
        let (Self { channel, turn, name, seat }, call) = (self, collective.call());
        let offer = collective.offer(*seat);
        let terms = terms_of(offer.as_ref().map(|&offer| offer as u64).map_err(String::as_str));
        let proposal =
            Proposal { operation: name, call, terms, payload: collective.payload(*seat) };
        // SAFETY: the scheduler polls this future to its end, and it keeps the channel.
        let poll = || unsafe { channel.queue.poll(*turn, &proposal, false) };
        let totals = poll_fn(|_| poll().map_or(Poll::Pending, Poll::Ready)).await?;

        let on_all =
            |kind: ErrorKind| Box::new(Rejection { kind, same_operation: true, code: None });
        if let Some(rank) = call.root.filter(|&root| root >= seat.size) {
            return Err(on_all(ErrorKind::InvalidRank { rank, size: seat.size }));
        }
        collective.check().map_err(on_all)?;
        if let Some(fused) = channel.queue.result().fused() {
            collective.take(*seat, fused);
            return Ok(());
        }
        let (calls, scratch) = (channel.pair.main.pending(), &mut Scratch::default());
        // SAFETY: all members have agreed, and the scheduler polls this future to its end.
        unsafe { collective.transfer(calls, totals.largest as usize, scratch) }
            .await
            .map_err(on_all)
    }
}

impl<R> PendingCollective<R> {
    /// Advances pending work once, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        self.operation
            .is_over(self.outcome.is_done.get(), |_| self.outcome.is_done.get().then_some(()))
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) would return at once.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.operation.is_over_within(timeout, |_| self.outcome.is_done.get().then_some(()))
    }

    /// Waits until this member has its result.
    ///
    /// # Errors
    ///
    /// Those of the blocking call, on every member alike. The data that it owned is dropped then.
    pub fn wait(self) -> Result<R, Error> {
        let operation = self.operation.resume()?;
        operation.wait(|_| self.outcome.is_done.get().then_some(()));
        self.take(&operation)
    }

    fn take(&self, operation: &Operation<'_>) -> Result<R, Error> {
        let taken = || ErrorKind::InvalidArgument("its result has been taken".to_owned());
        let result = self.outcome.result.take().ok_or_else(|| operation.error(taken()))?;
        result.map_err(|rejection| operation.rejected(*rejection))
    }
}

impl<R> Future for PendingCollective<R> {
    type Output = Result<R, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let operation = self.operation.resume()?;
        let is_done = operation.poll_future(context, |_| self.outcome.is_done.get().then_some(()));
        is_done.map(|()| self.take(&operation))
    }
}

impl<R> Drop for Outcome<R> {
    fn drop(&mut self) {
        if let Some(Err(rejection)) = self.result.take() {
            failure::warn(&format_args!("a dropped {} has failed: {}", self.name, rejection.kind));
        }
    }
}

impl<R> fmt::Debug for PendingCollective<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingCollective").field(&self.operation).finish()
    }
}
