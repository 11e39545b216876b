//! Matching heads, for receives and for probes.

use rankwire_codec::hooks::Head;
use rankwire_engine::{self as engine, Envelope, Message, Operation, OrFail, Request, Source, Tag};

use super::head::MatchedHead;
use super::link::Link;

/// Up to this length, a blocking receive makes room for the longest head before one has come.
const ROOM_IN_ADVANCE: usize = 1 << 20;

impl Link {
    /// Waits for the next head for the operation's peer and tag, until it is here.
    #[inline(always)]
    pub(crate) fn await_head(
        &self,
        operation: &Operation<'_>,
    ) -> Result<MatchedHead, engine::Error> {
        let longest = self.framing.threshold.saturating_add(Head::LONG_LEN);
        if longest <= ROOM_IN_ADVANCE {
            let mut buffer = self.head_buffer(longest);
            // SAFETY: only heads go to this mailbox, and all members have the same threshold.
            match unsafe { operation.receive_directly(&mut buffer[..longest]) } {
                Some(message) => {
                    return Ok(MatchedHead { message, buffer, request: Request::default() });
                }
                None => self.heads.put_bytes(buffer),
            }
        }
        Ok(self.receive_head(operation, operation.match_message()?))
    }

    /// Waits until a matched head is here.
    pub(crate) fn receive_head(&self, operation: &Operation<'_>, message: Message) -> MatchedHead {
        // SAFETY: the wait neither returns nor unwinds before the head is here.
        let head = unsafe { self.start_head(message) };
        operation.finish(&head.request);
        head
    }

    /// Starts to receive a head, unless a probe has.
    ///
    /// # Safety
    ///
    /// The result is kept until it is here.
    #[inline]
    pub(super) unsafe fn start_head(&self, message: Message) -> MatchedHead {
        let envelope = message.envelope();
        if message.is_placeholder() {
            return self.take_probed(envelope);
        }
        let mut buffer = self.head_buffer(envelope.size());
        // SAFETY: the buffer has room for the message, and the caller keeps it.
        let request = unsafe { message.start_receive(buffer.as_mut_ptr()) };
        MatchedHead { message: envelope, buffer, request }
    }

    #[cold]
    fn take_probed(&self, envelope: Envelope) -> MatchedHead {
        let head = self.probed.borrow_mut().remove(&(envelope.source(), envelope.tag()));
        head.ok_or("the head of a probed message is lost").or_fail()
    }

    /// Reads the head of the earliest message that fits, and leaves the message in its place.
    /// Gives nothing until that head is here.
    pub(crate) fn peek(&self, source: Source, tag: Tag) -> Option<Envelope> {
        let first = self.mailbox.peek(source, tag)?;
        let message = self.mailbox.take_keeping_place(source, tag)?;
        let key = (first.source(), first.tag());
        if !message.is_placeholder() {
            // SAFETY: it stays in the link until the placeholder is received or, at the close,
            // discarded. The mailbox keeps the link that long.
            let head = unsafe { self.start_head(message) };
            self.probed.borrow_mut().insert(key, head);
        }
        let probed = self.probed.borrow();
        let head = probed.get(&key).filter(|head| head.is_here())?;
        Some(head.envelope(&head.parse()))
    }
}
