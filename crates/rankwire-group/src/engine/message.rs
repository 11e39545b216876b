//! A message that has been matched and not yet received.

use std::rc::Rc;

use super::progress::{self, Task};
use super::type_code;
use crate::failure::OrFail;
use crate::ffi::{Matched, Request, Span};
use crate::{Envelope, ErrorKind};

/// A matched message. Its sender may be waiting, so it must be received or discarded.
#[derive(Debug)]
#[must_use]
pub struct Message(pub(super) Matched);

impl Message {
    /// Its sender, its tag and its size.
    #[inline]
    pub fn envelope(&self) -> Envelope {
        Envelope::new(self.0.source, type_code::split(self.0.tag).0, self.0.size)
    }

    #[inline]
    pub(crate) fn code(&self) -> u32 {
        type_code::split(self.0.tag).1
    }

    /// Whether it only keeps the turn of a message that has been opened. It holds no data.
    #[inline]
    pub fn is_stand_in(&self) -> bool {
        self.0.is_stand_in()
    }

    /// Starts to receive it.
    ///
    /// # Safety
    ///
    /// `span` holds exactly the message's size in data, and is left to MPI until the request is
    /// done.
    #[inline]
    pub unsafe fn start_receive(self, span: &Span) -> Result<Request, ErrorKind> {
        // SAFETY: by the caller's promise.
        unsafe { self.0.start_receive(span) }
    }

    /// Receives it without running the loop. Only for a message so small that it has arrived whole.
    ///
    /// # Safety
    ///
    /// `span` holds exactly the message's size in data, and may be written.
    #[inline]
    pub unsafe fn receive_now(self, span: &Span) -> Result<(), ErrorKind> {
        // SAFETY: by the caller's promise.
        unsafe { self.0.receive(span) }
    }

    /// Receives it in the loop and throws it away, so that its sender finishes.
    pub fn discard(self) -> Rc<dyn Task> {
        // Open MPI overruns a shorter buffer, so the message needs all of its room.
        let mut room: Vec<u8> = Vec::with_capacity(self.0.size);
        let span = Span::bytes(room.as_mut_ptr(), self.0.size).or_fail();
        // SAFETY: the task owns the room, and the loop keeps the task until the request is done.
        let request = unsafe { self.start_receive(&span) }.or_fail();
        let task: Rc<dyn Task> = Rc::new(Discard { request, _room: room });
        progress::register(Rc::clone(&task));
        task
    }
}

struct Discard {
    request: Request,
    _room: Vec<u8>,
}

impl Task for Discard {
    fn advance(&self) -> bool {
        self.request.test()
    }
}
