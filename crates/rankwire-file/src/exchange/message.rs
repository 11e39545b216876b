//! Messages in flight. Each is kept until it is done; dropping one earlier ends the job.
//!
//! Descriptors have any size, and go to the mailbox. Data is no longer than its share, so it goes
//! to receives that are posted on the side communicator. Between two ranks, each kind arrives in
//! order.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use rankwire_engine::{NO_TAG, OrFail, Request, SendMode, TypeCode, fail};

use super::context::ExchangeContext;
use super::pool::MessagePool;

/// An MPI request and its buffer. The buffer is empty if the request uses borrowed memory.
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
    pub(super) fn descriptor(context: &ExchangeContext<'_>, dest: usize, buffer: Vec<u8>) -> Self {
        let mailbox = context.operation.mailbox();
        // SAFETY: the message owns the buffer, whose bytes do not move with it.
        let request = unsafe { mailbox.start_send(dest, NO_TAG, TypeCode::UNTYPED, &buffer[..]) };
        Self(BufferedRequest { request: request.or_fail(), buffer })
    }

    /// Sends the first `len` bytes of `buffer` as data.
    pub(super) fn owned(
        context: &ExchangeContext<'_>,
        dest: usize,
        buffer: Vec<u8>,
        len: usize,
    ) -> Self {
        // SAFETY: the message owns the buffer, whose bytes do not move with it.
        let mut message = unsafe { Self::borrowed(context, dest, NonNull::from(&buffer[..len])) };
        message.0.buffer = buffer;
        message
    }

    /// Sends data without a copy. It goes in synchronous mode, as small eager messages could
    /// otherwise pile up at their receiver without bound.
    ///
    /// # Safety
    ///
    /// `bytes` stay readable and unchanged until the message is done or dropped.
    pub(super) unsafe fn borrowed(
        context: &ExchangeContext<'_>,
        dest: usize,
        bytes: NonNull<[u8]>,
    ) -> Self {
        let side = context.operation.side();
        // SAFETY: by the caller's promise, since a drop does not return before the request is done.
        let request =
            unsafe { side.start_send(dest, NO_TAG, bytes.as_ptr(), SendMode::Synchronous) };
        Self(BufferedRequest { request, buffer: Vec::new() })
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
    pending: BufferedRequest,
    /// A descriptor's is known from its match, and that of data from its arrival.
    len: Option<usize>,
}

impl RecvRequest {
    /// Starts to receive the next descriptor from `source`, if it has come.
    pub(super) fn descriptor(
        context: &ExchangeContext<'_>,
        source: usize,
        pool: &mut MessagePool,
    ) -> Option<Self> {
        let message = context.operation.mailbox().try_match(source.into(), NO_TAG.into())?;
        let len = message.envelope().size();
        let mut buffer = pool.take(len);
        // SAFETY: the buffer has room, and the message gives it up only when the request is done.
        let request = unsafe { message.start_receive(buffer.as_mut_ptr()) };
        Some(Self { pending: BufferedRequest { request, buffer }, len: Some(len) })
    }

    /// Receives the data of a share of `len` bytes into a buffer of the pool.
    pub(super) fn buffered(
        context: &ExchangeContext<'_>,
        source: usize,
        len: usize,
        pool: &mut MessagePool,
    ) -> Self {
        let mut buffer = pool.take(len);
        // SAFETY: the message owns the buffer, whose bytes do not move with it.
        let mut message =
            unsafe { Self::in_place(context, source, NonNull::from(&mut buffer[..len])) };
        message.pending.buffer = buffer;
        message
    }

    /// Receives the data of a share into the start of `target`.
    ///
    /// # Safety
    ///
    /// `target` has the length of the share, and is left to MPI until the message is done or dropped.
    pub(super) unsafe fn in_place(
        context: &ExchangeContext<'_>,
        source: usize,
        target: NonNull<[u8]>,
    ) -> Self {
        // SAFETY: by the caller's promise. Both sides go through their common shares in one order.
        let request =
            unsafe { context.operation.side().start_receive(source, NO_TAG, target.as_ptr()) };
        Self { pending: BufferedRequest { request, buffer: Vec::new() }, len: None }
    }

    /// Says whether it has arrived.
    pub(super) fn poll(&mut self) -> bool {
        self.len = self.len.or_else(|| self.pending.request.test_size());
        self.len.is_some() && self.pending.request.test()
    }

    /// Its length in bytes, or 0 until it has arrived.
    pub(super) fn len(&self) -> usize {
        self.len.unwrap_or(0)
    }

    /// The bytes of a message that has arrived, or none if it was received into user memory.
    pub(super) fn bytes(&self) -> &[u8] {
        self.pending.check_done();
        self.pending.buffer.get(..self.len()).unwrap_or_default()
    }

    pub(super) fn recycle(self, pool: &mut MessagePool) {
        pool.give(self.pending.into_buffer());
    }
}
