//! Blocking sends.

use std::rc::Rc;

use rankwire_layout::Element;

use super::pending_send::Outgoing;
use super::receive::Target;
use crate::engine::wire::Wire;
use crate::failure::OrFail;
use crate::ffi::{Request, Span};
use crate::operation::Operation;
use crate::{Envelope, Error, ErrorKind, Group, Source, Tag};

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
        let wire = operation.wire();
        operation.trace(T::SHAPE, data.len() * T::SHAPE.data_size);
        if dest == wire.rank() {
            return operation.check(queue_copy(wire, tag, data));
        }
        // SAFETY: the wait neither returns nor unwinds before the request is done.
        let request = operation.check(unsafe { start(wire, (dest, tag), data) })?;
        operation.wait(|_| request.test().then_some(()));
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
        let wire = sending.wire();
        sending.trace(T::SHAPE, data.len() * T::SHAPE.data_size);
        if dest == wire.rank() {
            sending.check(queue_copy(wire, tag, data))?;
            return Target::Slice(buffer).receive(&receiving);
        }
        crate::failure::without_unwinding(|| {
            // SAFETY: nothing returns or unwinds from here before the request is done.
            let request = unsafe { start(wire, (dest, tag), data) }.or_fail();
            let received = Target::Slice(buffer).receive(&receiving);
            sending.wait(|_| request.test().then_some(()));
            received
        })
    }
}

/// Sends to this rank itself, which cannot wait for its own later receive.
fn queue_copy<T: Element>(wire: &Rc<Wire>, tag: u32, data: &[T]) -> Result<(), ErrorKind> {
    Outgoing::start(wire, (wire.rank(), tag), wire.codes.of(T::SHAPE), data.to_vec()).map(drop)
}

/// # Safety
///
/// `data` stays valid and unchanged until the request is done.
#[inline]
unsafe fn start<T: Element>(
    wire: &Wire,
    to: (usize, u32),
    data: &[T],
) -> Result<Request, ErrorKind> {
    let span = Span::elements(data.as_ptr(), data.len())?;
    // SAFETY: by the caller's promise.
    unsafe { wire.start_send(to, wire.codes.of(T::SHAPE), &span, false) }
}
