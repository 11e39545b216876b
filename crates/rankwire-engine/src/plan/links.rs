//! A plan's links to its partners, and the tasks that keep them going and close them.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::{Rc, Weak};

use super::chunk::Fault;
use super::inbox::Inbox;
use super::outbox::Outbox;
use crate::address::Source;
use crate::channel::mailbox::Hold;
use crate::channel::pool::AnyChannel;
use crate::channel::side::SideComm;
use crate::error::ErrorKind;
use crate::operation::Operation;
use crate::process;
use crate::progress::scheduler::{Priority, Task};
use crate::progress::wait::schedule;

/// A rank that waits for a ring calls MPI once in so many polls, or its own requests would starve.
const POLLS_PER_MPI_CALL: u32 = 64;

#[derive(Debug)]
pub(super) struct Link {
    pub(super) peer: usize,
    pub(super) capacity: usize,
    pub(super) inbox: Inbox,
    pub(super) outbox: Outbox,
    /// The first exchange that has failed, and why.
    pub(super) fault: Option<(u64, Fault)>,
    pub(super) counts: ChunkCounts,
}

/// How far a blocking exchange has come on a link.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ChunkCounts {
    pub(super) to_send: usize,
    pub(super) sent: usize,
    pub(super) to_take: usize,
    pub(super) expected: usize,
    pub(super) taken: usize,
}

impl Link {
    pub(super) fn has_failed(&self, exchange: u64) -> bool {
        self.fault.is_some_and(|(since, _)| since <= exchange)
    }

    /// Ends the link, so that the partner does not wait for it.
    #[cold]
    pub(super) fn fail(&mut self, exchange: u64, fault: Fault) {
        self.fault = Some((exchange, fault));
        self.inbox.discard(exchange);
        self.outbox.end();
    }

    /// Whether `exchange` has failed here, or has nothing in flight.
    pub(super) fn is_settled(&self, exchange: u64) -> bool {
        let has_all = || matches!(self.inbox.has_all(exchange), Ok(true));
        self.has_failed(exchange) || has_all() && self.outbox.has_sent(exchange)
    }

    pub(super) fn advance(&mut self) {
        self.outbox.advance();
        self.inbox.advance();
    }
}

/// All links of a plan, in the order of their partners.
#[derive(Debug)]
pub(super) struct Links {
    pub(super) all: RefCell<Vec<Link>>,
    side: SideComm,
    /// The bytes of the rings that this rank has made for them.
    ring_bytes: usize,
    polls: Cell<u32>,
    is_scheduled: Cell<bool>,
    /// It passes to the task that closes them.
    hold: RefCell<Option<Hold>>,
}

impl Links {
    pub(super) fn new(operation: &Operation<'_>, all: Vec<Link>, ring_bytes: usize) -> Rc<Self> {
        let links = Rc::new(Self {
            all: RefCell::new(all),
            side: operation.side().clone(),
            ring_bytes,
            polls: Cell::new(0),
            is_scheduled: Cell::new(false),
            hold: RefCell::new(Some(operation.mailbox().hold())),
        });
        let registered = Rc::new(Registered(Rc::downgrade(&links)));
        process::with(|process| process.channels.borrow_mut().push_back(registered));
        links
    }

    /// Has every wait of the process advance the links, until nothing is in flight.
    pub(super) fn keep_going(self: &Rc<Self>) {
        if !self.is_scheduled.replace(true) {
            schedule(Priority::Active, self.clone());
        }
    }

    /// Counts a poll that has found nothing.
    #[inline]
    pub(super) fn idle(&self) {
        self.polls.set(self.polls.get().wrapping_add(1));
        if self.polls.get().is_multiple_of(POLLS_PER_MPI_CALL) {
            self.side.make_progress();
        }
    }

    /// Why `exchange` has failed on a link, if it has.
    #[inline]
    pub(super) fn check(&self, exchange: u64) -> Result<(), ErrorKind> {
        let all = self.all.borrow();
        match all.iter().find(|link| link.has_failed(exchange)) {
            None => Ok(()),
            Some(&Link { peer, fault: Some((_, Fault::Mismatch)), .. }) => {
                Err(ErrorKind::InvalidArgument(format!(
                    "rank {peer} has made another exchange than this rank: they differ in the call, \
                     the reduction, the element type or the number of arrays"
                )))
            }
            Some(link) => Err(ErrorKind::Deserted(Source::Rank(link.peer))),
        }
    }

    /// What a stall report says of a wait for `exchange`.
    pub(super) fn awaited<'a>(&'a self, operation: Operation<'a>, exchange: u64) -> Awaited<'a> {
        Awaited { links: self, operation, exchange }
    }

    /// Begins the close, unless it has begun. Nothing is sent before a later step.
    pub(super) fn close(self: &Rc<Self>) {
        if let Some(hold) = self.hold.take() {
            let close = Close { links: Rc::clone(self), hold: Cell::new(Some(hold)) };
            schedule(Priority::Background, Rc::new(close));
        }
    }
}

impl Task for Links {
    fn advance(&self) -> bool {
        let mut all = self.all.borrow_mut();
        all.iter_mut().for_each(Link::advance);
        let is_quiet = all.iter().all(|link| link.outbox.is_empty() && link.inbox.is_quiet());
        self.is_scheduled.set(!is_quiet);
        is_quiet
    }

    fn needs_progress(&self) -> Option<String> {
        let all = self.all.borrow();
        let link = all.iter().find(|link| link.outbox.has_backlog() || link.inbox.has_backlog())?;
        Some(format!("an exchange of a plan with rank {}", link.peer))
    }
}

pub(super) struct Awaited<'a> {
    links: &'a Links,
    operation: Operation<'a>,
    exchange: u64,
}

impl fmt::Display for Awaited<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.operation.fmt(f)?;
        let all = self.links.all.borrow();
        let late = all.iter().find(|link| !link.is_settled(self.exchange));
        late.map_or(Ok(()), |link| write!(f, ", for rank {}", link.peer))
    }
}

/// How the end of MPI finds the links of a plan that has not been dropped.
struct Registered(Weak<Links>);

impl AnyChannel for Registered {
    fn drain(&self) -> bool {
        self.0.upgrade().is_some_and(|links| links.hold.borrow().is_some())
    }

    fn close(self: Rc<Self>) {
        self.0.upgrade().iter().for_each(Links::close);
    }
}

/// Ends each link, and discards what the partner sends until it has ended its side too.
struct Close {
    links: Rc<Links>,
    hold: Cell<Option<Hold>>,
}

impl Task for Close {
    fn advance(&self) -> bool {
        let mut all = self.links.all.borrow_mut();
        all.retain_mut(|Link { inbox, outbox, .. }| {
            outbox.end();
            outbox.advance();
            !(inbox.drain() && outbox.is_empty())
        });
        if all.is_empty() && self.hold.take().is_some() {
            process::with(|process| {
                let used = &process.shared_memory.ring_bytes;
                used.set(used.get() - self.links.ring_bytes);
            });
        }
        all.is_empty()
    }
}
