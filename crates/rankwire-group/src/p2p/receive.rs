//! Blocking receives and probes.

use rankwire_layout::{Element, Shape};

use crate::engine::wire::Wire;
use crate::engine::{Message, UNTYPED, progress, type_code};
use crate::failure::OrFail;
use crate::ffi::{Request, Span};
use crate::operation::Operation;
use crate::{Envelope, Error, ErrorKind, Group, Source, Tag};

impl Group {
    /// Receives a message into the start of `buffer`, by `MPI_Improbe` and `MPI_Imrecv`.
    /// [`Envelope::count`] says how many elements came.
    ///
    /// # Errors
    ///
    /// If the message is longer than `buffer`, holds another type, or is no whole number of
    /// elements. It is then discarded, and `buffer` is untouched. Arrays count as their items
    /// here, so rows may be received as numbers and the reverse.
    ///
    /// Also if every rank that could send the message has finished or dropped the group.
    pub fn recv_into<T: Element>(
        &self,
        buffer: &mut [T],
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        Target::Slice(buffer).receive(&Operation::begin(self, "recv_into")?.with(source, tag)?)
    }

    /// Receives a message of any length.
    ///
    /// # Errors
    ///
    /// As for [`recv_into`](Self::recv_into), except that no message is too long.
    pub fn recv_vec<T: Element>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(Vec<T>, Envelope), Error> {
        let mut vector = Vec::new();
        self.recv_vec_into(&mut vector, source, tag).map(|envelope| (vector, envelope))
    }

    /// [`recv_vec`](Self::recv_vec) into a vector whose memory is reused.
    pub fn recv_vec_into<T: Element>(
        &self,
        vector: &mut Vec<T>,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        Target::Vector(vector).receive(&Operation::begin(self, "recv_vec")?.with(source, tag)?)
    }

    /// Waits for a message that no pending receive takes, and leaves it to be received. The next
    /// receive with its source and tag gets that very message.
    ///
    /// # Errors
    ///
    /// If every rank that could send the message has finished or dropped the group.
    pub fn probe(&self, source: impl Into<Source>, tag: impl Into<Tag>) -> Result<Envelope, Error> {
        let operation = Operation::begin(self, "probe")?.with(source, tag)?;
        operation.probe().inspect(|&envelope| operation.trace_received(&"u8", envelope))
    }

    /// [`probe`](Self::probe) without waiting.
    pub fn try_probe(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Envelope>, Error> {
        let operation = Operation::begin(self, "try_probe")?.with(source, tag)?;
        progress::step();
        let (source, tag) = operation.peer();
        let found = operation.wire().peek(source, tag);
        Ok(found.inspect(|&envelope| operation.trace_received(&"u8", envelope)))
    }
}

/// Where a blocking receive puts its message.
pub(super) enum Target<'a, T> {
    Slice(&'a mut [T]),
    Vector(&'a mut Vec<T>),
}

impl<T: Element> Target<'_, T> {
    #[inline]
    pub(super) fn receive(mut self, operation: &Operation<'_>) -> Result<Envelope, Error> {
        let message = operation.match_message()?;
        let envelope = message.envelope();
        let fitting =
            Expected::of::<T>(operation.wire()).count::<T>(&message).and_then(|len| match &self {
                Self::Slice(slice) if slice.len() < len => {
                    Err(format!("has {len} elements, but the buffer holds {}", slice.len()))
                }
                _ => Ok(len),
            });
        let len = match fitting {
            Ok(len) => len,
            Err(reason) => {
                let discard = message.discard();
                operation.wait(|_| discard.advance().then_some(()));
                return Err(operation.error(refusal(envelope, reason)));
            }
        };
        let start: *mut T = match &mut self {
            Self::Slice(slice) => slice.as_mut_ptr(),
            Self::Vector(vector) => super::room(vector, len).cast(),
        };
        // SAFETY: there is room, and the wait neither returns nor unwinds before it is filled.
        let request = unsafe { start_receive(message, start, len) };
        operation.wait(|_| request.test().then_some(()));
        if let Self::Vector(vector) = self {
            // SAFETY: MPI has written the fields of `len` elements.
            unsafe { vector.set_len(len) };
        }
        operation.trace_received(T::SHAPE, envelope);
        Ok(envelope)
    }
}

/// # Safety
///
/// The message holds `len` elements, and their room is left to MPI until the request is done.
#[inline]
pub(super) unsafe fn start_receive<T: Element>(
    message: Message,
    start: *mut T,
    len: usize,
) -> Request {
    // SAFETY: by the caller's promise.
    Span::elements(start, len).and_then(|span| unsafe { message.start_receive(&span) }).or_fail()
}

/// The type that a receive takes, and its code.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    pub(super) shape: &'static Shape,
    pub(super) code: u32,
}

impl Expected {
    #[inline]
    pub(super) fn of<T: Element>(wire: &Wire) -> Self {
        Self { shape: T::SHAPE, code: wire.codes.of(T::SHAPE) }
    }

    /// How many `T` the message fills, or why it is refused.
    #[inline]
    pub(super) fn count<T: Element>(self, message: &Message) -> Result<usize, String> {
        let (Self { shape, code }, size) = (self, message.envelope().size());
        if message.code() != code && message.code() != UNTYPED && code != UNTYPED {
            return Err(format!("holds {}, not {shape}", type_code::describe(message.code())));
        }
        if !size.is_multiple_of(T::SHAPE.data_size) {
            return Err(format!("is no whole number of {shape}"));
        }
        Ok(size / T::SHAPE.data_size)
    }
}

#[cold]
pub(super) fn refusal(envelope: Envelope, reason: String) -> ErrorKind {
    ErrorKind::Refused {
        sender: envelope.source(),
        tag: envelope.tag(),
        size: envelope.size(),
        reason,
    }
}
