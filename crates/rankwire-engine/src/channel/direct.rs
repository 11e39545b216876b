//! Blocking receives that post a real `MPI_Irecv`.
//!
//! For a short message that is much faster than a matched probe, for which Open MPI queues and
//! copies the message first. But a plain receive must take any tag, as the type is in the tag, and it
//! is posted before the size is known. A long message would overrun its room, or hold it up until the
//! sender calls MPI again. So a sender [signals](crate::protocol::ledger::Signal::LongMessages) before
//! its long messages begin, and the receive gets that signal and never what is behind it.

use std::fmt::Display;
use std::ptr::slice_from_raw_parts_mut;

use super::mailbox::Mailbox;
use super::message::{Message, envelope_of};
use crate::address::{Envelope, Source, Tag};
use crate::ffi::faults::Faults;
use crate::ffi::message::Matched;
use crate::ffi::request::{Cancellable, Status};
use crate::lifecycle::failure::OrFail;
use crate::process;
use crate::progress::stall::Waited;
use crate::progress::wait::wait;
use crate::protocol::ledger::LONGEST_SHORT;
use crate::protocol::matcher::fits;
use crate::protocol::type_code::TypeCode;

/// One in so many direct receives is left to the matcher. That drains the messages that do not fit
/// from MPI's queue, which each direct receive searches.
const MATCHER_EVERY: u32 = 64;

impl Mailbox {
    /// Waits for the next message of `source`, if that is sure to be short.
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
        let is_short = self.codes.has_signals() && self.ledger.borrow().sends_only_short(source);
        if !is_short || self.matcher.borrow().has_messages() {
            return None;
        }
        let mut room = process::with(|process| process.spare_room.take());
        room.clear();
        room.reserve_exact(LONGEST_SHORT);
        let bytes = slice_from_raw_parts_mut(room.as_mut_ptr(), LONGEST_SHORT);
        // SAFETY: a longer message has a signal before it.
        let Some(status) = (unsafe { self.receive(source, Tag::Any, bytes, awaited) }) else {
            process::with(|process| process.spare_room.set(room));
            return None;
        };
        // SAFETY: MPI has written these bytes.
        unsafe { room.set_len(status.size) };
        let (envelope, message) =
            (envelope_of(status), self.admit(Matched::received(status, room)));
        if fits(source, tag, envelope.source(), envelope.tag()) {
            return Some(self.hand_out(message));
        }
        self.matcher.borrow_mut().queue(envelope.source(), envelope.tag(), message);
        None
    }

    /// Waits for a message, and has MPI put it at the start of `room`.
    ///
    /// Gives nothing if this receive must go through the matcher: if an earlier one is posted, a
    /// message that fits is queued, a signal has come, the wait has become long, or this MPI would
    /// lose the message.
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
        let source = match source {
            Source::Rank(rank) => Some(rank),
            Source::Any if Faults::get().any_source_loses_messages => return None,
            Source::Any => None,
        };
        let tag = if let Tag::Only(tag) = tag { Some(TypeCode::UNTYPED.join(tag)) } else { None };
        // SAFETY: by the caller's promise. The wait neither returns nor unwinds before the end.
        let request = unsafe { self.comm.start_receive(source, tag, room) }.or_fail();
        let mut receive = Cancellable::new(request);
        wait(awaited, |waited| receive.poll(waited != Waited::Briefly).then_some(()));
        let status = receive.outcome()?;
        (!self.count_match(status)).then_some(status)
    }
}
