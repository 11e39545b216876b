//! Non-blocking receives.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use rankwire_engine::{
    Completion, Envelope, Error, ErrorKind, Mailbox, Message, Operation, Posted, Priority,
    Receiver, Request, Source, Suspended, Tag, Task, Waited, refusal, restore_padding, room,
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
}

/// A receive that may not be finished.
///
/// If it is dropped before a message has matched, it is withdrawn, and the message goes to the
/// next receive. After that, the message is lost with it: [`cancel`](Self::cancel) keeps it.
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
    Arriving(Request, Envelope),
    Refused(Rc<dyn Task>, ErrorKind),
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

    /// Lets the receive outlive its handle, and take its message all the same.
    pub(crate) fn keep_posted(&mut self) {
        self.posted = None;
    }

    /// Advances pending work once, and says whether [`wait`](Self::wait) has a result: the message
    /// has arrived, or every rank that could send it has finished or dropped the group.
    pub fn test(&self) -> bool {
        match self.operation.resume() {
            Ok(operation) => operation.poll(|waited| self.check(waited)).is_some(),
            Err(_) => self.receive.completion.is_done(),
        }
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
            Stage::Unmatched => return Err(operation.error(ErrorKind::Deserted(source))),
            Stage::Refused(_, kind) => return Err(operation.error(kind.clone())),
            Stage::Arriving(_, envelope) => *envelope,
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

impl<T: Element> Receiver for OwnedReceive<T> {
    fn matched(self: Rc<Self>, message: Message) {
        let envelope = message.envelope();
        self.stage.replace(match self.expected.count::<T>(&message) {
            Ok(len) => {
                let room = room(&mut self.vector.borrow_mut(), len);
                // SAFETY: the scheduler keeps the vector, and nobody takes it, until the request is done.
                Stage::Arriving(unsafe { message.start_receive(room.cast()) }, envelope)
            }
            Err(reason) => Stage::Refused(message.discard(), refusal(envelope, reason)),
        });
        if !self.advance() {
            schedule(Priority::Passive, self);
        }
    }
}

impl<T> Task for OwnedReceive<T> {
    fn advance(&self) -> bool {
        let done = match &*self.stage.borrow() {
            Stage::Unmatched => false,
            Stage::Arriving(request, _) => request.test(),
            Stage::Refused(discard, _) => discard.advance(),
        };
        if done {
            self.completion.finish();
        }
        done
    }
}
