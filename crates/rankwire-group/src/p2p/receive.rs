//! Blocking receives and probes.

use std::time::Duration;

use rankwire_engine::{Envelope, Error, Operation, Source, Tag, refusal, restore_padding, room};
use rankwire_layout::Element;

use super::expected::ExpectedType;
use crate::group::Group;

impl Group {
    /// Receives a message into the start of `buffer`. [`Envelope::count`] says how many elements came.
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
        Destination::Slice(buffer).receive(&Operation::begin(self, "recv_into")?.with(source, tag)?)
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
        Destination::Vector(vector).receive(&Operation::begin(self, "recv_vec")?.with(source, tag)?)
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

    /// [`probe`](Self::probe) for at most `timeout`.
    pub fn probe_timeout(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
        timeout: Duration,
    ) -> Result<Option<Envelope>, Error> {
        let operation = Operation::begin(self, "probe_timeout")?.with(source, tag)?;
        let found = operation
            .probe_timeout(timeout, |source, tag| operation.mailbox().peek(source, tag))?;
        Ok(found.inspect(|&envelope| operation.trace_received(&"u8", envelope)))
    }

    /// [`probe`](Self::probe) without waiting.
    pub fn try_probe(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Envelope>, Error> {
        let operation = Operation::begin(self, "try_probe")?.with(source, tag)?;
        let (source, tag) = operation.peer();
        let found = operation.poll(|_| operation.mailbox().peek(source, tag));
        Ok(found.inspect(|&envelope| operation.trace_received(&"u8", envelope)))
    }
}

/// Where a blocking receive puts its message.
pub(super) enum Destination<'a, T> {
    Slice(&'a mut [T]),
    Vector(&'a mut Vec<T>),
}

impl<T: Element> Destination<'_, T> {
    #[inline]
    pub(super) fn receive(mut self, operation: &Operation<'_>) -> Result<Envelope, Error> {
        let message = operation.receive_message()?;
        let envelope = message.envelope();
        let fitting =
            ExpectedType::of::<T>(operation.mailbox()).count::<T>(&message).and_then(|len| {
                match &self {
                    Self::Slice(slice) if slice.len() < len => {
                        Err(format!("has {len} elements, but the buffer holds {}", slice.len()))
                    }
                    _ => Ok(len),
                }
            });
        let len = match fitting {
            Ok(len) => len,
            Err(reason) => {
                let discard = message.discard();
                operation.wait(|_| discard.advance().then_some(()));
                return Err(operation.error(refusal(envelope, reason)));
            }
        };
        let elements: *mut [T] = match &mut self {
            Self::Slice(slice) => &raw mut slice[..len],
            Self::Vector(vector) => room(vector, len),
        };
        // SAFETY: there is room, and the wait neither returns nor unwinds before it is filled.
        unsafe {
            let request = message.start_receive(elements.cast());
            operation.finish(&request);
            restore_padding(elements);
        }
        if let Self::Vector(vector) = self {
            // SAFETY: the fields of `len` elements have been written.
            unsafe { vector.set_len(len) };
        }
        operation.trace_received(T::SHAPE, envelope);
        Ok(envelope)
    }
}
