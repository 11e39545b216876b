//! Non-blocking sends.

use std::cell::{OnceCell, UnsafeCell};
use std::fmt;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rankwire_engine::{
    Completion, Error, ErrorKind, Operation, Priority, Request, Suspended, Task, TypeCode, schedule,
};
use rankwire_layout::Element;

use crate::group::Group;

impl Group {
    /// Starts to send `data`, by `MPI_Isend`. It may be a vector, an array, a box, an `Arc` that
    /// several sends share, or anything else that owns a slice.
    ///
    /// The send owns the data until [`wait`](PendingSend::wait) hands it back. It cannot borrow,
    /// since a handle may be forgotten:
    ///
    /// ```compile_fail,E0597
    /// fn borrowed(world: &rankwire_group::Group) {
    ///     let data = vec![1.0_f64; 1000];
    ///     std::mem::forget(world.isend(1, 0, &data[..]));
    /// }
    /// ```
    pub fn isend<T, D>(&self, dest: usize, tag: u32, data: D) -> Result<PendingSend<D>, Error>
    where
        T: Element,
        D: AsRef<[T]> + Send + 'static,
    {
        let operation = Operation::begin(self, "isend")?.with(dest, tag)?;
        let code = operation.mailbox().code_of(T::SHAPE);
        operation.trace(T::SHAPE, data.as_ref().len() * T::SHAPE.data_size);
        let send = OwnedSend::start(&operation, dest, tag, code, data);
        Ok(PendingSend::new(&operation, operation.check(send)?))
    }
}

/// A send that may not be finished. If it is dropped, the message is sent all the same.
///
/// It can be awaited, as a [`SendFuture`].
#[must_use = "the data comes back from `wait`"]
pub struct PendingSend<D> {
    pub(crate) send: Rc<OwnedSend<D>>,
    operation: Suspended,
}

impl<D> PendingSend<D> {
    pub(crate) fn new(operation: &Operation<'_>, send: Rc<OwnedSend<D>>) -> Self {
        Self { send, operation: operation.suspend() }
    }

    /// Advances pending work once, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        self.operation
            .is_over(self.send.completion.is_done(), |_| self.send.advance().then_some(()))
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) would return at once.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.operation.is_over_within(timeout, |_| self.send.advance().then_some(()))
    }

    /// Waits until the send is finished, and hands the data back.
    ///
    /// # Errors
    ///
    /// If MPI has ended.
    pub fn wait(self) -> Result<D, Error> {
        let operation = self.operation.resume()?;
        operation.wait(|_| self.send.advance().then_some(()));
        // SAFETY: MPI is done with the data, and only this handle ever takes it.
        let data = unsafe { (*self.send.data.get()).take() };
        data.ok_or_else(|| operation.error(ErrorKind::Ended))
    }
}

impl<D> fmt::Debug for PendingSend<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingSend").field(&self.operation).finish()
    }
}

impl<D> IntoFuture for PendingSend<D> {
    type Output = Result<D, Error>;
    type IntoFuture = SendFuture<D>;

    fn into_future(self) -> SendFuture<D> {
        SendFuture(Some(self))
    }
}

/// An awaited [`PendingSend`]. It runs on the thread that started MPI, under any executor, which it
/// keeps busy. If it is dropped, the message is sent all the same.
#[derive(Debug)]
#[must_use = "what was sent comes back when this is awaited"]
pub struct SendFuture<D>(Option<PendingSend<D>>);

impl<D> Future for SendFuture<D> {
    type Output = Result<D, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(PendingSend { send, operation, .. }) = &self.0 {
            ready!(operation.poll_future(context, |_| send.advance().then_some(())));
        }
        self.0.take().map_or(Poll::Pending, |pending| Poll::Ready(pending.wait()))
    }
}

/// A send with the data that it owns.
pub(crate) struct OwnedSend<D> {
    request: OnceCell<Request>,
    data: UnsafeCell<Option<D>>,
    completion: Completion,
}

impl<D: 'static> OwnedSend<D> {
    pub(crate) fn start<T: Element>(
        operation: &Operation<'_>,
        dest: usize,
        tag: u32,
        code: TypeCode,
        data: D,
    ) -> Result<Rc<Self>, ErrorKind>
    where
        D: AsRef<[T]>,
    {
        // The data may hold its elements inline, so it must reach the heap before it lends them.
        let (data, completion) = (UnsafeCell::new(Some(data)), Completion::default());
        let send = Rc::new(Self { request: OnceCell::new(), data, completion });
        // SAFETY: nothing touches the data again before the request is done.
        let slice: &[T] = unsafe { &*send.data.get() }.as_ref().map_or(&[], D::as_ref);
        // SAFETY: the scheduler keeps the data until the request is done.
        let request = unsafe { operation.mailbox().start_send(dest, tag, code, slice) }?;
        let _ = send.request.set(request);
        if !send.advance() {
            schedule(Priority::Passive, send.clone());
            // A rank that only ever sends must still let go of what has been sent.
            operation.step();
        }
        Ok(send)
    }
}

impl<D> Task for OwnedSend<D> {
    fn advance(&self) -> bool {
        if self.request.get().is_some_and(Request::test) {
            self.completion.finish();
        }
        self.completion.is_done()
    }
}
