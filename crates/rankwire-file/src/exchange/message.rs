//! Messages in flight. Each is kept until it is done; dropping one earlier ends the job.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use rankwire_group::hooks::{Request, Slot, Span, UNTYPED, fail};
use rankwire_group::{Source, Tag};

use super::pool::Pool;
use super::{Job, or_fail};

/// What a message holds. Between two ranks, those of one kind arrive in order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Head,
    /// The body of a write or of a read. A rank can be the client of its own client, but one
    /// exchange has bodies of only one direction.
    Body,
}

/// A request, and the buffer that MPI uses for it unless that is borrowed.
#[derive(Default)]
struct Transfer {
    request: Request,
    buffer: Vec<u8>,
}

impl Transfer {
    fn into_buffer(mut self) -> Vec<u8> {
        self.check_done();
        std::mem::take(&mut self.buffer)
    }

    fn check_done(&self) {
        if !self.request.test() {
            fail(&"collective I/O: a message was abandoned");
        }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.check_done();
    }
}

/// A message being sent.
pub(super) struct Outgoing(Transfer);

impl Outgoing {
    /// Sends the first `len` bytes of `buffer`.
    pub(super) fn owned(job: &Job<'_>, to: (usize, Kind), buffer: Vec<u8>, len: usize) -> Self {
        // SAFETY: the transfer owns the buffer, whose bytes do not move with it.
        let mut message = unsafe { Self::borrowed(job, to, NonNull::from(&buffer[..len])) };
        message.0.buffer = buffer;
        message
    }

    /// A body is sent synchronously, or small ones could pile up at their receiver without bound.
    ///
    /// # Safety
    ///
    /// `bytes` stay readable and unchanged until the message is done or dropped.
    pub(super) unsafe fn borrowed(
        job: &Job<'_>,
        (dest, kind): (usize, Kind),
        bytes: NonNull<[u8]>,
    ) -> Self {
        let span = or_fail(Span::bytes(bytes.as_ptr().cast(), bytes.len()));
        let (wire, synchronous) = (job.operation.wire(), matches!(kind, Kind::Body));
        // SAFETY: by the caller's promise, since a drop does not return before the request is done.
        let request = unsafe { wire.start_send((dest, kind as u32), UNTYPED, &span, synchronous) };
        Self(Transfer { request: or_fail(request), buffer: Vec::new() })
    }

    pub(super) fn is_done(&self) -> bool {
        self.0.request.test()
    }

    pub(super) fn recycle(self, pool: &mut Pool) {
        pool.give(self.0.into_buffer());
    }
}

/// A message being received.
pub(super) struct Incoming {
    /// Until it is matched.
    slot: Option<Slot>,
    /// Where it goes, if not into a buffer of its own.
    place: Option<NonNull<[u8]>>,
    transfer: Transfer,
    len: usize,
}

impl Incoming {
    /// Receives into a buffer of the pool.
    pub(super) fn buffered(job: &Job<'_>, (source, kind): (usize, Kind)) -> Self {
        let slot = job.operation.wire().post_slot(Source::Rank(source), Tag::Only(kind as u32));
        Self { slot: Some(slot), place: None, transfer: Transfer::default(), len: 0 }
    }

    /// Receives into the start of `place`.
    ///
    /// # Safety
    ///
    /// `place` stays writable, and is left to MPI, until the message is done or dropped.
    pub(super) unsafe fn placed(job: &Job<'_>, from: (usize, Kind), place: NonNull<[u8]>) -> Self {
        Self { place: Some(place), ..Self::buffered(job, from) }
    }

    /// Advances the message, and says whether it has arrived.
    pub(super) fn poll(&mut self, job: &Job<'_>, pool: &mut Pool) -> bool {
        if let Some(slot) = &self.slot {
            let Some(message) = job.operation.wire().poll_slot(slot, false) else { return false };
            let message = or_fail(message);
            (self.slot, self.len) = (None, message.envelope().size());
            let place = self.place.unwrap_or_else(|| {
                self.transfer.buffer = pool.take(self.len);
                NonNull::from(&mut self.transfer.buffer[..])
            });
            assert!(self.len <= place.len(), "a body is no longer than its share");
            let span = or_fail(Span::bytes(place.as_ptr().cast(), self.len));
            // SAFETY: the span has the message's size, and lies in a place that is left to MPI or
            // in a buffer that the transfer gives up only when the request is done.
            self.transfer.request = or_fail(unsafe { message.start_receive(&span) });
        }
        self.transfer.request.test()
    }

    /// The length of a message that has arrived.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The bytes of a message that has arrived, unless they have gone to their place.
    pub(super) fn bytes(&self) -> &[u8] {
        self.transfer.check_done();
        self.transfer.buffer.get(..self.len).unwrap_or_default()
    }

    pub(super) fn recycle(self, pool: &mut Pool) {
        pool.give(self.transfer.into_buffer());
    }
}
