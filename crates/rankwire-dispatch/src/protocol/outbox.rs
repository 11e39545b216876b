//! The sender's side: tickets, and the sends that wait for one or for a clear-to-send.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::ticket::{BODIES_AT_ONCE, Ticket};

/// The sends `S` of one rank. Each destination has its own tickets, so a slow one delays no other.
#[derive(Debug)]
pub(crate) struct Outbox<S> {
    destinations: FxHashMap<usize, Destination<S>>,
    tickets: u32,
    /// The sends in the queues of all destinations.
    queued: usize,
}

#[derive(Debug)]
struct Destination<S> {
    /// The highest ticket that has been given out.
    issued: u32,
    free: Vec<u32>,
    /// The eager bodies in flight, and by their tickets those that wait for a clear-to-send.
    eager: usize,
    rendezvous: FxHashMap<u32, S>,
    /// A send without a ticket, and all later ones, so that heads stay in order. The flag says
    /// whether it has a body.
    queue: VecDeque<(S, bool)>,
}

/// A send whose head must go now.
#[derive(Debug)]
pub(crate) struct Admitted<S> {
    pub(crate) send: S,
    /// That of its body, if it has one.
    pub(crate) ticket: Option<Ticket>,
    /// Whether it is the only one that waits for a clear-to-send, so that nobody receives those yet.
    pub(crate) needs_listener: bool,
}

impl<S: Clone> Outbox<S> {
    /// An outbox whose tickets run from 1 to `tickets`.
    pub(crate) fn new(tickets: u32) -> Self {
        Self { destinations: FxHashMap::default(), tickets: tickets.max(1), queued: 0 }
    }

    /// Whether a head to `dest` would overtake none.
    #[inline]
    pub(crate) fn is_clear(&self, dest: usize) -> bool {
        self.queued == 0 || self.destinations.get(&dest).is_none_or(|to| to.queue.is_empty())
    }

    /// Lets a send go, or queues it for [`Self::next`].
    pub(crate) fn admit(&mut self, dest: usize, send: S, has_body: bool) -> Option<Admitted<S>> {
        if !has_body && self.is_clear(dest) {
            return Some(Admitted { send, ticket: None, needs_listener: false });
        }
        let to = self.destinations.entry(dest).or_insert_with(Destination::new);
        if to.queue.is_empty() && to.has_ticket(self.tickets) {
            return Some(to.issue(send, has_body));
        }
        to.queue.push_back((send, has_body));
        self.queued += 1;
        None
    }

    /// Takes back the ticket of a body that the receiver has taken. [`Self::next`] must follow
    /// until it gives nothing.
    pub(crate) fn release(&mut self, dest: usize, ticket: Ticket) {
        if let Some(to) = self.destinations.get_mut(&dest) {
            to.free.push(ticket.number());
            to.eager -= usize::from(!ticket.is_rendezvous());
        }
    }

    /// Lets the first queued send go, if it can.
    pub(crate) fn next(&mut self, dest: usize) -> Option<Admitted<S>> {
        let to = self.destinations.get_mut(&dest)?;
        if to.queue.front()?.1 && !to.has_ticket(self.tickets) {
            return None;
        }
        let (send, has_body) = to.queue.pop_front()?;
        self.queued -= 1;
        Some(to.issue(send, has_body))
    }

    /// The send that `dest` has cleared, and whether others still wait for that.
    pub(crate) fn clear_to_send(&mut self, dest: usize, number: u32) -> Option<(S, bool)> {
        let rendezvous = &mut self.destinations.get_mut(&dest)?.rendezvous;
        Some((rendezvous.remove(&number)?, !rendezvous.is_empty()))
    }
}

impl<S: Clone> Destination<S> {
    fn new() -> Self {
        let (free, rendezvous, queue) = Default::default();
        Self { issued: Ticket::CLEAR_TO_SEND, free, eager: 0, rendezvous, queue }
    }

    fn has_ticket(&self, tickets: u32) -> bool {
        !self.free.is_empty() || self.issued < tickets
    }

    fn issue(&mut self, send: S, has_body: bool) -> Admitted<S> {
        if !has_body {
            return Admitted { send, ticket: None, needs_listener: false };
        }
        let number = self.free.pop().unwrap_or_else(|| {
            self.issued += 1;
            self.issued
        });
        let rendezvous = self.eager == BODIES_AT_ONCE;
        let needs_listener = rendezvous && self.rendezvous.is_empty();
        if rendezvous {
            self.rendezvous.insert(number, send.clone());
        } else {
            self.eager += 1;
        }
        Admitted { send, ticket: Some(Ticket::new(number, rendezvous)), needs_listener }
    }
}
