//! The queue of a channel's collectives. Calls and the close all join it, and only its head sends
//! anything, so every member runs its agreements in the order in which they were begun.

use std::cell::{Cell, RefCell};

use rankwire_layout::{as_bytes, as_bytes_mut};

use super::side::SideComm;
use crate::ffi::message::SendMode;
use crate::ffi::request::Request;
use crate::protocol::agreement::{Agreement, Next, Verdict};
use crate::protocol::proposal::Proposal;
use crate::protocol::schedule::Round;

/// A place in the queue. Its holder polls until it has a verdict, and leaves before the next can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Turn(u64);

impl Turn {
    /// True of the first turn, and of one in `period` from there on.
    #[inline]
    pub(super) fn is_every(self, period: u64) -> bool {
        self.0.is_multiple_of(period)
    }
}

#[derive(Debug)]
pub(crate) struct CollectiveQueue {
    side: SideComm,
    joined: Cell<u64>,
    left: Cell<u64>,
    head: RefCell<InFlight>,
}

/// The agreement of the head. MPI uses its buffers until both requests are done.
#[derive(Debug)]
struct InFlight {
    agreement: Agreement,
    has_begun: bool,
    send: Request,
    receive: Request,
}

impl CollectiveQueue {
    pub(super) fn new(side: SideComm, rank: usize, size: usize) -> Self {
        let (agreement, send, receive) =
            (Agreement::new(rank, size), Request::default(), Request::default());
        let head = RefCell::new(InFlight { agreement, has_begun: false, send, receive });
        Self { side, joined: Cell::new(0), left: Cell::new(0), head }
    }

    #[inline]
    pub(crate) fn join(&self) -> Turn {
        Turn(self.joined.replace(self.joined.get() + 1))
    }

    #[inline]
    pub(crate) fn is_head(&self, turn: Turn) -> bool {
        turn == Turn(self.left.get())
    }

    /// Lets the next one be the head.
    #[inline]
    pub(crate) fn leave(&self, turn: Turn) {
        debug_assert!(self.is_head(turn) && !self.head.borrow().has_begun);
        self.left.set(turn.0 + 1);
    }

    /// Starts or advances an agreement on `proposal`, if `turn` has come.
    ///
    /// # Safety
    ///
    /// The queue is kept, and polled with this turn, until that gives a verdict.
    #[inline]
    pub(crate) unsafe fn poll(&self, turn: Turn, proposal: &Proposal<'_>) -> Option<Verdict> {
        if !self.is_head(turn) {
            return None;
        }
        let InFlight { agreement, has_begun, send, receive } = &mut *self.head.borrow_mut();
        while send.test() && receive.test() {
            let next = match std::mem::replace(has_begun, true) {
                false => agreement.start(proposal),
                true => agreement.resume(proposal),
            };
            let Round { send_to, receive_from, .. } = match next {
                Next::Done(verdict) => {
                    *has_begun = false;
                    return Some(verdict);
                }
                Next::Exchange(round) => round,
            };
            let ((own, heard), tag) = (agreement.buffers(), self.side.agreement_tag());
            // SAFETY: the buffers are not touched before both requests are done, and the caller
            // keeps them. In each round, all members' buffers have one length.
            unsafe {
                if let Some(dest) = send_to {
                    *send = self.side.start_send(dest, tag, as_bytes(own), SendMode::Standard);
                }
                if let Some(source) = receive_from {
                    *receive = self.side.start_receive(source, tag, as_bytes_mut(heard));
                }
            }
        }
        None
    }
}
