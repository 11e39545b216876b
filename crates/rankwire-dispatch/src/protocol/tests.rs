//! A sender and its receivers, stepped by hand in random order.

use std::collections::VecDeque;

use fastrand::Rng;

use super::backlog::Meter;
use super::grants::Grants;
use super::outbox::{Admitted, Needs, Outbox};
use super::ticket::{BODIES_AT_ONCE, EAGER_PARTS, Ticket};

/// The parts of every body.
const PARTS: usize = 10;

/// What one receiver sees. A send is its number among those to that receiver.
#[derive(Default)]
struct Peer {
    admitted: usize,
    heads: usize,
    /// Bodies whose head is out and unmatched, and bodies that move.
    unmatched: Vec<(usize, Ticket)>,
    moving: Vec<Ticket>,
    cleared_to_send: VecDeque<(usize, Ticket)>,
    in_use: Vec<Ticket>,
    listening: bool,
}

impl Peer {
    /// Returns how many eager parts it starts.
    fn launch(&mut self, admitted: Admitted<usize>, tickets: u32) -> usize {
        let Admitted { send, ticket, needs_listener, .. } = admitted;
        assert_eq!(send, self.heads, "a head overtakes");
        self.heads += 1;
        assert!(!(needs_listener && self.listening), "a second listener");
        self.listening |= needs_listener;
        let Some(ticket) = ticket else { return 0 };
        assert!((1..=tickets).contains(&ticket.number()));
        assert!(self.in_use.iter().all(|other| other.number() != ticket.number()));
        self.in_use.push(ticket);
        let eager = self.in_use.iter().filter(|ticket| !ticket.is_rendezvous()).count();
        let most = EAGER_PARTS.div_ceil(PARTS);
        assert!(if ticket.is_rendezvous() { eager == most } else { eager <= most });
        self.unmatched.push((send, Ticket::from_bits(ticket.to_bits())));
        eager_parts(ticket)
    }
}

fn eager_parts(ticket: Ticket) -> usize {
    if ticket.is_rendezvous() { 0 } else { PARTS }
}

#[test]
fn heads_keep_their_order_tickets_are_unique_and_every_body_ends() {
    const SENDS: usize = 300;
    for (seed, tickets) in (0..60).zip([1, 3, 40, u32::MAX >> 1].into_iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let (mut outbox, mut grants) = (Outbox::new(tickets, None), Grants::new());
        let mut peers: [Peer; 2] = Default::default();
        let eagerness = random.usize(1..20);
        for _ in 0..40 * SENDS {
            let dest = random.usize(..2);
            let peer = &mut peers[dest];
            assert_eq!(outbox.is_clear(dest), peer.heads == peer.admitted);
            match random.usize(..3 + if peer.admitted < SENDS { eagerness } else { 0 }) {
                0 if !peer.unmatched.is_empty() => {
                    let body = peer.unmatched.swap_remove(random.usize(..peer.unmatched.len()));
                    if !body.1.is_rendezvous() {
                        peer.moving.push(body.1);
                    } else if grants.ask(dest, body) {
                        peer.cleared_to_send.push_back(body);
                    }
                }
                1 if peer.listening && !peer.cleared_to_send.is_empty() => {
                    let (send, ticket) = peer.cleared_to_send.pop_front().unwrap();
                    let (called, more) = outbox.clear_to_send(dest, ticket.number()).unwrap();
                    assert_eq!(called, send);
                    peer.listening = more;
                    peer.moving.push(ticket);
                }
                2 if !peer.moving.is_empty() => {
                    let ticket = peer.moving.swap_remove(random.usize(..peer.moving.len()));
                    peer.in_use.retain(|&other| other != ticket);
                    peer.cleared_to_send
                        .extend(ticket.is_rendezvous().then(|| grants.end(dest)).flatten());
                    outbox.release(dest, ticket, eager_parts(ticket));
                    while let Some(next) = outbox.next(dest) {
                        outbox.count_eager_parts(dest, peer.launch(next, tickets));
                    }
                }
                3.. => {
                    let needs = Needs { size: 1, has_body: random.bool(), is_synchronous: false };
                    if let Some(admitted) = outbox.admit(dest, peer.admitted, needs) {
                        outbox.count_eager_parts(dest, peer.launch(admitted, tickets));
                    }
                    peer.admitted += 1;
                }
                _ => {}
            }
            let called = peer.moving.iter().filter(|ticket| ticket.is_rendezvous()).count();
            assert!(called + peer.cleared_to_send.len() <= BODIES_AT_ONCE);
        }
        for peer in peers {
            assert_eq!(
                (peer.heads, peer.in_use.len(), peer.listening),
                (SENDS, 0, false),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_sender_is_held_back_only_past_the_bound_and_every_credit_comes() {
    const BOUND: usize = 20_000;
    let cost = |size: usize| (size + 1024).min(BOUND);
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let (mut outbox, mut receiver) = (Outbox::new(1, Some(BOUND)), Meter::new(BOUND));
        // A send is its size. The receiver takes them in any order.
        let (mut unmatched, mut due): (Vec<usize>, usize) = (Vec::new(), 0);
        for turn in 0..3000 {
            let mut admitted = None;
            if turn < 1000 && random.u8(..3) > 0 {
                let most = if random.u8(..20) == 0 { 3 * BOUND } else { 2000 };
                let size = random.usize(..most);
                admitted =
                    outbox.admit(0, size, Needs { size, has_body: false, is_synchronous: false });
            } else if !unmatched.is_empty()
                && receiver.add(0, unmatched.swap_remove(random.usize(..unmatched.len())))
            {
                due = due.checked_sub(1).expect("a credit that nobody expects");
                outbox.credit(0);
            }
            let backlog = |unmatched: &[usize]| unmatched.iter().copied().map(cost).sum::<usize>();
            while let Some(next) = admitted.take().or_else(|| outbox.next(0)) {
                assert!(backlog(&unmatched) < 2 * BOUND);
                unmatched.push(next.send);
                due += usize::from(next.earns_credit);
            }
            assert!(!outbox.holds_back(0) || backlog(&unmatched) > BOUND);
        }
        assert_eq!((unmatched.len(), due, outbox.holds_back(0)), (0, 0, false), "seed {seed}");
    }
}
