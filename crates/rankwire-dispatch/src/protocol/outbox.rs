//! The sender's side: tickets, and the sends that wait for one or for a call.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{BODIES_AT_ONCE, Ticket};

/// The sends `S` of one rank. Each destination has its own tickets, so a slow one delays no other.
#[derive(Debug)]
pub(crate) struct Outbox<S> {
    lanes: FxHashMap<usize, Lane<S>>,
    tickets: u32,
    /// The sends in the queues of all lanes.
    queued: usize,
}

#[derive(Debug)]
struct Lane<S> {
    /// The highest ticket that has been given out.
    issued: u32,
    free: Vec<u32>,
    unasked: usize,
    on_call: FxHashMap<u32, S>,
    /// A send without a ticket, and all later ones, so that heads stay in order. The flag says
    /// whether it has a body.
    queue: VecDeque<(S, bool)>,
}

/// A send whose head must go now.
#[derive(Debug)]
pub(crate) struct Cleared<S> {
    pub(crate) send: S,
    /// That of its body, if it has one.
    pub(crate) ticket: Option<Ticket>,
    /// Whether it is on call while no other is, so that nobody listens for calls yet.
    pub(crate) listen: bool,
}

impl<S: Clone> Outbox<S> {
    /// An outbox whose tickets run from 1 to `tickets`.
    pub(crate) fn new(tickets: u32) -> Self {
        Self { lanes: FxHashMap::default(), tickets: tickets.max(1), queued: 0 }
    }

    /// Whether a head to `dest` would overtake none.
    #[inline]
    pub(crate) fn is_clear(&self, dest: usize) -> bool {
        self.queued == 0 || self.lanes.get(&dest).is_none_or(|lane| lane.queue.is_empty())
    }

    /// Clears a send, or queues it for [`Self::next`].
    pub(crate) fn admit(&mut self, dest: usize, send: S, has_body: bool) -> Option<Cleared<S>> {
        if !has_body && self.is_clear(dest) {
            return Some(Cleared { send, ticket: None, listen: false });
        }
        let lane = self.lanes.entry(dest).or_insert_with(Lane::new);
        if lane.queue.is_empty() && lane.has_ticket(self.tickets) {
            return Some(lane.clear(send, has_body));
        }
        lane.queue.push_back((send, has_body));
        self.queued += 1;
        None
    }

    /// Takes back the ticket of a body that the receiver has taken. [`Self::next`] must follow
    /// until it gives nothing.
    pub(crate) fn release(&mut self, dest: usize, ticket: Ticket) {
        if let Some(lane) = self.lanes.get_mut(&dest) {
            lane.free.push(ticket.number());
            lane.unasked -= usize::from(!ticket.is_on_call());
        }
    }

    /// Clears the first queued send, if it can go.
    pub(crate) fn next(&mut self, dest: usize) -> Option<Cleared<S>> {
        let lane = self.lanes.get_mut(&dest)?;
        if lane.queue.front()?.1 && !lane.has_ticket(self.tickets) {
            return None;
        }
        let (send, has_body) = lane.queue.pop_front()?;
        self.queued -= 1;
        Some(lane.clear(send, has_body))
    }

    /// The send whose body `dest` calls for, and whether others still wait for a call.
    pub(crate) fn answer(&mut self, dest: usize, number: u32) -> Option<(S, bool)> {
        let on_call = &mut self.lanes.get_mut(&dest)?.on_call;
        Some((on_call.remove(&number)?, !on_call.is_empty()))
    }
}

impl<S: Clone> Lane<S> {
    fn new() -> Self {
        let (free, on_call, queue) = Default::default();
        Self { issued: Ticket::CALLS, free, unasked: 0, on_call, queue }
    }

    fn has_ticket(&self, tickets: u32) -> bool {
        !self.free.is_empty() || self.issued < tickets
    }

    fn clear(&mut self, send: S, has_body: bool) -> Cleared<S> {
        if !has_body {
            return Cleared { send, ticket: None, listen: false };
        }
        let number = self.free.pop().unwrap_or_else(|| {
            self.issued += 1;
            self.issued
        });
        let on_call = self.unasked == BODIES_AT_ONCE;
        let listen = on_call && self.on_call.is_empty();
        if on_call {
            self.on_call.insert(number, send.clone());
        } else {
            self.unasked += 1;
        }
        Cleared { send, ticket: Some(Ticket::new(number, on_call)), listen }
    }
}
