//! The queue of a channel's collectives. Blocking calls, pending calls and the close all join it,
//! and only its head sends anything, so every member runs them in the order in which they were begun.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use super::carrier::ChannelCarrier;
use super::placement::Placement;
use super::side::SideComm;
use crate::protocol::agreement::{Agreement, Verdict};
use crate::protocol::proposal::Proposal;
use crate::protocol::record::Record;

/// How often a blocking call looks at an empty slot before it advances other work.
const LOOKS: u32 = 16;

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
    placement: Rc<Placement>,
    joined: Cell<u64>,
    left: Cell<u64>,
    head: RefCell<Head>,
}

#[derive(Debug)]
struct Head {
    agreement: Agreement,
    carrier: ChannelCarrier,
    has_begun: bool,
}

impl CollectiveQueue {
    pub(super) fn new(side: SideComm, placement: Rc<Placement>, rank: usize, size: usize) -> Self {
        let agreement = Agreement::new(rank, size, Record::capacity(placement.fused_bytes));
        let carrier = ChannelCarrier::new(side, Rc::clone(&placement));
        let head = RefCell::new(Head { agreement, carrier, has_begun: false });
        Self { placement, joined: Cell::new(0), left: Cell::new(0), head }
    }

    #[inline]
    pub(crate) fn join(&self) -> Turn {
        Turn(self.joined.replace(self.joined.get() + 1))
    }

    /// Has agreements from now on give up the channel's slots.
    pub(crate) fn give_up_slots(&self) {
        self.head.borrow_mut().carrier.close();
    }

    /// The last turn.
    pub(super) fn join_to_close(&self) -> Turn {
        self.give_up_slots();
        self.join()
    }

    /// Whether readers may still use this rank's slots after the head's agreement.
    pub(super) fn writes_slots(&self) -> bool {
        self.head.borrow().carrier.writes_slots()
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

    /// Starts or advances an agreement on `proposal`, if `turn` has come. A caller that `spins` has
    /// nothing else to do.
    ///
    /// # Safety
    ///
    /// The queue is kept, and polled with this turn, until that gives a verdict.
    #[inline(always)]
    pub(crate) unsafe fn poll(
        &self,
        turn: Turn,
        proposal: &Proposal<'_>,
        spins: bool,
    ) -> Option<Verdict> {
        if !self.is_head(turn) {
            return None;
        }
        let head = &mut *self.head.borrow_mut();
        if !std::mem::replace(&mut head.has_begun, true) {
            head.carrier.begin();
            head.agreement.start(proposal);
        }
        head.advance(&self.placement, proposal, spins)
    }

    /// The record of the last agreement, which has succeeded.
    #[inline]
    pub(crate) fn result(&self) -> Ref<'_, Record> {
        Ref::map(self.head.borrow(), |head| head.agreement.result())
    }

    /// Puts back an earlier [`result`](Self::result).
    pub(crate) fn restore(&self, result: Record) {
        self.head.borrow_mut().agreement.restore(result);
    }
}

impl Head {
    fn advance(
        &mut self,
        placement: &Placement,
        proposal: &Proposal<'_>,
        spins: bool,
    ) -> Option<Verdict> {
        for _ in 0..LOOKS {
            let verdict = self.agreement.advance(&placement.schedule, proposal, &mut self.carrier);
            self.has_begun = verdict.is_none();
            if verdict.is_some() || !spins || !self.carrier.awaits_slot() {
                return verdict;
            }
            if placement.is_crowded {
                std::thread::yield_now();
                break;
            }
            std::hint::spin_loop();
        }
        None
    }
}
