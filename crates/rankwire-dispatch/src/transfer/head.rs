//! A head on its way into a buffer.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankwire_codec::Error;
use rankwire_codec::hooks::Head;
use rankwire_engine::{Envelope, OrFail, Parked, Request};

use super::target::Target;

/// A head that has been matched. It must not be dropped before it [is here](Self::is_here).
pub(crate) struct MatchedHead {
    /// That of the MPI message.
    pub(super) message: Envelope,
    /// As long as the longest head that it has held, so that it is zeroed only once.
    pub(crate) buffer: Vec<u8>,
    pub(super) request: Request,
    /// There if a receive has read this head and put it back. That one gets the body from MPI.
    pub(super) handover: Option<Handover>,
}

/// Where a receive that has put its message back leaves the body, or why it has refused it.
pub(super) type Handover = Rc<Cell<Option<Result<Landed, Error>>>>;

/// A body as it has arrived, in the memory of a value that has not been finished.
#[derive(Default)]
pub(super) struct Landed {
    /// The front, if it travels in the body.
    pub(super) front: Vec<u8>,
    pub(super) parts: Vec<*const [u8]>,
    pub(super) _owner: Option<Rc<dyn Target>>,
}

/// A head in its message's place in the mailbox: a probe has read it, or a receive has put it back.
pub(super) struct ParkedHead(pub(super) RefCell<Option<MatchedHead>>);

// SAFETY: the buffer is the message's. It is taken out only as the message is consumed.
unsafe impl Parked for ParkedHead {
    fn bytes(&self) -> Option<*const u8> {
        self.0.borrow().as_ref().filter(|head| head.is_here()).map(|head| head.buffer.as_ptr())
    }
}

impl MatchedHead {
    #[inline]
    pub(super) fn new(message: Envelope, buffer: Vec<u8>, request: Request) -> Self {
        Self { message, buffer, request, handover: None }
    }

    pub(super) fn parked(self) -> Rc<ParkedHead> {
        Rc::new(ParkedHead(RefCell::new(Some(self))))
    }

    /// Whether `head`, its own, is all that there is to the message's receive.
    #[inline]
    pub(crate) fn is_all(&self, head: &Head<'_>) -> bool {
        head.body_len() == 0 && head.ticket() == 0 && self.handover.is_none()
    }

    #[inline]
    pub(super) fn is_here(&self) -> bool {
        self.request.test()
    }

    /// The head, which is here.
    #[inline(always)]
    pub(crate) fn parse(&self) -> Head<'_> {
        // Only a dispatcher of the same format can have written it. Were it damaged, the size of
        // its body would be unknown, and its sender could never finish.
        Head::parse(&self.buffer[..self.message.size()]).or_fail()
    }

    /// The envelope of the value that `head` begins.
    #[inline]
    pub(crate) fn envelope(&self, head: &Head<'_>) -> Envelope {
        Envelope::new(self.message.source(), self.message.tag(), head.payload_len())
    }
}
