//! Non-blocking receives.

use std::cell::RefCell;
use std::fmt;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rankwire_engine::{
    Completion, Envelope, Error, ErrorKind, Mailbox, Message, Operation, Parked, Posted, Priority,
    Receiver, Request, Source, Stub, Suspended, Tag, Task, Waited, refusal, restore_padding, room,
    schedule,
};
use rankwire_layout::Element;

use super::expected::ExpectedType;
use crate::group::Group;

impl Group {
    /// Starts to receive a message of any length.
    ///
    /// Receives get their messages in the order in which they were started, whatever the order of
    /// the waits. They advance during every call that waits, on any group.
    pub fn irecv_vec<T: Element>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<PendingRecv<T>, Error> {
        self.irecv_vec_into(Vec::new(), source, tag)
    }

    /// [`irecv_vec`](Self::irecv_vec) into a vector whose memory is reused. The receive owns it
    /// until [`wait`](PendingRecv::wait) hands it back:
    ///
    /// ```compile_fail,E0382
    /// fn early(world: &rankwire_group::Group, vector: Vec<f64>) -> f64 {
    ///     let pending = world.irecv_vec_into(vector, 0, 0);
    ///     vector[0]
    /// }
    /// ```
    pub fn irecv_vec_into<T: Element>(
        &self,
        vector: Vec<T>,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<PendingRecv<T>, Error> {
        let operation = Operation::begin(self, "irecv")?.with(source, tag)?;
        Ok(PendingRecv::post(&operation, ExpectedType::of::<T>(operation.mailbox()), vector))
    }

    /// [`recv_vec`](Self::recv_vec) for at most `timeout`. If it gives `None`, nothing is lost: a
    /// message that has begun to arrive goes to the next receive.
    pub fn recv_vec_timeout<T: Element>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
        timeout: Duration,
    ) -> Result<Option<(Vec<T>, Envelope)>, Error> {
        let operation = Operation::begin(self, "recv_vec_timeout")?.with(source, tag)?;
        let expected = ExpectedType::of::<T>(operation.mailbox());
        let pending = PendingRecv::post(&operation, expected, Vec::new());
        if pending.wait_timeout(timeout) {
            return pending.wait().map(Some);
        }
        pending.put_back();
        Ok(None)
    }
}

/// A receive that may not be finished.
///
/// If it is dropped before a message has matched, it is withdrawn, and the message goes to the
/// next receive. After that, the message is lost with it: [`cancel`](Self::cancel) keeps it.
///
/// It can be awaited, as a [`RecvFuture`].
#[must_use = "dropping a receive withdraws it"]
pub struct PendingRecv<T: Element> {
    receive: Rc<OwnedReceive<T>>,
    mailbox: Rc<Mailbox>,
    posted: Option<Posted>,
    operation: Suspended,
}

/// A receive with the vector that it owns.
struct OwnedReceive<T> {
    expected: ExpectedType,
    vector: RefCell<Vec<T>>,
    stage: RefCell<Stage>,
    completion: Completion,
}

enum Stage {
    Unmatched,
    /// Its message is still arriving in the memory of a receive that has put it back.
    Behind(Message),
    Arriving(Request, Stub),
    /// The message arrives all the same, in a buffer of its own, so that its sender finishes.
    Refused {
        request: Request,
        stub: Stub,
        room: Vec<u8>,
        cause: ErrorKind,
    },
    /// It has put its message back before it began to receive it.
    Abandoned,
}

impl<T: Element> PendingRecv<T> {
    pub(crate) fn post(operation: &Operation<'_>, expected: ExpectedType, vector: Vec<T>) -> Self {
        let (mailbox, (source, tag)) = (Rc::clone(operation.mailbox()), operation.peer());
        let receive = Rc::new(OwnedReceive {
            expected,
            vector: RefCell::new(vector),
            stage: RefCell::new(Stage::Unmatched),
            completion: Completion::default(),
        });
        let posted = mailbox.post(source, tag, receive.clone());
        Self { receive, mailbox, posted, operation: operation.suspend() }
    }

