//! Messages in flight. Each is kept until it is done; dropping one earlier ends the job.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use rankwire_group::hooks::{Request, Slot, Span, UNTYPED, fail};
use rankwire_group::{Source, Tag};

use super::context::{ExchangeContext, or_fail};
use super::pool::MessagePool;

/// What a message holds, and its tag. Between two ranks, messages of one kind arrive in order.
#[derive(Clone, Copy, Debug)]
pub(super) enum MessageKind {
    Descriptor,
    /// The bytes of a share. One tag serves both directions: in a write only clients send data,
    /// and in a read only aggregators do.
    Data,
}

/// An MPI request and its buffer. The buffer is empty if the request uses borrowed memory.
#[derive(Default)]
struct BufferedRequest {
    request: Request,
    buffer: Vec<u8>,
}

impl BufferedRequest {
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

impl Drop for BufferedRequest {
    fn drop(&mut self) {
        self.check_done();
    }
}

/// A message being sent.
pub(super) struct SendRequest(BufferedRequest);

impl SendRequest {
    /// Sends the first `len` bytes of `buffer`.
    pub(super) fn owned(
        context: &ExchangeContext<'_>,
        dest: usize,
        kind: MessageKind,
        buffer: Vec<u8>,
        len: usize,
    ) -> Self {
        // SAFETY: the message owns the buffer, whose bytes do not move with it.
        let mut message =
            unsafe { Self::borrowed(context, dest, kind, NonNull::from(&buffer[..len])) };
        message.0.buffer = buffer;
        message
    }

    /// Sends `bytes` without a copy. Data goes in synchronous mode, as small eager messages could
    /// otherwise pile up at their receiver without bound.
    ///
    /// # Safety
    ///
    /// `bytes` stay readable and unchanged until the message is done or dropped.
    pub(super) unsafe fn borrowed(
        context: &ExchangeContext<'_>,
        dest: usize,
        kind: MessageKind,
        bytes: NonNull<[u8]>,
    ) -> Self {
        let span = or_fail(Span::bytes(bytes.as_ptr().cast(), bytes.len()));
        let (wire, synchronous) = (context.operation.wire(), matches!(kind, MessageKind::Data));
        // SAFETY: by the caller's promise, since a drop does not return before the request is done.
        let request = unsafe { wire.start_send((dest, kind as u32), UNTYPED, &span, synchronous) };
        Self(BufferedRequest { request: or_fail(request), buffer: Vec::new() })
    }

    pub(super) fn is_done(&self) -> bool {
        self.0.request.test()
    }

    pub(super) fn recycle(self, pool: &mut MessagePool) {
        pool.give(self.0.into_buffer());
    }
}

/// A message being received.
pub(super) struct RecvRequest {
    /// The posted receive, until a message matches it.
    slot: Option<Slot>,
    /// The user memory to receive into. Without it, a buffer is taken from the pool.
    target: Option<NonNull<[u8]>>,
    pending: BufferedRequest,
    len: usize,
}

impl RecvRequest {
    /// Receives into a buffer of the pool.
    pub(super) fn buffered(
        context: &ExchangeContext<'_>,
        source: usize,
        kind: MessageKind,
    ) -> Self {
        let slot = context.operation.wire().post_slot(Source::Rank(source), Tag::Only(kind as u32));
        Self { slot: Some(slot), target: None, pending: BufferedRequest::default(), len: 0 }
    }

    /// Receives into the start of `target`.
    ///
    /// # Safety
    ///
    /// `target` stays writable, and is left to MPI, until the message is done or dropped.
    pub(super) unsafe fn in_place(
        context: &ExchangeContext<'_>,
        source: usize,
        kind: MessageKind,
        target: NonNull<[u8]>,
    ) -> Self {
        Self { target: Some(target), ..Self::buffered(context, source, kind) }
    }

    /// Advances the message, and says whether it has arrived.
    pub(super) fn poll(&mut self, context: &ExchangeContext<'_>, pool: &mut MessagePool) -> bool {
        if let Some(slot) = &self.slot {
            let Some(message) = context.operation.wire().poll_slot(slot, false) else {
                return false;
            };
            let message = or_fail(message);
            (self.slot, self.len) = (None, message.envelope().size());
            let target = self.target.unwrap_or_else(|| {
                self.pending.buffer = pool.take(self.len);
                NonNull::from(&mut self.pending.buffer[..])
            });
            assert!(self.len <= target.len(), "a data message is no longer than its share");
            let span = or_fail(Span::bytes(target.as_ptr().cast(), self.len));
            // SAFETY: the span has the message's size, and lies in memory that is left to MPI or
            // in a buffer that the message gives up only when the request is done.
            self.pending.request = or_fail(unsafe { message.start_receive(&span) });
        }
        self.pending.request.test()
    }

    /// The length of a message that has arrived.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The bytes of a message that has arrived, or none if it was received into user memory.
    pub(super) fn bytes(&self) -> &[u8] {
        self.pending.check_done();
        self.pending.buffer.get(..self.len).unwrap_or_default()
    }

    pub(super) fn recycle(self, pool: &mut MessagePool) {
        pool.give(self.pending.into_buffer());
    }
}
