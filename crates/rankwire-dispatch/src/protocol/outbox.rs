//! The sender's side: tickets, and the sends that wait for one, for a credit or for a clear-to-send.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::backlog::{MOST_CREDITS_DUE, Meter};
use super::ticket::{BODIES_AT_ONCE, EAGER_PARTS, PARTS_IN_FLIGHT, Ticket};

/// The sends `S` of one rank. Each destination has its own tickets, so a slow one delays no other.
#[derive(Debug)]
pub(crate) struct Outbox<S> {
    destinations: FxHashMap<usize, Destination<S>>,
    tickets: u32,
    /// The sends in the queues of all destinations.
    queued: usize,
    /// There if the backlog is bounded.
    meter: Option<Meter>,
}

#[derive(Debug)]
struct Destination<S> {
    /// The highest ticket that has been given out.
    issued: u32,
    free: Vec<u32>,
    /// The eager bodies in flight, and the parts that they began with.
    eager: usize,
    eager_parts: usize,
    /// By their tickets, the sends that wait for a clear-to-send.
    rendezvous: FxHashMap<u32, S>,
    /// A send without a ticket or a credit, and all later ones, so that heads stay in order.
    queue: VecDeque<(S, Needs)>,
    credits_due: usize,
    /// The cost of the unfinished sends that have no handle.
    abandoned: usize,
}

/// What the outbox must know of a send.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    pub(crate) size: usize,
    pub(crate) has_body: bool,
    /// Whether it must not end before a receive has matched it. One with a body never does.
    pub(crate) is_synchronous: bool,
}

impl Needs {
    fn ticket(self) -> bool {
        self.has_body || self.is_synchronous
    }
}

/// A send whose head must go now.
#[derive(Debug)]
pub(crate) struct Admitted<S> {
    pub(crate) send: S,
    pub(crate) ticket: Option<Ticket>,
    /// How many of its parts may be in flight.
    pub(crate) window: usize,
    /// Whether it is the only one that waits for a clear-to-send, so that nobody receives those yet.
    pub(crate) needs_listener: bool,
    /// Whether it makes a credit due, for which [`Outbox::credit`] must be called when it comes.
    pub(crate) earns_credit: bool,
}

impl<S> Admitted<S> {
    fn head_only(send: S) -> Self {
        Self { send, ticket: None, window: 0, needs_listener: false, earns_credit: false }
    }
}

impl<S: Clone> Outbox<S> {
    /// An outbox whose tickets run from 1 to `tickets`.
    pub(crate) fn new(tickets: u32, backlog: Option<usize>) -> Self {
        let (destinations, meter) = (FxHashMap::default(), backlog.map(Meter::new));
        Self { destinations, tickets: tickets.max(1), queued: 0, meter }
    }

    /// Whether a head to `dest` may go without [`Self::admit`].
    #[inline]
    pub(crate) fn is_clear(&self, dest: usize) -> bool {
        self.meter.is_none() && !self.holds_back(dest)
    }

    /// Whether a send to `dest` is queued.
    #[inline]
    pub(crate) fn holds_back(&self, dest: usize) -> bool {
        self.queued > 0 && self.destinations.get(&dest).is_some_and(|to| !to.queue.is_empty())
    }

    /// Lets a send go, or queues it for [`Self::next`].
    pub(crate) fn admit(&mut self, dest: usize, send: S, needs: Needs) -> Option<Admitted<S>> {
        if !needs.ticket() && self.is_clear(dest) {
            return Some(Admitted::head_only(send));
        }
        let to = self.destinations.entry(dest).or_insert_with(Destination::new);
        if to.queue.is_empty() && to.can_send(needs, self.tickets) {
            let earns_credit = self.meter.as_mut().is_some_and(|meter| meter.add(dest, needs.size));
            return Some(to.issue(send, needs, earns_credit));
        }
        to.queue.push_back((send, needs));
        self.queued += 1;
        None
    }

    /// Notes how many parts an eager body has begun with, before the next send is let go.
    pub(crate) fn count_eager_parts(&mut self, dest: usize, parts: usize) {
        self.destinations.entry(dest).and_modify(|to| to.eager_parts += parts);
    }

