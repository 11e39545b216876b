//! Sends, receives and probes that a thread has started.

use std::any::type_name;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rankwire_codec::Decode;
use rankwire_engine::Envelope;

use super::call::{Call, Connection, Verb};
use super::job::{Origin, Request, SharedTarget, lock};
use crate::error::{Error, ErrorKind};
use crate::transfer::target::{Target, ValueTarget};

/// Makes the result of a call that has succeeded.
type Conclude<R> = Box<dyn FnOnce(Call, Option<Envelope>) -> Result<R, Error> + Send + Sync>;

/// A send, a receive or a probe of a [`SharedDispatcher`](crate::SharedDispatcher) that may not be
/// finished. Any thread can wait for it, and any executor can await it.
///
/// Dropping it loses nothing. A send goes on, and a message that a receive or a probe has matched
/// goes to the next one.
#[must_use = "dropping a receive or a probe withdraws it"]
pub struct SharedPending<R>(Option<(Call, Conclude<R>)>);

impl<R> SharedPending<R> {
    pub(super) fn new(
        call: Call,
        conclude: impl FnOnce(Call, Option<Envelope>) -> Result<R, Error> + Send + Sync + 'static,
    ) -> Self {
        Self(Some((call, Box::new(conclude))))
    }

    /// Whether [`wait`](Self::wait) has a result.
    pub fn test(&self) -> bool {
        self.0.as_ref().is_none_or(|(call, _)| call.answer.test())
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) has a result. The operation
    /// stays pending if not.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.0.as_ref().is_none_or(|(call, _)| call.wait(timeout))
    }

    /// Blocks this thread until the operation is finished.
    ///
    /// # Errors
    ///
    /// Those of the blocking form of the call. Also if it has been awaited to its end already.
    pub fn wait(mut self) -> Result<R, Error> {
        while self.0.is_some() {
            self.wait_timeout(Duration::MAX);
            if let Some(result) = self.take(None) {
                return result;
            }
        }
        let reason = "the result has been taken by awaiting it".into();
        Err(Error::new(
            "wait",
            ErrorKind::Group(rankwire_engine::ErrorKind::InvalidArgument(reason)),
        ))
    }

    /// The result, if it comes within `timeout`.
    pub(super) fn within(self, timeout: Duration) -> Result<Option<R>, Error> {
        self.wait_timeout(timeout).then(|| self.wait()).transpose()
    }

    fn take(&mut self, waker: Option<&Waker>) -> Option<Result<R, Error>> {
        let outcome = self.0.as_ref()?.0.take(waker)?;
        let (call, conclude) = self.0.take()?;
        Some(outcome.and_then(|envelope| conclude(call, envelope)))
    }
}

impl<R> Future for SharedPending<R> {
    type Output = Result<R, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.take(Some(context.waker())).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<R> fmt::Debug for SharedPending<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedPending").field(&self.0.as_ref().map(|(call, _)| call)).finish()
    }
}

impl Connection {
    /// Starts a receive into a new value, or into `old`.
    pub(super) fn start_receive<T: Decode + Send + 'static>(
        self: &Arc<Self>,
        origin: Origin,
        old: Option<T>,
    ) -> Result<SharedPending<(T, Envelope)>, Error> {
        let own = Arc::new(Mutex::new(ValueTarget::owning(old)));
        let (target, type_name) = (SharedTarget(own.clone()), type_name::<T>());
        let call = Call::start(self, Verb::Recv, Request::Receive { origin, target, type_name })?;
        Ok(SharedPending::new(call, move |call, envelope| {
            let (connection, target) = (&call.connection, lock(&own));
            let envelope = connection.envelope(Verb::Recv, envelope)?;
            target
                .finish()
                .map_err(|cause| Error::refused(connection.place(Verb::Recv), envelope, cause))?;
            Ok((target.take(), envelope))
        }))
    }

    /// Receives into a new value, and blocks until then.
    pub(super) fn receive<T: Decode + Send>(&self, origin: Origin) -> Result<(T, Envelope), Error> {
        let target = Arc::new(Mutex::new(ValueTarget::owning(None)));
        let envelope = self.fill::<T>(origin, SharedTarget(target.clone()))?;
        Ok((lock(&target).take(), envelope))
    }

    /// Receives into `value`, and blocks until then.
    pub(super) fn receive_into<T: Decode + Send>(
        &self,
        origin: Origin,
        value: &mut T,
    ) -> Result<Envelope, Error> {
        self.fill::<T>(origin, SharedTarget(Arc::new(Mutex::new(ValueTarget::borrowing(value)))))
    }

    fn fill<T>(&self, origin: Origin, target: SharedTarget<'_>) -> Result<Envelope, Error> {
        // SAFETY: the types differ only in the lifetime, and `ask` outlasts the server's use.
        let target =
            unsafe { std::mem::transmute::<SharedTarget<'_>, SharedTarget<'static>>(target) };
        let request = Request::Receive { origin, target, type_name: type_name::<T>() };
        self.envelope(Verb::Recv, self.ask(Verb::Recv, request)?)
    }
}
