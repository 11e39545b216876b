//! Blocking sends.

use rankwire_engine::{
    Envelope, Error, ErrorKind, Operation, OrFail, Request, Source, Tag, abort_on_panic,
};
use rankwire_layout::Element;

use super::pending_send::OwnedSend;
use super::receive::Destination;
use crate::group::Group;

impl Group {
    /// Sends `data` to the rank `dest`, by `MPI_Isend`.
    ///
    /// It may return before the message is received, or only then. Other pending operations
    /// advance meanwhile. A message to this rank itself is copied and queued.
    ///
    /// Types that are not valid for any bytes cannot be sent:
    ///
    /// ```compile_fail,E0277
    /// fn flags(world: &rankwire_group::Group) {
    ///     world.send(1, 0, &[true, false]);
    /// }
    /// ```
    pub fn send<T: Element>(&self, dest: usize, tag: u32, data: &[T]) -> Result<(), Error> {
        let operation = Operation::begin(self, "send")?.with(dest, tag)?;
        operation.trace(T::SHAPE, data.len() * T::SHAPE.data_size);
        if dest == operation.rank() {
            return queue_copy(&operation, tag, data);
        }
        // SAFETY: the wait neither returns nor unwinds before the request is done.
        let request = operation.check(unsafe { start(&operation, dest, tag, data) })?;
        operation.finish(&request);
        Ok(())
    }

    /// [`send`](Self::send) that returns only when a receive has taken the message, as `MPI_Ssend`
    /// does. One among every so many sends keeps a sender from running ahead of its receiver.
    ///
    /// A message to this rank itself needs a receive that is pending already.
    pub fn ssend<T: Element>(&self, dest: usize, tag: u32, data: &[T]) -> Result<(), Error> {
        let operation = Operation::begin(self, "ssend")?.with(dest, tag)?;
        operation.trace(T::SHAPE, data.len() * T::SHAPE.data_size);
        let mailbox = operation.mailbox();
        operation.check(mailbox.announce_synchronous(dest))?;
        // SAFETY: the waits neither return nor unwind before the request is done.
        let request = unsafe { start(&operation, dest, tag, data) }.or_fail();
        operation.wait(|_| mailbox.is_taken().then_some(()));
        operation.finish(&request);
        Ok(())
    }

    /// Sends `data` to `dest` and receives from `source` into `buffer` at the same time, as
    /// `MPI_Sendrecv` does. Ranks in a ring can all call it at once.
    ///
    /// The arguments are those of [`send`](Self::send), then those of [`recv_into`](Self::recv_into).
    ///
    /// # Errors
    ///
    /// As for [`recv_into`](Self::recv_into). The send is finished all the same.
    pub fn send_recv<T: Element, U: Element>(
        &self,
        dest: usize,
        tag: u32,
        data: &[T],
        buffer: &mut [U],
        source: impl Into<Source>,
        recv_tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        let sending = Operation::begin(self, "send_recv")?.with(dest, tag)?;
        let receiving = sending.with(source, recv_tag)?;
        sending.trace(T::SHAPE, data.len() * T::SHAPE.data_size);
        if dest == sending.rank() {
            queue_copy(&sending, tag, data)?;
            return Destination::Slice(buffer).receive(&receiving);
        }
        abort_on_panic(|| {
            // SAFETY: nothing returns or unwinds from here before the request is done.
            let request = unsafe { start(&sending, dest, tag, data) }.or_fail();
            let received = Destination::Slice(buffer).receive(&receiving);
            sending.finish(&request);
            received
        })
    }
}

/// Sends to this rank itself, which cannot wait for its own later receive.
fn queue_copy<T: Element>(operation: &Operation<'_>, tag: u32, data: &[T]) -> Result<(), Error> {
    let code = operation.mailbox().code_of(T::SHAPE);
    operation
        .check(OwnedSend::start(operation, operation.rank(), tag, code, data.to_vec()))
        .map(drop)
}

/// # Safety
///
/// `data` stays valid and unchanged until the request is done.
#[inline]
unsafe fn start<T: Element>(
    operation: &Operation<'_>,
    dest: usize,
    tag: u32,
    data: &[T],
) -> Result<Request, ErrorKind> {
    let mailbox = operation.mailbox();
    // SAFETY: by the caller's promise.
    unsafe { mailbox.start_send(dest, tag, mailbox.code_of(T::SHAPE), data) }
}
