//! Non-blocking receives.

use std::fmt;
use std::rc::Rc;

use rankwire_codec::Decode;
use rankwire_group::hooks::{Operation, Posted, Task, Wire, as_step, step};
use rankwire_group::{self as group, Envelope, Group, Source, Tag};

use super::list::{Member, Pending};
use super::receive::conclude;
use crate::transfer::{Completion, Receiving, Slot};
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
        self.post(None, source.into(), tag.into())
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
        self.post(Some(value), source.into(), tag.into())
    }

    fn post<T: Decode + 'static>(
        &self,
        old: Option<T>,
        source: Source,
        tag: Tag,
    ) -> Result<PendingRecv<T>, Error> {
        let operation = Operation::begin(&self.twin, "irecv")?.with(source, tag)?;
        let (wire, slot) = (Rc::clone(operation.wire()), Rc::new(Slot::owning(old)));
        // SAFETY: the slot borrows nothing, and the handle opens it only when the receive is finished.
        let receive = unsafe { Receiving::new(&self.link, slot.clone()) };
        let posted = wire.post(source, tag, receive.clone());
        Ok(PendingRecv {
            receive,
            slot,
            wire,
            posted,
            group: self.twin.clone(),
            from: (source, tag),
        })
    }
}

/// A receive that may not be finished.
///
/// If it is dropped before a message has matched, it is withdrawn, and the message goes to the
/// next receive. After that, the message is lost with it: [`cancel`](Self::cancel) keeps it.
#[must_use = "dropping a receive withdraws it"]
pub struct PendingRecv<T: 'static> {
    receive: Rc<Receiving>,
    slot: Rc<Slot<'static, T>>,
    wire: Rc<Wire>,
    posted: Option<Posted>,
    group: Group,
    from: (Source, Tag),
}

impl<T> PendingRecv<T> {
    /// Advances pending work once, and says whether the whole message has arrived.
    pub fn test(&self) -> bool {
        if self.operation().is_ok() {
            step();
            as_step(|| self.receive.advance());
        }
        self.receive.completion.is_done()
    }

    /// Waits for the value.
    ///
    /// # Errors
    ///
    /// As for [`Dispatcher::recv`].
    pub fn wait(self) -> Result<(T, Envelope), Error> {
        let operation = self.operation()?;
        let outcome = operation.wait(|long| match self.receive.poll() {
            None => (long && self.is_deserted()).then_some(None),
            outcome => Some(outcome),
        });
        let deserted = || operation.error(group::ErrorKind::Deserted(self.from.0));
        let (envelope, result) = outcome.ok_or_else(deserted)?;
        conclude::<T, _>(&operation, envelope, result)?;
        Ok((self.slot.take(), envelope))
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

impl<T> Member for PendingRecv<T> {
    fn completion(&self) -> &Completion {
        &self.receive.completion
    }

    fn operation(&self) -> Result<Operation<'_>, Error> {
        Ok(Operation::begin(&self.group, "irecv")?.with(self.from.0, self.from.1)?)
    }

    fn is_deserted(&self) -> bool {
        !self.receive.is_matched() && self.wire.is_deserted(self.from.0)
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
            self.wire.withdraw(posted);
        }
    }
}

impl<T> fmt::Debug for PendingRecv<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (source, tag) = self.from;
        f.debug_struct("PendingRecv").field("source", &source).field("tag", &tag).finish()
    }
}
