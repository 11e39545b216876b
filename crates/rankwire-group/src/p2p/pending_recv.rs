//! Non-blocking receives.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use rankwire_layout::Element;

use super::receive::{Expected, refusal, start_receive};
use crate::engine::Message;
use crate::engine::progress::{self, Task};
use crate::engine::wire::{Posted, Receiver, Wire};
use crate::ffi::Request;
use crate::operation::{Operation, Suspended};
use crate::{Envelope, Error, ErrorKind, Group, Source, Tag};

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
        Ok(PendingRecv::post(&operation, Expected::of::<T>(operation.wire()), vector))
    }
}

/// A receive that may not be finished.
///
/// If it is dropped before a message has matched, it is withdrawn, and the message goes to the
/// next receive. After that, the message is lost with it: [`cancel`](Self::cancel) keeps it.
#[must_use = "dropping a receive withdraws it"]
pub struct PendingRecv<T: Element> {
    receive: Rc<Incoming<T>>,
    posted: Option<Posted>,
    operation: Suspended,
}

struct Incoming<T> {
    wire: Rc<Wire>,
    expected: Expected,
    vector: RefCell<Vec<T>>,
    stage: RefCell<Stage>,
}

enum Stage {
    Unmatched,
    Arriving(Request, Envelope),
    Refused(Rc<dyn Task>, ErrorKind),
}

impl<T: Element> PendingRecv<T> {
    pub(super) fn post(operation: &Operation<'_>, expected: Expected, vector: Vec<T>) -> Self {
        let (wire, from) = (operation.wire(), operation.peer());
        let receive = Rc::new(Incoming {
            wire: Rc::clone(wire),
            expected,
            vector: RefCell::new(vector),
            stage: RefCell::new(Stage::Unmatched),
        });
        let posted = wire.post(from.0, from.1, receive.clone());
        Self { receive, posted, operation: operation.suspend() }
    }

    /// Lets the receive outlive its handle, and take its message all the same.
    pub(super) fn keep_posted(&mut self) {
        self.posted = None;
    }

    /// Advances pending work once, and says whether the message has arrived.
    pub fn test(&self) -> bool {
        progress::step();
        self.receive.advance()
    }

    /// Waits for the message.
    ///
    /// # Errors
    ///
    /// As for [`Group::recv_vec`].
    pub fn wait(self) -> Result<(Vec<T>, Envelope), Error> {
        let operation = self.operation.resume()?;
        let (source, _) = operation.peer();
        let Incoming { wire, expected, vector, stage } = &*self.receive;
        let unmatched = || matches!(*stage.borrow(), Stage::Unmatched);
        operation.wait(|long| {
            (self.receive.advance() || long && unmatched() && wire.is_deserted(source))
                .then_some(())
        });
        let envelope = match &*stage.borrow() {
            Stage::Unmatched => return Err(operation.error(ErrorKind::Deserted(source))),
            Stage::Refused(_, kind) => return Err(operation.error(kind.clone())),
            Stage::Arriving(_, envelope) => *envelope,
        };
        let mut vector = vector.take();
        // SAFETY: MPI has written the fields of that many elements.
        unsafe { vector.set_len(envelope.count::<T>()) };
        operation.trace_received(expected.shape, envelope);
        Ok((vector, envelope))
    }

    /// Withdraws the receive. If a message has matched already, waits for it and returns it.
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    pub fn cancel(self) -> Result<Option<(Vec<T>, Envelope)>, Error> {
        let matched = !matches!(*self.receive.stage.borrow(), Stage::Unmatched);
        matched.then(|| self.wait()).transpose()
    }
}

impl<T: Element> Drop for PendingRecv<T> {
    fn drop(&mut self) {
        if let Some(posted) = self.posted {
            self.receive.wire.withdraw(posted);
        }
    }
}

impl<T: Element> fmt::Debug for PendingRecv<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingRecv").field(&self.operation).finish()
    }
}

impl<T: Element> Receiver for Incoming<T> {
    fn matched(self: Rc<Self>, message: Message) {
        let envelope = message.envelope();
        self.stage.replace(match self.expected.count::<T>(&message) {
            Ok(len) => {
                let room = super::room(&mut self.vector.borrow_mut(), len);
                // SAFETY: the loop keeps the vector, and nobody takes it, until the request is done.
                Stage::Arriving(unsafe { start_receive(message, room.cast::<T>(), len) }, envelope)
            }
            Err(reason) => Stage::Refused(message.discard(), refusal(envelope, reason)),
        });
        if !self.advance() {
            progress::register(self);
        }
    }
}

impl<T> Task for Incoming<T> {
    fn advance(&self) -> bool {
        match &*self.stage.borrow() {
            Stage::Unmatched => false,
            Stage::Arriving(request, _) => request.test(),
            Stage::Refused(discard, _) => discard.advance(),
        }
    }
}
