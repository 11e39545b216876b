//! A head on its way into a buffer.

use rankwire_codec::hooks::Head;
use rankwire_group::hooks::{Message, Operation, Request, Span};
use rankwire_group::{self as group, Envelope, Source, Tag};

use super::{Link, or_fail};

/// MPI sends a message of this size at once, so receiving it waits for nobody.
const ARRIVES_WHOLE: usize = 256;
/// Up to this length, a blocking receive makes room for the longest head before one has come.
const ROOM_IN_ADVANCE: usize = 1 << 20;

/// A matched head. It must not be dropped before it [is here](Self::is_here).
#[derive(Debug)]
pub(crate) struct Arrival {
    /// That of the MPI message.
    envelope: Envelope,
    /// As long as the longest head that it has held, so that it is zeroed only once.
    pub(crate) buffer: Vec<u8>,
    request: Request,
}

impl Arrival {
    #[inline]
    pub(super) fn is_here(&self) -> bool {
        self.request.test()
    }

    pub(super) fn source(&self) -> usize {
        self.envelope.source()
    }

    /// The head, which is here.
    #[inline]
    pub(crate) fn head(&self) -> Head<'_> {
        // Only a dispatcher of the same format can have written it, and without its sizes, nobody
        // could release the sender.
        or_fail(Head::parse(&self.buffer[..self.envelope.size()]))
    }

    /// The envelope of the value that `head` begins.
    #[inline]
    pub(crate) fn envelope(&self, head: &Head<'_>) -> Envelope {
        Envelope::new(self.envelope.source(), self.envelope.tag(), head.payload_len())
    }
}

impl Link {
    /// Waits for the next head for the operation's peer and tag, until it is here.
    #[inline]
    pub(crate) fn await_head(&self, operation: &Operation<'_>) -> Result<Arrival, group::Error> {
        let longest = self.framing.threshold.saturating_add(Head::LONG_LEN);
        if longest <= ROOM_IN_ADVANCE {
            let mut buffer = self.head_buffer(longest);
            let room = or_fail(Span::bytes(buffer.as_mut_ptr(), longest));
            // SAFETY: only heads travel on this wire, and all members have the same threshold.
            match unsafe { self.wire.receive_directly(operation.peer(), &room, operation) } {
                Some(envelope) => {
                    return Ok(Arrival { envelope, buffer, request: Request::default() });
                }
                None => self.heads.put_bytes(buffer),
            }
        }
        Ok(self.receive_head(operation, operation.match_message()?))
    }

    /// Waits until a matched head is here.
    pub(crate) fn receive_head(&self, operation: &Operation<'_>, message: Message) -> Arrival {
        // SAFETY: the wait neither returns nor unwinds before the head is here.
        let arrival = unsafe { self.arrival(message) };
        operation.wait(|_| arrival.is_here().then_some(()));
        arrival
    }

    /// A buffer of at least `len` bytes.
    #[inline]
    pub(crate) fn head_buffer(&self, len: usize) -> Vec<u8> {
        let buffer = self.heads.take();
        if buffer.len() < len { vec![0; len] } else { buffer }
    }

    /// Starts to receive a head, unless a probe has.
    ///
    /// # Safety
    ///
    /// The arrival is kept until it is here.
    #[inline]
    pub(super) unsafe fn arrival(&self, message: Message) -> Arrival {
        let envelope = message.envelope();
        if message.is_stand_in() {
            return self.take_probed(envelope);
        }
        let (mut buffer, len) = (self.head_buffer(envelope.size()), envelope.size());
        let span = or_fail(Span::bytes(buffer.as_mut_ptr(), len));
        // SAFETY: the span has the message's size, and the caller keeps its buffer.
        let request = or_fail(unsafe {
            if len <= ARRIVES_WHOLE {
                message.receive_now(&span).map(|()| Request::default())
            } else {
                message.start_receive(&span)
            }
        });
        Arrival { envelope, buffer, request }
    }

    #[cold]
    fn take_probed(&self, envelope: Envelope) -> Arrival {
        let arrival = self.probed.borrow_mut().remove(&(envelope.source(), envelope.tag()));
        or_fail(arrival.ok_or("the head of a probed message is lost"))
    }

    /// Reads the head of the earliest message that fits, and leaves the message in its place.
    /// Gives nothing until that head is here.
    pub(crate) fn peek(&self, source: Source, tag: Tag) -> Option<Envelope> {
        let first = self.wire.peek(source, tag)?;
        let (message, key) = (self.wire.open_queued(source, tag)?, (first.source(), first.tag()));
        if !message.is_stand_in() {
            // SAFETY: it stays in the link until the stand-in is received or, at the close,
            // discarded. The wire keeps the link that long.
            let arrival = unsafe { self.arrival(message) };
            self.probed.borrow_mut().insert(key, arrival);
        }
        let probed = self.probed.borrow();
        let arrival = probed.get(&key).filter(|arrival| arrival.is_here())?;
        Some(arrival.envelope(&arrival.head()))
    }
}
