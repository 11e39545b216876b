//! Non-blocking sends.

use std::any::type_name;
use std::fmt;
use std::rc::Rc;

use rankwire_codec::Encode;
use rankwire_engine::{Completion, Operation, Suspended, Task, Waited};

use super::list::{Listed, Pending};
use crate::transfer::sending::Sending;
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Starts to send `value` to the rank `dest`. An `Arc` lets several sends share one value, and
    /// is received as its contents.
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
        Ok(PendingSend { send, value, operation: operation.suspend() })
    }
}

/// A send that may not be finished. If it is dropped, the message is sent all the same.
#[must_use = "the value comes back from `wait`"]
pub struct PendingSend<T> {
    send: Rc<Sending>,
    value: Rc<T>,
    operation: Suspended,
}

impl<T> PendingSend<T> {
    /// Advances pending work once, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        match self.operation.resume() {
            Ok(operation) => operation.poll(|_| self.send.advance().then_some(())).is_some(),
            Err(_) => self.send.completion.is_done(),
        }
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
