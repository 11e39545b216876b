//! Blocking receives.

use std::any::type_name;
use std::rc::Rc;

use rankwire_codec::hooks::{Head, decode_whole, decode_whole_into};
use rankwire_codec::{self as codec, Decode};
use rankwire_engine::{Envelope, Operation, Source, Tag, uninterrupted};

use crate::transfer::head::MatchedHead;
use crate::transfer::receiving::Outcome;
use crate::transfer::target::{Target, ValueTarget};
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Receives a value of any size. The envelope says who sent it, and with which tag.
    ///
    /// # Errors
    ///
    /// If the message holds another type, is over a [limit](crate::Options::with_limits) or cannot
    /// be decoded. It is then discarded, and its sender finishes.
    ///
    /// Also if every rank that could send it has finished or dropped the dispatcher.
    #[inline]
    pub fn recv<T: Decode>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(T, Envelope), Error> {
        let operation = Operation::begin(&self.endpoint.group, "recv")?.with(source, tag)?;
        self.receive(&operation, self.endpoint.link.await_head(&operation)?)
    }

    /// [`recv`](Self::recv) into a value whose allocations are reused, which is several times
    /// faster for large ones.
    ///
    /// # Errors
    ///
    /// As for `recv`. After the wrong type or a message over the size limit, `value` is untouched.
    /// After any other error it is valid, but may be partly overwritten.
    #[inline]
    pub fn recv_into<T: Decode>(
        &self,
        value: &mut T,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        let operation = Operation::begin(&self.endpoint.group, "recv_into")?.with(source, tag)?;
        self.receive_into(&operation, self.endpoint.link.await_head(&operation)?, value)
    }

    #[inline]
    pub(super) fn receive<T: Decode>(
        &self,
        operation: &Operation<'_>,
        matched: MatchedHead,
    ) -> Result<(T, Envelope), Error> {
        let limits = self.endpoint.link.framing.limits;
        let (envelope, value) = match self.read(matched, |head| decode_whole(head, limits)) {
            Read::Whole(envelope, value) => (envelope, value),
            Read::Begun(matched) => {
                let target = Rc::new(ValueTarget::owning(None));
                let (envelope, result) = self.receive_body(operation, matched, target.clone());
                (envelope, result.map(|()| target.take()))
            }
        };
        Ok((conclude::<T, _>(operation, envelope, value)?, envelope))
    }

    #[inline]
    pub(super) fn receive_into<T: Decode>(
        &self,
        operation: &Operation<'_>,
        matched: MatchedHead,
        value: &mut T,
    ) -> Result<Envelope, Error> {
        let limits = self.endpoint.link.framing.limits;
        let (envelope, result) =
            match self.read(matched, |head| decode_whole_into(value, head, limits)) {
                Read::Whole(envelope, result) => (envelope, result),
                Read::Begun(matched) => {
                    self.receive_body(operation, matched, Rc::new(ValueTarget::borrowing(value)))
                }
            };
        conclude::<T, _>(operation, envelope, result).map(|()| envelope)
    }

    /// Decodes a head that is the whole message, which allocates nothing.
    #[inline]
    fn read<R>(
        &self,
        matched: MatchedHead,
        decode: impl FnOnce(&Head<'_>) -> Result<R, codec::Error>,
    ) -> Read<R> {
        let head = matched.parse();
        if !matched.is_all(&head) {
            return Read::Begun(matched);
        }
        self.endpoint.receives.note_matched(matched.envelope(&head));
        let (envelope, result) = (matched.envelope(&head), decode(&head));
        self.endpoint.link.heads.put_bytes(matched.buffer);
        if result.is_ok() {
            self.endpoint.link.tally.received(envelope.size(), false);
        }
        Read::Whole(envelope, result)
    }

    fn receive_body(
        &self,
        operation: &Operation<'_>,
        matched: MatchedHead,
        target: Rc<dyn Target + '_>,
    ) -> Outcome {
        uninterrupted(|| {
            // SAFETY: nothing returns or unwinds from here before the receive is finished.
            let receive = unsafe { self.endpoint.receives.to(target) };
            receive.begin(matched);
            operation.wait(|_| receive.poll())
        })
    }
}

enum Read<R> {
    Whole(Envelope, Result<R, codec::Error>),
    Begun(MatchedHead),
}

/// Traces the receive of a `T`, or words its refusal.
#[inline]
pub(super) fn conclude<T, R>(
    operation: &Operation<'_>,
    envelope: Envelope,
    result: Result<R, codec::Error>,
) -> Result<R, Error> {
    let result = result.map_err(|cause| Error::refused(operation.place(), envelope, cause))?;
    operation.trace_received(&type_name::<T>(), envelope);
    Ok(result)
}
