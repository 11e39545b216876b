//! The chunks that a rank expects from one partner.

use std::collections::VecDeque;
use std::ops::Range;

use rankwire_shm::RingReader;

use super::chunk::{CHUNK_TAG, DEPTH, END, Fault, Label, Port, STAMP};
use crate::ffi::request::Cancellable;

/// Chunks arrive in order, but exchanges may take theirs in any. It must not be dropped before it
/// [has drained](Self::drain).
#[derive(Debug)]
pub(super) struct Inbox {
    port: Port,
    ring: Option<RingReader>,
    queue: VecDeque<Expected>,
    /// How many chunks have left the queue, and how many at its front have arrived.
    passed: u64,
    arrived: usize,
    has_ended: bool,
}

#[derive(Debug)]
struct Expected {
    label: Label,
    /// Where it is, unless it is in the ring.
    buffer: Option<Vec<u8>>,
    receive: Option<Cancellable>,
    /// Whether what has arrived has the label's stamp and length.
    is_right: bool,
    /// Whether its exchange has yet to take it.
    is_wanted: bool,
}

impl Inbox {
    pub(super) fn new(port: Port, ring: Option<RingReader>) -> Self {
        let queue = VecDeque::with_capacity(2 * DEPTH);
        Self { port, ring, queue, passed: 0, arrived: 0, has_ended: false }
    }

    /// Allocates what a blocking exchange of so many chunks may need.
    #[inline]
    pub(super) fn reserve(&mut self, chunks: usize) {
        self.port.reserve(if self.ring.is_some() { 0 } else { chunks.min(DEPTH) });
    }

    /// Makes room for the next chunk.
    #[inline]
    pub(super) fn expect(&mut self, label: Label) {
        let mut buffer = self.ring.is_none().then(|| self.port.buffer());
        let Port { side, peer, .. } = &self.port;
        // SAFETY: the queue keeps the buffer, unread, until the request is done. The partner sends
        // nothing longer than the capacity.
        let post = |room: &mut [u8]| unsafe { side.start_receive(*peer, CHUNK_TAG, room) };
        let receive = buffer.as_deref_mut().map(post).map(Cancellable::new);
        self.queue.push_back(Expected { label, buffer, receive, is_right: false, is_wanted: true });
    }

    pub(super) fn advance(&mut self) {
        while let Some(next) = self.queue.get_mut(self.arrived).filter(|_| !self.has_ended) {
            let found = match (&self.ring, &mut next.receive, &next.buffer) {
                (Some(ring), ..) => (ring.read(self.passed + self.arrived as u64))
                    .map(|(stamp, bytes)| (stamp, bytes.len())),
                (None, Some(receive), Some(buffer)) => {
                    receive.poll(false).then(|| receive.outcome()).flatten().map(|status| {
                        let stamp = buffer.first_chunk().copied().map_or(END, u64::from_ne_bytes);
                        (stamp, status.size - STAMP)
                    })
                }
                _ => None,
            };
            let Some((stamp, len)) = found else { break };
            (next.receive, next.is_right) =
                (None, (stamp, len) == (next.label.stamp, next.label.len));
            self.has_ended = stamp == END;
            self.arrived += usize::from(!self.has_ended);
        }
        self.release();
    }

    /// Frees the memory of chunks that are not wanted. One that is still wanted moves out of the ring
    /// if a later one needs its cell.
    fn release(&mut self) {
        while let Some(ring) = &mut self.ring {
            let at = (ring.oldest() - self.passed) as usize;
            if at == self.arrived || self.queue[at].is_wanted && self.queue.len() - at <= DEPTH {
                break;
            }
            if let (true, Some((_, bytes))) = (self.queue[at].is_wanted, ring.read(ring.oldest())) {
                let buffer = self.queue[at].buffer.insert(self.port.buffer());
                buffer[STAMP..][..bytes.len()].copy_from_slice(bytes);
            }
            ring.release();
        }
        while self.arrived > 0 && !self.queue[0].is_wanted {
            let buffer = self.queue.pop_front().and_then(|taken| taken.buffer);
            buffer.into_iter().for_each(|buffer| self.port.recycle(buffer));
            (self.passed, self.arrived) = (self.passed + 1, self.arrived - 1);
        }
    }

    /// The places in the queue of the chunks that `exchange` has yet to take.
    fn places(&self, exchange: u64) -> impl Iterator<Item = usize> {
        self.span(exchange).filter(|&at| self.queue[at].is_wanted)
    }

    /// The queue is in the order of the exchanges, and is long behind one that stays pending.
    fn span(&self, exchange: u64) -> Range<usize> {
        let start = |of: u64| self.queue.partition_point(|chunk| chunk.label.exchange < of);
        start(exchange)..start(exchange + 1)
    }

    fn is_here(&self, at: usize) -> Result<bool, Fault> {
        match at < self.arrived {
            true if !self.queue[at].is_right => Err(Fault::Mismatch),
            false if self.has_ended => Err(Fault::Left),
            is_here => Ok(is_here),
        }
    }

    /// Whether all chunks that `exchange` expects are here.
    pub(super) fn has_all(&self, exchange: u64) -> Result<bool, Fault> {
        let mut states = self.places(exchange).map(|at| self.is_here(at));
        states.find(|state| !matches!(state, Ok(true))).unwrap_or(Ok(true))
    }

    /// Shows `store` the next chunk of `exchange`, and says so, if it is here.
    #[inline]
    pub(super) fn take(&mut self, exchange: u64, store: impl FnOnce(&[u8])) -> Result<bool, Fault> {
        let Some(at) = self.places(exchange).next() else { return Ok(false) };
        if !self.is_here(at)? {
            return Ok(false);
        }
        let Expected { label, buffer, is_wanted, .. } = &mut self.queue[at];
        let in_ring = || Some(self.ring.as_ref()?.read(self.passed + at as u64)?.1);
        let bytes = buffer.as_deref().map(|buffer| &buffer[STAMP..]).or_else(in_ring);
        store(&bytes.expect("a chunk stays in the ring until it is taken or moved")[..label.len]);
        *is_wanted = false;
        buffer.take().into_iter().for_each(|buffer| self.port.recycle(buffer));
        self.release();
        Ok(true)
    }

    /// Has the chunks of `exchange` thrown away when they arrive. It calls no MPI.
    pub(super) fn discard(&mut self, exchange: u64) {
        self.span(exchange).for_each(|at| self.queue[at].is_wanted = false);
    }

    /// Whether nothing more will arrive for now.
    pub(super) fn is_quiet(&self) -> bool {
        self.has_ended || self.arrived == self.queue.len()
    }

    /// Whether the partner's chunks wait for something that MPI does not do by itself.
    pub(super) fn has_backlog(&self) -> bool {
        let unreleased = |ring: &RingReader| self.passed + self.queue.len() as u64 - ring.oldest();
        !self.has_ended && self.ring.as_ref().is_some_and(|ring| unreleased(ring) > DEPTH as u64)
    }

    /// Throws away what has arrived. Says whether that was all, and no receive is left with MPI.
    pub(super) fn drain(&mut self) -> bool {
        while !self.has_ended {
            if self.is_quiet() {
                self.expect(Label::default());
            }
            self.queue.iter_mut().for_each(|chunk| chunk.is_wanted = false);
            self.advance();
            if !self.is_quiet() {
                return false;
            }
        }
        for chunk in &mut self.queue {
            chunk.receive.take_if(|receive| receive.poll(true));
        }
        self.queue.iter().all(|chunk| chunk.receive.is_none())
    }
}