    /// Advances pending work once, and says whether [`wait`](Self::wait) has a result: the message
    /// has arrived, or every rank that could send it has finished or dropped the group.
    pub fn test(&self) -> bool {
        self.operation.is_over(self.receive.completion.is_done(), |waited| self.check(waited))
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) has a result. The receive
    /// stays pending if not.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.operation.is_over_within(timeout, |waited| self.check(waited))
    }

    /// Withdraws the receive, and leaves what it has matched to the next one.
    fn put_back(self) {
        let mut stage = self.receive.stage.borrow_mut();
        let message = match *stage {
            Stage::Arriving(_, stub) | Stage::Refused { stub, .. } => {
                stub.with(self.receive.clone())
            }
            _ => match std::mem::replace(&mut *stage, Stage::Abandoned) {
                Stage::Behind(message) => message,
                _ => return,
            },
        };
        drop(stage);
        self.mailbox.put_back(message);
    }

    /// Gives something once there is nothing left to wait for.
    fn check(&self, waited: Waited) -> Option<()> {
        let is_deserted = || self.operation.is_deserted(waited);
        (if self.is_matched() { self.receive.advance() } else { is_deserted() }).then_some(())
    }

    fn is_matched(&self) -> bool {
        !matches!(*self.receive.stage.borrow(), Stage::Unmatched)
    }

    /// Waits for the message.
    ///
    /// # Errors
    ///
    /// As for [`Group::recv_vec`].
    pub fn wait(self) -> Result<(Vec<T>, Envelope), Error> {
        let operation = self.operation.resume()?;
        let (source, _) = operation.peer();
        let OwnedReceive { expected, vector, stage, .. } = &*self.receive;
        operation.wait(|waited| self.check(waited));
        let envelope = match &*stage.borrow() {
            Stage::Arriving(_, stub) => stub.envelope(),
            Stage::Refused { cause, .. } => return Err(operation.error(cause.clone())),
            _ => return Err(operation.error(ErrorKind::Deserted(source))),
        };
        let (mut vector, len) = (vector.take(), envelope.count::<T>());
        // SAFETY: the vector has room for that many elements, and MPI has written all their fields.
        unsafe {
            restore_padding(std::ptr::slice_from_raw_parts_mut(vector.as_mut_ptr(), len));
            vector.set_len(len);
        }
        operation.trace_received(expected.shape, envelope);
        Ok((vector, envelope))
    }

    /// Withdraws the receive. If a message has matched already, waits for it and returns it.
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    pub fn cancel(self) -> Result<Option<(Vec<T>, Envelope)>, Error> {
        self.is_matched().then(|| self.wait()).transpose()
    }
}

impl<T: Element> Drop for PendingRecv<T> {
    fn drop(&mut self) {
        if let Some(posted) = self.posted {
            self.mailbox.withdraw(posted);
        }
    }
}

impl<T: Element> fmt::Debug for PendingRecv<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingRecv").field(&self.operation).finish()
    }
}

impl<T: Element> IntoFuture for PendingRecv<T> {
    type Output = Result<(Vec<T>, Envelope), Error>;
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
pub struct RecvFuture<T: Element>(Option<PendingRecv<T>>);

impl<T: Element> Future for RecvFuture<T> {
    type Output = Result<(Vec<T>, Envelope), Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(pending) = &self.0 {
            ready!(pending.operation.poll_future(context, |waited| pending.check(waited)));
        }
        self.0.take().map_or(Poll::Pending, |pending| Poll::Ready(pending.wait()))
    }
}

impl<T: Element> Drop for RecvFuture<T> {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(PendingRecv::put_back);
    }
}

impl<T: Element> OwnedReceive<T> {
    /// The scheduler must keep this receive until it is finished.
    fn start(&self, message: Message) -> Stage {
        if !message.is_ready() {
            return Stage::Behind(message);
        }
        let stub = message.stub();
        match self.expected.count::<T>(&message) {
            Ok(len) => {
                let room = room(&mut self.vector.borrow_mut(), len);
                // SAFETY: the vector is kept, and nobody takes it, until the request is done.
                Stage::Arriving(unsafe { message.start_receive(room.cast()) }, stub)
            }
            Err(reason) => {
                let mut room: Vec<u8> = Vec::with_capacity(stub.envelope().size());
                // SAFETY: the stage keeps the room.
                let request = unsafe { message.start_receive(room.as_mut_ptr()) };
                Stage::Refused { request, stub, room, cause: refusal(stub.envelope(), reason) }
            }
        }
    }
}

impl<T: Element> Receiver for OwnedReceive<T> {
    fn matched(self: Rc<Self>, message: Message) {
        self.stage.replace(self.start(message));
        if !self.advance() {
            schedule(Priority::Passive, self);
        }
    }
}

impl<T: Element> Task for OwnedReceive<T> {
    fn advance(&self) -> bool {
        let mut stage = self.stage.borrow_mut();
        if matches!(&*stage, Stage::Behind(message) if message.is_ready())
            && let Stage::Behind(message) = std::mem::replace(&mut *stage, Stage::Abandoned)
        {
            *stage = self.start(message);
        }
        let done = match &*stage {
            Stage::Unmatched | Stage::Behind(_) => false,
            Stage::Arriving(request, _) | Stage::Refused { request, .. } => request.test(),
            Stage::Abandoned => true,
        };
        if done {
            self.completion.finish();
        }
        done
    }
}

// SAFETY: the bytes are as MPI wrote them, since only `wait` changes or takes the vector, and a
// receive that is parked has no handle.
unsafe impl<T: Element> Parked for OwnedReceive<T> {
    fn bytes(&self) -> Option<*const u8> {
        self.advance().then(|| match &*self.stage.borrow() {
            Stage::Refused { room, .. } => room.as_ptr(),
            _ => self.vector.borrow().as_ptr().cast(),
        })
    }
}
