//! How a channel's records move: through slots of shared memory, or else as MPI messages.
//!
//! A process has slots for a few channels only, so each writer decides for itself. With every record
//! it tells its readers where its record of the next agreement will be:
//!
//! ```text
//! agreement   writer                            reader
//!     0       takes a lease   -- message: next in lease 3 -->
//!     1                       -- slot: next in lease 3 ----->
//!     2       closes          -- slot: next as a message --->
//!     3                       -- message ------------------->
//!             returns the lease, as no reader can be in agreement 2 any more
//! ```

use std::rc::Rc;

use rankwire_layout::{as_bytes, as_bytes_mut};

use super::placement::{Lease, Placement, slot_of};
use super::side::SideComm;
use crate::ffi::message::SendMode;
use crate::ffi::request::Request;
use crate::protocol::agreement::Carrier;
use crate::protocol::schedule::Lane;

/// The route of a record that goes as a message. Any other is the number of a lease.
const BY_MESSAGE: u8 = u8::MAX;
/// A rank that finds a slot empty so many times calls MPI, or its program's own requests starve.
const MISSES_PER_PROBE: u32 = 64;

/// It must not be dropped in the middle of an agreement, while MPI uses its buffers.
#[derive(Debug)]
pub(super) struct ChannelCarrier {
    side: SideComm,
    placement: Rc<Placement>,
    /// The number of the agreement.
    number: u32,
    lease: Option<Lease>,
    /// The route of this rank's records in this agreement, and in the next.
    route: u8,
    next_route: u8,
    is_closing: bool,
    /// The route of the next record of each writer of the schedule.
    routes: Vec<u8>,
    misses: u32,
    /// A message is the next route, and then the record.
    outgoing: Vec<u64>,
    sends: Vec<Request>,
    incoming: Vec<u64>,
    receive: Option<Request>,
}

impl ChannelCarrier {
    pub(super) fn new(side: SideComm, placement: Rc<Placement>) -> Self {
        Self {
            side,
            routes: vec![BY_MESSAGE; placement.segments.len()],
            placement,
            number: 0,
            lease: None,
            route: BY_MESSAGE,
            next_route: BY_MESSAGE,
            is_closing: false,
            misses: 0,
            outgoing: Vec::new(),
            sends: Vec::new(),
            incoming: Vec::new(),
            receive: None,
        }
    }

    /// Chooses the route that the coming agreement announces.
    #[inline]
    pub(super) fn begin(&mut self) {
        if self.is_closing {
            self.next_route = BY_MESSAGE;
        } else if self.lease.is_none() {
            self.lease = self.placement.own.as_ref().and_then(Lease::take);
            self.next_route = self.lease.as_ref().map_or(BY_MESSAGE, |lease| lease.number);
        }
    }

    /// Has the coming agreements give up the lease.
    pub(super) fn close(&mut self) {
        self.is_closing = true;
    }

    /// Whether readers may still use the lease after the current or coming agreement.
    pub(super) fn writes_slots(&self) -> bool {
        self.route != BY_MESSAGE
    }

    /// Whether it waits for a slot, which costs far less than a call of MPI.
    #[inline]
    pub(super) fn awaits_slot(&self) -> bool {
        self.receive.is_none() && self.sends.is_empty()
    }

    fn has_sent(&mut self) -> bool {
        while self.sends.pop_if(|send| send.test()).is_some() {}
        self.sends.is_empty()
    }

    #[inline(never)]
    fn send(&mut self, readers: &[usize], words: &[u64]) -> bool {
        if !self.has_sent() {
            return false;
        }
        self.outgoing.clear();
        self.outgoing.push(self.next_route.into());
        self.outgoing.extend_from_slice(words);
        let (bytes, tag) = (as_bytes(&self.outgoing), self.side.agreement_tag());
        for &reader in readers {
            // SAFETY: the buffer is not touched before all sends are done.
            self.sends
                .push(unsafe { self.side.start_send(reader, tag, bytes, SendMode::Standard) });
        }
        true
    }

    #[inline(never)]
    fn receive(&mut self, writer: usize, room: &mut [u64]) -> Option<usize> {
        let receive = self.receive.get_or_insert_with(|| {
            self.incoming.resize(1 + room.len(), 0);
            let (source, tag) =
                (self.placement.schedule.writers[writer].rank, self.side.agreement_tag());
            // SAFETY: the buffer is not touched before the receive is done. In each stage of an
            // agreement, all members have the same room.
            unsafe { self.side.start_receive(source, tag, as_bytes_mut(&mut self.incoming)) }
        });
        let len = receive.test_size()? / size_of::<u64>() - 1;
        (self.receive, self.routes[writer]) = (None, self.incoming[0] as u8);
        room[..len].copy_from_slice(&self.incoming[1..][..len]);
        Some(len)
    }
}

impl Carrier for ChannelCarrier {
    #[inline]
    fn post(&mut self, readers: &[usize], lane: Option<Lane>, words: &[u64]) -> bool {
        let (Some(lane), Some(lease), true) = (lane, &self.lease, self.writes_slots()) else {
            return self.send(readers, words);
        };
        lease.slot(lane.slot(self.number)).publish(self.number, self.next_route, words);
        true
    }

    #[inline]
    fn read(&mut self, writer: usize, is_short: bool, room: &mut [u64]) -> Option<usize> {
        let (Placement { schedule, segments, .. }, route) = (&*self.placement, self.routes[writer]);
        let (Some(lane), Some(segment), true) =
            (schedule.writers[writer].lane, &segments[writer], is_short && route != BY_MESSAGE)
        else {
            return self.receive(writer, room);
        };
        let Some(found) = slot_of(segment, route, lane.slot(self.number)).read(self.number, room)
        else {
            self.misses = (self.misses + 1) % MISSES_PER_PROBE;
            if self.misses == 0 {
                self.side.make_progress();
            }
            return None;
        };
        (self.routes[writer], self.misses) = (found.note, 0);
        Some(found.len)
    }

    #[inline]
    fn finish(&mut self) -> bool {
        if !self.sends.is_empty() && !self.has_sent() {
            return false;
        }
        if (self.route, self.next_route) == (BY_MESSAGE, BY_MESSAGE) {
            self.lease = None;
        }
        (self.route, self.number) = (self.next_route, self.number.wrapping_add(1));
        true
    }
}