    /// Takes back the ticket of a body that the receiver has taken, with its counted parts.
    /// [`Self::next`] must follow until it gives nothing.
    pub(crate) fn release(&mut self, dest: usize, ticket: Ticket, eager_parts: usize) {
        if let Some(to) = self.destinations.get_mut(&dest) {
            to.free.push(ticket.number());
            to.eager -= usize::from(!ticket.is_rendezvous());
            to.eager_parts -= eager_parts;
        }
    }

    /// Takes a credit from `dest`. [`Self::next`] must follow until it gives nothing.
    pub(crate) fn credit(&mut self, dest: usize) {
        self.destinations.entry(dest).and_modify(|to| to.credits_due -= 1);
    }

    /// Lets the first queued send go, if it can.
    pub(crate) fn next(&mut self, dest: usize) -> Option<Admitted<S>> {
        let to = self.destinations.get_mut(&dest)?;
        if !to.can_send(to.queue.front()?.1, self.tickets) {
            return None;
        }
        let (send, needs) = to.queue.pop_front()?;
        self.queued -= 1;
        let earns_credit = self.meter.as_mut().is_some_and(|meter| meter.add(dest, needs.size));
        Some(to.issue(send, needs, earns_credit))
    }

    /// The send that `dest` has cleared, and whether others still wait for that.
    pub(crate) fn clear_to_send(&mut self, dest: usize, number: u32) -> Option<(S, bool)> {
        let rendezvous = &mut self.destinations.get_mut(&dest)?.rendezvous;
        Some((rendezvous.remove(&number)?, !rendezvous.is_empty()))
    }

    /// Counts an unfinished send that has lost its handle, and gives what [`Self::forget`] takes.
    pub(crate) fn abandon(&mut self, dest: usize, size: usize) -> usize {
        let Some(cost) = self.meter.as_ref().map(|meter| meter.cost(size)) else { return 0 };
        self.destinations.entry(dest).and_modify(|to| to.abandoned += cost);
        cost
    }

    /// That send has finished.
    pub(crate) fn forget(&mut self, dest: usize, cost: usize) {
        self.destinations.entry(dest).and_modify(|to| to.abandoned -= cost);
    }

    /// Whether the sends to `dest` that have lost their handles are within the bound.
    #[inline]
    pub(crate) fn has_room(&self, dest: usize) -> bool {
        let abandoned = || self.destinations.get(&dest).map_or(0, |to| to.abandoned);
        self.meter.as_ref().is_none_or(|meter| abandoned() < meter.bound())
    }
}

impl<S: Clone> Destination<S> {
    fn new() -> Self {
        Self {
            issued: Ticket::CLEAR_TO_SEND,
            free: Vec::new(),
            eager: 0,
            eager_parts: 0,
            rendezvous: FxHashMap::default(),
            queue: VecDeque::new(),
            credits_due: 0,
            abandoned: 0,
        }
    }

    fn can_send(&self, needs: Needs, tickets: u32) -> bool {
        let has_ticket = !self.free.is_empty() || self.issued < tickets;
        self.credits_due < MOST_CREDITS_DUE && (has_ticket || !needs.ticket())
    }

    fn issue(&mut self, send: S, needs: Needs, earns_credit: bool) -> Admitted<S> {
        self.credits_due += usize::from(earns_credit);
        if !needs.ticket() {
            return Admitted { earns_credit, ..Admitted::head_only(send) };
        }
        let number = self.free.pop().unwrap_or_else(|| {
            self.issued += 1;
            self.issued
        });
        let unused = EAGER_PARTS.saturating_sub(self.eager_parts);
        let rendezvous = !needs.has_body || unused == 0 && self.eager >= BODIES_AT_ONCE;
        let needs_listener = rendezvous && self.rendezvous.is_empty();
        if rendezvous {
            self.rendezvous.insert(number, send.clone());
        } else {
            self.eager += 1;
        }
        let (ticket, window) = (Some(Ticket::new(number, rendezvous)), unused.max(PARTS_IN_FLIGHT));
        Admitted { send, ticket, window, needs_listener, earns_credit }
    }
}
