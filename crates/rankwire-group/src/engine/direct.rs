//! A blocking receive that MPI matches itself, on a wire whose messages have a known bound.
//!
//! A matched probe makes Open MPI queue and copy each message first, which costs a small one about
//! as much as its trip. While the matcher has no receive that must come first and no message that
//! fits, MPI picks the very message that the matcher would.

use std::fmt::Display;

use super::progress;
use super::type_code::{self, UNTYPED};
use super::wire::Wire;
use crate::failure::OrFail;
use crate::ffi::{DirectReceive, Span};
use crate::{Envelope, Source, Tag};

/// The first of every so many receives goes through the matcher. That drains what does not fit from
/// MPI's queue, which each direct receive searches.
const MATCHER_EVERY: u32 = 64;

impl Wire {
    /// Waits for a message, and receives it into the start of `room`. Gives nothing if this receive
    /// must go through the matcher, as one whose wait has become long must.
    ///
    /// # Safety
    ///
    /// `room` is at most `i32::MAX` bytes, and may be written.
    /// Every message on this wire is [`UNTYPED`], and no longer than it.
    #[inline]
    pub unsafe fn receive_directly(
        &self,
        (source, tag): (Source, Tag),
        room: &Span,
        awaited: &dyn Display,
    ) -> Option<Envelope> {
        let turn = self.direct_receives.replace((self.direct_receives.get() + 1) % MATCHER_EVERY);
        if turn == 0 || !self.is_clear_for(source, tag) {
            return None;
        }
        let source = if let Source::Rank(rank) = source { Some(rank) } else { None };
        let tag = if let Tag::Only(tag) = tag { Some(type_code::join(tag, UNTYPED)) } else { None };
        // SAFETY: by the caller's promise. The wait neither returns nor unwinds before the end.
        let mut receive = unsafe { DirectReceive::start(&self.comm, source, tag, room) }.or_fail();
        let (source, tag, size) = progress::wait(awaited, |long| receive.poll(long).or_fail())?;
        self.note_match(source, tag).then(|| Envelope::new(source, type_code::split(tag).0, size))
    }
}
