//! A message that has been matched and not yet received.

use std::any::Any;
use std::rc::Rc;

use super::background::leave_running;
use crate::address::Envelope;
use crate::ffi::message::{Matched, Parked};
use crate::ffi::request::{Request, Status};
use crate::lifecycle::failure::OrFail;
use crate::process;
use crate::progress::scheduler::Task;
use crate::protocol::type_code::TypeCode;

/// A matched message. Its sender may be waiting, so it must be received or discarded.
#[derive(Debug)]
#[must_use]
pub struct Message {
    pub(super) matched: Matched,
    /// Its place among the messages of its mailbox.
    pub(super) arrival: u64,
    /// Whether its sender waits to hear that a receive has taken it.
    pub(super) is_synchronous: bool,
}

/// What a receive keeps of its message, to be able to [put it back](crate::Mailbox::put_back).
#[derive(Clone, Copy, Debug)]
pub struct Stub {
    status: Status,
    arrival: u64,
}

impl Stub {
    /// The message's sender, its tag and its size.
    #[inline]
    pub fn envelope(&self) -> Envelope {
        envelope_of(self.status)
    }

    /// The same message, with its bytes in `parked`.
    pub fn with(self, parked: Rc<dyn Parked>) -> Message {
        let matched = Matched::in_memory_of(self.status, parked);
        Message { matched, arrival: self.arrival, is_synchronous: false }
    }
}

#[inline]
pub(super) fn envelope_of(Status { source, tag, size }: Status) -> Envelope {
    Envelope::new(source, TypeCode::split(tag).1, size)
}

impl Message {
    /// Its sender, its tag and its size.
    #[inline]
    pub fn envelope(&self) -> Envelope {
        envelope_of(self.matched.status)
    }

    /// The type that it was sent as.
    #[inline]
    pub fn code(&self) -> TypeCode {
        TypeCode::split(self.matched.status.tag).0
    }

    /// All of it but its bytes.
    #[inline]
    pub fn stub(&self) -> Stub {
        Stub { status: self.matched.status, arrival: self.arrival }
    }

    /// Whether its receive can start. That of a parked message must wait for the earlier one.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.matched.parked().is_none_or(|parked| parked.bytes().is_some())
    }

    /// Where its bytes are, if it is parked in a `P`.
    #[inline]
    pub fn parked<P: Parked>(&self) -> Option<&P> {
        (self.matched.parked()? as &dyn Any).downcast_ref()
    }

    /// Has `receive` start to receive it, and leaves it here, parked in what that gives.
    pub fn park(&mut self, receive: impl FnOnce(Self) -> Rc<dyn Parked>) {
        let status = self.matched.status;
        let matched = std::mem::replace(&mut self.matched, Matched::received(status, Vec::new()));
        self.matched = Matched::in_memory_of(status, receive(Self { matched, ..*self }));
    }

    /// Starts to receive its bytes. If they are padded structs, these then need
    /// [`restore_padding`](crate::restore_padding).
    ///
    /// # Safety
    ///
    /// It [is ready](Self::is_ready). `start` has room for its size, and is left to MPI until the
    /// request is done.
    #[inline]
    pub unsafe fn start_receive(self, start: *mut u8) -> Request {
        let recycle = |bytes| process::with(|process| process.spare_room.set(bytes));
        // SAFETY: by the caller's promise.
        unsafe { self.matched.start_receive(start, recycle) }.or_fail()
    }

    /// Receives it in the background and throws it away, so that its sender finishes.
    pub fn discard(self) -> Rc<dyn Task> {
        if self.matched.parked().is_some() {
            return leave_running(Request::default(), Vec::new());
        }
        // Open MPI overruns a shorter buffer, so the message needs all of its room.
        let mut room: Vec<u8> = Vec::with_capacity(self.matched.status.size);
        // SAFETY: the task owns the room, and the scheduler keeps it until the request is done.
        let request = unsafe { self.start_receive(room.as_mut_ptr()) };
        leave_running(request, room)
    }
}
