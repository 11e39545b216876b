//! What the handles of one group share.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::rc::Rc;

use super::mailbox::Mailbox;
use super::pool::Pair;
use super::queue::CollectiveQueue;
use super::side::SideComm;
use crate::ffi::collective::Scratch;
use crate::ffi::library;
use crate::lifecycle::failure::OrFail;
use crate::process;
use crate::progress::wait::{step, wait};
use crate::protocol::agreement::Verdict;
use crate::protocol::proposal::Proposal;

/// One in so many collectives drains a mailbox.
const DRAIN_EVERY: u64 = 16;

pub(crate) struct Channel {
    pub(crate) pair: Rc<Pair>,
    pub(crate) mailbox: Rc<Mailbox>,
    pub(crate) side: SideComm,
    pub(super) queue: CollectiveQueue,
    pub(crate) scratch: RefCell<Scratch>,
    /// Whether the close has begun: the last handle is gone, or MPI is ending.
    pub(super) closing: Cell<bool>,
    /// How many channels this rank had dropped when this one last freed spare communicators.
    pub(super) reclaimed_at: Cell<u64>,
}

impl Channel {
    pub(super) fn new(group: &str, pair: Rc<Pair>) -> Self {
        let tag_bound = library::tag_bound().or_fail();
        let side = SideComm::new(Rc::clone(&pair.side), tag_bound);
        Self {
            mailbox: Rc::new(Mailbox::new(group, Rc::clone(&pair.main), tag_bound)),
            queue: CollectiveQueue::new(side.clone(), pair.main.rank, pair.main.size),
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
    #[inline]
    pub(crate) fn agree(&self, proposal: &Proposal<'_>, awaited: &dyn Display) -> Verdict {
        // An agreement of one rank never waits, and pending work must not starve behind such calls.
        if self.mailbox.size() == 1 {
            step(true);
        }
        let turn = self.queue.join();
        let mut drains = turn.is_every(DRAIN_EVERY);
        let verdict = wait(awaited, |_| {
            // SAFETY: the wait neither returns nor unwinds before the verdict.
            let verdict = unsafe { self.queue.poll(turn, proposal) };
            // The first messages are on their way meanwhile.
            if std::mem::take(&mut drains) {
                drain_next();
            }
            verdict
        });
        self.queue.leave(turn);
        process::note_activity();
        verdict
    }
}

/// Every receive inside a collective searches MPI's queue of unreceived messages, which some MPIs
/// share among all communicators. So collectives drain the open mailboxes, each in turn.
#[inline(never)]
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
