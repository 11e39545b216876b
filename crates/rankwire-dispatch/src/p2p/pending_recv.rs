//! Non-blocking receives.

use std::fmt;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rankwire_codec::{self as codec, Decode};
use rankwire_engine::{
    self as engine, Completion, Envelope, Mailbox, Operation, Posted, Source, Suspended, Tag, Task,
    Waited, uninterrupted,
};

use super::list::{Listed, Pending};
use super::receive::conclude;
use crate::transfer::receiving::Receiving;
use crate::transfer::target::{Target, ValueTarget};
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Starts to receive a value of any size.
    ///
    /// Receives get their messages in the order in which they were started, whatever the order of
    /// the waits. They advance during every call that waits, on any group.
    pub fn irecv<T: Decode + Send + 'static>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<PendingRecv<T>, Error> {
        self.post("irecv", None, source.into(), tag.into())
    }

    /// [`irecv`](Self::irecv) into a value whose allocations are reused. The receive owns it until
    /// [`wait`](PendingRecv::wait) hands it back:
    ///
    /// ```compile_fail,E0382
    /// fn early(post: &rankwire_dispatch::Dispatcher, vector: Vec<f64>) -> f64 {
    ///     let pending = post.irecv_into(vector, 0, 0);
    ///     vector[0]
    /// }
    /// ```
    pub fn irecv_into<T: Decode + Send + 'static>(
        &self,
        value: T,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<PendingRecv<T>, Error> {
        self.post("irecv", Some(value), source.into(), tag.into())
    }

    /// [`recv`](Self::recv) for at most `timeout`. If it gives `None`, nothing is lost: a message
    /// that has begun to arrive goes on doing so, and is the next receive's.
    pub fn recv_timeout<T: Decode + Send + 'static>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
        timeout: Duration,
    ) -> Result<Option<(T, Envelope)>, Error> {
        let pending = self.post("recv_timeout", None, source.into(), tag.into())?;
        if pending.wait_timeout(timeout) {
            return pending.wait().map(Some);
        }
        pending.receive.put_back();
        Ok(None)
    }

    fn post<T: Decode + 'static>(
        &self,
        name: &'static str,
        old: Option<T>,
        source: Source,
        tag: Tag,
    ) -> Result<PendingRecv<T>, Error> {
        let operation = Operation::begin(&self.endpoint.group, name)?.with(source, tag)?;
        let (mailbox, target) = (Rc::clone(operation.mailbox()), Rc::new(ValueTarget::owning(old)));
        // SAFETY: the handle opens the target only when the receive is finished, and is gone once it
        // has put the message back.
        let receive = unsafe { self.endpoint.receives.revocable(target.clone()) };
        let posted = mailbox.post(source, tag, receive.clone());
        let (operation, finish) = (operation.suspend(), ValueTarget::finish);
        Ok(PendingRecv { receive, target, finish, mailbox, posted, operation })
    }
}

/// A receive that may not be finished.
///
/// If it is dropped before a message has matched, it is withdrawn, and the message goes to the
/// next receive. After that, the message is lost with it: [`cancel`](Self::cancel) keeps it.
///
/// It can be awaited, as a [`RecvFuture`].
#[must_use = "dropping a receive withdraws it"]
pub struct PendingRecv<T: 'static> {
    receive: Rc<Receiving>,
    target: Rc<ValueTarget<'static, T>>,
    /// [`Target::finish`], which needs a bound that this type does not have.
    finish: fn(&ValueTarget<'static, T>) -> Result<(), codec::Error>,
    mailbox: Rc<Mailbox>,
    posted: Option<Posted>,
    operation: Suspended,
}

impl<T> PendingRecv<T> {
    /// Advances pending work once, and says whether [`wait`](Self::wait) has a result: the whole
    /// message has arrived, or every rank that could send it has finished or dropped the dispatcher.
    pub fn test(&self) -> bool {
        self.operation.is_over(self.receive.completion.is_done(), |waited| self.check(waited))
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) has a result. The receive
    /// stays pending if not.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.operation.is_over_within(timeout, |waited| self.check(waited))
    }

    /// Gives something once there is nothing left to wait for.
    fn check(&self, waited: Waited) -> Option<()> {
        self.receive.advance();
        (self.receive.completion.is_done() || self.is_deserted(waited)).then_some(())
    }

    /// Waits for the value.
    ///
    /// # Errors
    ///
    /// As for [`Dispatcher::recv`].
    pub fn wait(self) -> Result<(T, Envelope), Error> {
        let operation = self.operation.resume()?;
        operation.wait(|waited| self.check(waited));
        let deserted = || operation.error(engine::ErrorKind::Deserted(operation.peer().0));
        let (envelope, result) = self.receive.poll().ok_or_else(deserted)?;
        let result = result.and_then(|()| uninterrupted(|| (self.finish)(&self.target)));
        conclude::<T, _>(&operation, envelope, result)?;
        Ok((self.target.take(), envelope))
    }

    /// Withdraws the receive. If a message has matched already, waits for it and returns it.
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    pub fn cancel(self) -> Result<Option<(T, Envelope)>, Error> {
        self.receive.is_matched().then(|| self.wait()).transpose()
    }
}

impl<T> IntoFuture for PendingRecv<T> {
    type Output = Result<(T, Envelope), Error>;
    type IntoFuture = RecvFuture<T>;

    fn into_future(self) -> RecvFuture<T> {
        RecvFuture(Some(self))
    }
}

/// An awaited [`PendingRecv`]. It runs on the thread that started MPI, under any executor, which it
/// keeps busy.
///
/// Dropping it loses nothing: a message that it has matched goes to the next receive.
#[derive(Debug)]
#[must_use = "dropping a receive withdraws it"]
pub struct RecvFuture<T: 'static>(Option<PendingRecv<T>>);

impl<T> Future for RecvFuture<T> {
    type Output = Result<(T, Envelope), Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(pending) = &self.0 {
            ready!(pending.operation.poll_future(context, |waited| pending.check(waited)));
        }
        self.0.take().map_or(Poll::Pending, |pending| Poll::Ready(pending.wait()))
    }
}

impl<T> Drop for RecvFuture<T> {
    fn drop(&mut self) {
        if let Some(pending) = &self.0 {
            pending.receive.put_back();
        }
    }
}

impl<T> Listed for PendingRecv<T> {
    fn completion(&self) -> &Completion {
        &self.receive.completion
    }

    fn operation(&self) -> &Suspended {
        &self.operation
    }

    fn is_deserted(&self, waited: Waited) -> bool {
        !self.receive.is_matched() && self.operation.is_deserted(waited)
    }
}

impl<T> Pending for PendingRecv<T> {
    type Output = (T, Envelope);

    fn wait(self) -> Result<(T, Envelope), Error> {
        self.wait()
    }
}

impl<T> Drop for PendingRecv<T> {
    fn drop(&mut self) {
        if let Some(posted) = self.posted {
            self.mailbox.withdraw(posted);
        }
    }
}

impl<T> fmt::Debug for PendingRecv<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (source, tag) = self.operation.peer();
        f.debug_struct("PendingRecv").field("source", &source).field("tag", &tag).finish()
    }
}
