//! Matching heads, for receives and for probes.

use rankwire_codec::hooks::Head;
use rankwire_engine::{self as engine, Envelope, Message, Operation, OrFail, Request, Source, Tag};

use super::head::{MatchedHead, ParkedHead};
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
                    return Ok(MatchedHead::new(message, buffer, Request::default()));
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

    /// Starts to receive a head, unless it is parked.
    ///
    /// # Safety
    ///
    /// The result is kept until it is here.
    #[inline]
    pub(super) unsafe fn start_head(&self, message: Message) -> MatchedHead {
        let envelope = message.envelope();
        if let Some(ParkedHead(head)) = message.parked() {
            return head.take().ok_or("the head of a parked message is lost").or_fail();
        }
        let mut buffer = self.head_buffer(envelope.size());
        // SAFETY: the buffer has room for the message, and the caller keeps it.
        let request = unsafe { message.start_receive(buffer.as_mut_ptr()) };
        MatchedHead::new(envelope, buffer, request)
    }

    /// Reads the head of the earliest message that fits, and leaves the message in its place.
    /// Gives nothing until that head is here.
    pub(crate) fn peek(&self, source: Source, tag: Tag) -> Option<Envelope> {
        self.mailbox.peek(source, tag)?;
        // SAFETY: the mailbox keeps it until it is received or, at the close, discarded.
        self.mailbox.with_queued(source, tag, |message| unsafe { self.look_into(message) })?
    }

    /// Reads the head of `message`, and parks it there. Gives its value's envelope once it is here.
    ///
    /// # Safety
    ///
    /// The message is kept until then.
    pub(crate) unsafe fn look_into(&self, message: &mut Message) -> Option<Envelope> {
        if message.parked::<ParkedHead>().is_none() {
            // SAFETY: the message keeps the head, and the caller the message.
            message.park(|message| unsafe { self.start_head(message) }.parked());
        }
        let parked = message.parked::<ParkedHead>()?.0.borrow();
        let head = parked.as_ref().filter(|head| head.is_here())?;
        Some(head.envelope(&head.parse()))
    }
}
