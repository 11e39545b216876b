//! A message that has been matched and not yet received.

use std::rc::Rc;

use super::background::leave_running;
use crate::address::Envelope;
use crate::ffi::message::Matched;
use crate::ffi::request::{Request, Status};
use crate::lifecycle::failure::OrFail;
use crate::process;
use crate::progress::scheduler::Task;
use crate::protocol::type_code::TypeCode;

/// A matched message. Its sender may be waiting, so it must be received or discarded.
#[derive(Debug)]
#[must_use]
pub struct Message(pub(super) Matched);

#[inline]
pub(super) fn envelope_of(Status { source, tag, size }: Status) -> Envelope {
    Envelope::new(source, TypeCode::split(tag).1, size)
}

impl Message {
    /// Its sender, its tag and its size.
    #[inline]
    pub fn envelope(&self) -> Envelope {
        envelope_of(self.0.status)
    }

    /// The type that it was sent as.
    #[inline]
    pub fn code(&self) -> TypeCode {
        TypeCode::split(self.0.status.tag).0
    }

    /// Whether it only keeps the place of a message that has been taken out. It holds no data.
    #[inline]
    pub fn is_placeholder(&self) -> bool {
        self.0.is_placeholder()
    }

    /// Starts to receive its bytes. If they are padded structs, these then need
    /// [`restore_padding`](crate::restore_padding).
    ///
    /// # Safety
    ///
    /// `start` has room for the message's size, and is left to MPI until the request is done.
    #[inline]
    pub unsafe fn start_receive(self, start: *mut u8) -> Request {
        let recycle = |bytes| process::with(|process| process.spare_room.set(bytes));
        // SAFETY: by the caller's promise.
        unsafe { self.0.start_receive(start, recycle) }.or_fail()
    }

    /// Receives it in the background and throws it away, so that its sender finishes.
    pub fn discard(self) -> Rc<dyn Task> {
        // Open MPI overruns a shorter buffer, so the message needs all of its room.
        let mut room: Vec<u8> = Vec::with_capacity(self.0.status.size);
        // SAFETY: the task owns the room, and the scheduler keeps it until the request is done.
        let request = unsafe { self.start_receive(room.as_mut_ptr()) };
        leave_running(request, room)
    }
}
