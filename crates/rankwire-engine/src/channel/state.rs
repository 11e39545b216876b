//! What the handles of one group share.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::rc::Rc;

use super::mailbox::Mailbox;
use super::pending::PendingQueue;
use super::pool::Pair;
use super::queue::{CollectiveQueue, Turn};
use super::side::SideComm;
use crate::ffi::collective::Scratch;
use crate::ffi::query;
use crate::lifecycle::failure::OrFail;
use crate::process;
use crate::progress::wait::{has_active_tasks, step, uninterrupted, wait};
use crate::protocol::agreement::Verdict;
use crate::protocol::proposal::Proposal;

/// One in so many collectives drains a mailbox.
const DRAIN_EVERY: u64 = 16;

pub(crate) struct Channel {
    pub(crate) pair: Rc<Pair>,
    pub(crate) mailbox: Rc<Mailbox>,
    pub(crate) side: SideComm,
    pub(crate) queue: CollectiveQueue,
    pub(crate) pending: Rc<PendingQueue>,
    pub(crate) scratch: RefCell<Scratch>,
    /// Whether the close has begun: the last handle is gone, or MPI is ending.
    pub(super) closing: Cell<bool>,
    /// How many channels this rank had dropped when this one last freed spare communicators.
    pub(super) reclaimed_at: Cell<u64>,
}

impl Channel {
    pub(super) fn new(group: &str, pair: Rc<Pair>) -> Self {
        let tag_bound = query::tag_bound().or_fail();
        let side = SideComm::new(Rc::clone(&pair.side), tag_bound);
        let placement = Rc::clone(&pair.placement);
        Self {
            mailbox: Rc::new(Mailbox::new(group, Rc::clone(&pair.main), tag_bound)),
            queue: CollectiveQueue::new(side.clone(), placement, pair.main.rank, pair.main.size),
            pending: PendingQueue::new(group),
            side,
            pair,
            scratch: RefCell::default(),
            closing: Cell::new(false),
            reclaimed_at: Cell::new(0),
        }
    }

    #[inline]
    pub(crate) fn is_closing(&self) -> bool {
        self.closing.get()
    }

    /// Waits for the verdict of all members on their proposals.
    #[inline(always)]
    pub(crate) fn agree(&self, proposal: &Proposal<'_>, awaited: &dyn Display) -> Verdict {
        let turn = self.queue.join();
        // SAFETY: nothing returns or unwinds from here before the verdict.
        let first = unsafe { self.queue.poll(turn, proposal, true) };
        let verdict = first.unwrap_or_else(|| self.await_verdict(turn, proposal, awaited));
        self.queue.leave(turn);
        process::note_activity();
        // A rank that is alone or always the last never waits, and pending work must not starve.
        if turn.is_every(DRAIN_EVERY) || self.mailbox.size() == 1 || has_active_tasks() {
            self.do_chores(turn);
        }
        verdict
    }

    #[inline(never)]
    fn await_verdict(&self, turn: Turn, proposal: &Proposal<'_>, awaited: &dyn Display) -> Verdict {
        // SAFETY: the wait neither returns nor unwinds before the verdict.
        wait(awaited, |_| unsafe { self.queue.poll(turn, proposal, true) })
    }

    #[inline(never)]
    fn do_chores(&self, turn: Turn) {
        step(true);
        if turn.is_every(DRAIN_EVERY) {
            uninterrupted(drain_next);
        }
    }
}

/// Every receive inside a collective searches MPI's queue of unreceived messages, which some MPIs
/// share among all communicators. So collectives drain the open mailboxes, each in turn.
fn drain_next() {
    process::with(|process| {
        let next = || process.channels.borrow_mut().pop_front();
        // Closing channels leave the list here.
        let open = std::iter::from_fn(next).find(|channel| channel.drain());
        process.channels.borrow_mut().extend(open);
    });
}

impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mailbox.fmt(f)
    }
}
