//! Non-blocking receives.

use std::fmt;
use std::rc::Rc;

use rankwire_codec::Decode;
use rankwire_engine::{
    self as engine, Completion, Envelope, Mailbox, Operation, Posted, Source, Suspended, Tag, Task,
    Waited,
};

use super::list::{Listed, Pending};
use super::receive::conclude;
use crate::transfer::receiving::Receiving;
use crate::transfer::target::ValueTarget;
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
        let operation = Operation::begin(&self.endpoint.group, "irecv")?.with(source, tag)?;
        let (mailbox, target) = (Rc::clone(operation.mailbox()), Rc::new(ValueTarget::owning(old)));
        // SAFETY: the target borrows nothing, and the handle opens it only when the receive is finished.
        let receive = unsafe { self.endpoint.receives.to(target.clone()) };
        let posted = mailbox.post(source, tag, receive.clone());
        Ok(PendingRecv { receive, target, mailbox, posted, operation: operation.suspend() })
    }
}

/// A receive that may not be finished.
///
/// If it is dropped before a message has matched, it is withdrawn, and the message goes to the
/// next receive. After that, the message is lost with it: [`cancel`](Self::cancel) keeps it.
#[must_use = "dropping a receive withdraws it"]
pub struct PendingRecv<T: 'static> {
    receive: Rc<Receiving>,
    target: Rc<ValueTarget<'static, T>>,
    mailbox: Rc<Mailbox>,
    posted: Option<Posted>,
    operation: Suspended,
}

impl<T> PendingRecv<T> {
    /// Advances pending work once, and says whether [`wait`](Self::wait) has a result: the whole
    /// message has arrived, or every rank that could send it has finished or dropped the dispatcher.
    pub fn test(&self) -> bool {
        match self.operation.resume() {
            Ok(operation) => operation.poll(|waited| self.check(waited)).is_some(),
            Err(_) => self.receive.completion.is_done(),
        }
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
