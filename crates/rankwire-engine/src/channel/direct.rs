//! Blocking receives that post a real `MPI_Irecv`.
//!
//! For a short message that is much faster than a matched probe, for which Open MPI queues and
//! copies the message first. But the receive is posted before the size is known, and Open MPI overruns
//! a buffer that is too short. So a sender announces every message over [`LONGEST_UNANNOUNCED`] bytes
//! by a signal just before it. The receive takes any tag, so it gets that signal and never the
//! message behind it.

use std::fmt::Display;
use std::ptr::slice_from_raw_parts_mut;

use super::buffers::LONGEST_UNANNOUNCED;
use super::mailbox::Mailbox;
use super::message::{Message, envelope_of};
use crate::address::{Envelope, Source, Tag};
use crate::ffi::message::Matched;
use crate::ffi::request::{Cancellable, Status};
use crate::lifecycle::failure::OrFail;
use crate::process;
use crate::progress::stall::Waited;
use crate::progress::wait::wait;
use crate::protocol::matcher::fits;
use crate::protocol::type_code::TypeCode;

/// One in so many direct receives is left to the matcher. That drains the messages that do not fit
/// from MPI's queue, which each direct receive searches.
const MATCHER_EVERY: u32 = 64;

impl Mailbox {
    /// Waits for the next message of `source`, in the room that the process keeps for it.
    ///
    /// Gives nothing if the receive must go through the matcher, as for
    /// [`receive_directly`](Self::receive_directly), or if that message has another tag.
    #[inline]
    pub(crate) fn match_directly(
        &self,
        source: Source,
        tag: Tag,
        awaited: &dyn Display,
    ) -> Option<Message> {
        // While messages are queued, the next one is likely to have another tag too.
        let is_safe = self.codes.has_signals() && !self.ledger.borrow().expects_long_message();
        if !is_safe || self.matcher.borrow().has_messages() {
            return None;
        }
        let mut room = process::with(|process| process.message_buffers.take_room());
        let bytes = slice_from_raw_parts_mut(room.as_mut_ptr(), LONGEST_UNANNOUNCED);
        // SAFETY: no message without an announcement is longer than the room.
        if let Some(status) = unsafe { self.receive(source, Tag::Any, bytes, awaited) } {
            // SAFETY: MPI has written these bytes.
            unsafe { room.set_len(status.size) };
            let envelope = envelope_of(status);
            if fits(source, tag, envelope.source(), envelope.tag()) {
                return Some(Message(Matched::received(status, room)));
            }
            let copy = process::with(|process| process.message_buffers.copy(&room));
            let message = Message(Matched::received(status, copy));
            self.matcher.borrow_mut().queue(envelope.source(), envelope.tag(), message);
        }
        process::with(|process| process.message_buffers.put_back(room));
        None
    }

    /// Waits for a message, and has MPI put it at the start of `room`.
    ///
    /// Gives nothing if this receive must go through the matcher: if an earlier one is posted, a
    /// message that fits is queued, a signal has come, or the wait has become long.
    ///
    /// # Safety
    ///
    /// Every message of this mailbox is untyped, and no longer than `room`.
    #[inline(always)]
    pub(crate) unsafe fn receive_directly(
        &self,
        source: Source,
        tag: Tag,
        room: &mut [u8],
        awaited: &dyn Display,
    ) -> Option<Envelope> {
        if self.matcher.borrow().has_messages() && self.peek_queued(source, tag).is_some() {
            return None;
        }
        // SAFETY: by the caller's promise.
        unsafe { self.receive(source, tag, room, awaited) }.map(envelope_of)
    }

    /// # Safety
    ///
    /// `room` may be written, and is long enough for whichever message MPI matches. With a `tag`,
    /// that is an untyped one.
    #[inline(always)]
    unsafe fn receive(
        &self,
        source: Source,
        tag: Tag,
        room: *mut [u8],
        awaited: &dyn Display,
    ) -> Option<Status> {
        let turn = self.direct_receives.replace((self.direct_receives.get() + 1) % MATCHER_EVERY);
        if turn == 0 || self.matcher.borrow().has_receives() {
            return None;
        }
        let source = if let Source::Rank(rank) = source { Some(rank) } else { None };
        let tag = if let Tag::Only(tag) = tag { Some(TypeCode::UNTYPED.join(tag)) } else { None };
        // SAFETY: by the caller's promise. The wait neither returns nor unwinds before the end.
        let request = unsafe { self.comm.start_receive(source, tag, room) }.or_fail();
        let mut receive = Cancellable::new(request);
        let status = wait(awaited, |waited| receive.poll(waited != Waited::Briefly))?;
        (!self.count_match(status)).then_some(status)
    }
}
