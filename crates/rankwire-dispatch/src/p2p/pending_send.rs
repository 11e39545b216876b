//! Non-blocking sends.

use std::any::type_name;
use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rankwire_codec::Encode;
use rankwire_engine::{Completion, Operation, Suspended, Task, Waited};

use super::list::{Listed, Pending};
use crate::transfer::sending::Sending;
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Starts to send `value` to the rank `dest`. An `Arc` lets several sends share one value, and
    /// is received as its contents.
    ///
    /// It does not wait, unless the [backlog is bounded](crate::Options::with_backlog).
    ///
    /// The send owns the value until [`wait`](PendingSend::wait) hands it back. It cannot borrow,
    /// since a handle may be forgotten:
    ///
    /// ```compile_fail,E0597
    /// fn borrowed(post: &rankwire_dispatch::Dispatcher) {
    ///     let data = vec![1.0_f64; 100_000];
    ///     std::mem::forget(post.isend(1, 0, &data));
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the value cannot be encoded.
    pub fn isend<T: Encode + Send + 'static>(
        &self,
        dest: usize,
        tag: u32,
        value: T,
    ) -> Result<PendingSend<T>, Error> {
        let operation = Operation::begin(&self.endpoint.group, "isend")?.with(dest, tag)?;
        if !self.endpoint.sends.has_room(dest) && dest != self.rank() {
            operation.wait(|_| self.endpoint.sends.has_room(dest).then_some(()));
        }
        // The value may hold its arrays inline, so it must reach the heap before it lends them.
        let value = Rc::new(value);
        let encoded = self
            .endpoint
            .link
            .encode(&*value)
            .map_err(|cause| Error::unencodable(&operation, cause))?;
        operation.trace(&type_name::<T>(), encoded.payload_len());
        // SAFETY: the send shares the value until it is finished, and until then nobody can take
        // the value out, or borrow it mutably.
        let send = unsafe { self.endpoint.sends.start(dest, tag, encoded, Some(value.clone())) };
        // A rank that only ever sends must still let go of what has been sent.
        operation.step();
        Ok(PendingSend { send: Held(send), value, operation: operation.suspend() })
    }
}

/// A send that may not be finished. If it is dropped, the message is sent all the same.
///
/// It can be awaited, as a [`SendFuture`].
#[must_use = "the value comes back from `wait`"]
pub struct PendingSend<T> {
    send: Held,
    value: Rc<T>,
    operation: Suspended,
}

/// A send that has a handle.
struct Held(Rc<Sending>);

impl Deref for Held {
    type Target = Sending;

    fn deref(&self) -> &Sending {
        &self.0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl<T> PendingSend<T> {
    /// Advances pending work once, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        self.operation
            .is_over(self.send.completion.is_done(), |_| self.send.advance().then_some(()))
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) would return at once.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.operation.is_over_within(timeout, |_| self.send.advance().then_some(()))
    }

    /// Waits until the send is finished, and hands the value back.
    ///
    /// # Errors
    ///
    /// If MPI has ended.
    pub fn wait(self) -> Result<T, Error> {
        self.operation.resume()?.wait(|_| self.send.advance().then_some(()));
        let Some(value) = Rc::into_inner(self.value) else {
            unreachable!("a finished send has let go of its value")
        };
        Ok(value)
    }
}

impl<T> IntoFuture for PendingSend<T> {
    type Output = Result<T, Error>;
    type IntoFuture = SendFuture<T>;

    fn into_future(self) -> SendFuture<T> {
        SendFuture(Some(self))
    }
}

/// An awaited [`PendingSend`]. It runs on the thread that started MPI, under any executor, which it
/// keeps busy. If it is dropped, the message is sent all the same.
#[derive(Debug)]
#[must_use = "what was sent comes back when this is awaited"]
pub struct SendFuture<T>(Option<PendingSend<T>>);

impl<T> Future for SendFuture<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(PendingSend { send, operation, .. }) = &self.0 {
            ready!(operation.poll_future(context, |_| send.advance().then_some(())));
        }
        self.0.take().map_or(Poll::Pending, |pending| Poll::Ready(pending.wait()))
    }
}

impl<T> Listed for PendingSend<T> {
    fn completion(&self) -> &Completion {
        &self.send.completion
    }

    fn operation(&self) -> &Suspended {
        &self.operation
    }

    fn is_deserted(&self, _: Waited) -> bool {
        false
    }
}

impl<T: 'static> Pending for PendingSend<T> {
    type Output = T;

    fn wait(self) -> Result<T, Error> {
        self.wait()
    }
}

impl<T> fmt::Debug for PendingSend<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dest, tag) = self.operation.peer();
        f.debug_struct("PendingSend").field("dest", &dest).field("tag", &tag).finish()
    }
}
