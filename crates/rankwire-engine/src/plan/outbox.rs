//! The chunks that a rank sends to one partner.

use std::collections::VecDeque;

use rankwire_shm::RingWriter;

use super::chunk::{CHUNK_TAG, DEPTH, END, Label, Port, STAMP};
use crate::ffi::message::SendMode;
use crate::ffi::request::Request;

/// It must not be dropped before it [is empty](Self::is_empty).
#[derive(Debug)]
pub(super) struct Outbox {
    port: Port,
    ring: Option<RingWriter>,
    /// The chunks that MPI is sending, or that wait for room in the ring.
    queue: VecDeque<Queued>,
    has_ended: bool,
}

#[derive(Debug)]
struct Queued {
    label: Label,
    buffer: Vec<u8>,
    request: Request,
}

impl Outbox {
    pub(super) fn new(port: Port, ring: Option<RingWriter>) -> Self {
        Self { port, ring, queue: VecDeque::with_capacity(DEPTH), has_ended: false }
    }

    /// Allocates what a blocking exchange of so many chunks may need.
    #[inline]
    pub(super) fn reserve(&mut self, chunks: usize) {
        self.port.reserve(if self.ring.is_some() { 0 } else { chunks.min(DEPTH) });
    }

    /// Whether another chunk can go without more memory.
    #[inline]
    pub(super) fn has_room(&mut self) -> bool {
        match &mut self.ring {
            Some(ring) => self.queue.is_empty() && ring.has_room(),
            None => self.queue.len() < DEPTH,
        }
    }

    /// Sends the chunk that `fill` writes. If the ring is full, it waits in private memory.
    #[inline]
    pub(super) fn send(&mut self, label: Label, fill: impl FnOnce(&mut [u8])) {
        let has_room = self.has_room();
        if let Some(ring) = self.ring.as_mut().filter(|_| has_room) {
            return ring.write(label.stamp, label.len, fill);
        }
        let mut buffer = self.port.buffer();
        let message = &mut buffer[..STAMP + label.len];
        message[..STAMP].copy_from_slice(&label.stamp.to_ne_bytes());
        fill(&mut message[STAMP..]);
        let Port { side, peer, .. } = &self.port;
        let request = match self.ring {
            Some(_) => Request::default(),
            // SAFETY: the queue keeps the buffer, unchanged, until the request is done.
            None => unsafe { side.start_send(*peer, CHUNK_TAG, message, SendMode::Standard) },
        };
        self.queue.push_back(Queued { label, buffer, request });
    }

    /// Sends the last chunk, unless that has been done.
    pub(super) fn end(&mut self) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.send(Label { exchange: u64::MAX, stamp: END, len: 0 }, |_| {});
        }
    }

    #[inline]
    pub(super) fn advance(&mut self) {
        while let Some(Queued { label, buffer, request }) = self.queue.front() {
            if !self.ring.as_mut().map_or_else(|| request.test(), RingWriter::has_room) {
                return;
            }
            if let Some(ring) = &mut self.ring {
                let bytes = &buffer[STAMP..][..label.len];
                ring.write(label.stamp, label.len, |room| room.copy_from_slice(bytes));
            }
            self.queue.pop_front().into_iter().for_each(|sent| self.port.recycle(sent.buffer));
        }
    }

    /// Whether the partner can get all chunks up to those of `exchange` without this rank's help.
    #[inline]
    pub(super) fn has_sent(&self, exchange: u64) -> bool {
        self.queue.front().is_none_or(|queued| queued.label.exchange > exchange)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether chunks wait for something that MPI does not do by itself.
    pub(super) fn has_backlog(&self) -> bool {
        self.ring.is_some() && !self.queue.is_empty()
    }
}
