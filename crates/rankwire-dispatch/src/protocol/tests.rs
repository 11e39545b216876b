//! A sender and its receivers, stepped by hand in random order.

use std::collections::VecDeque;

use fastrand::Rng;

use super::grants::Grants;
use super::outbox::{Admitted, Outbox};
use super::ticket::{BODIES_AT_ONCE, Ticket};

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
    fn launch(&mut self, Admitted { send, ticket, needs_listener }: Admitted<usize>, tickets: u32) {
        assert_eq!(send, self.heads, "a head overtakes");
        self.heads += 1;
        assert!(!(needs_listener && self.listening), "a second listener");
        self.listening |= needs_listener;
        let Some(ticket) = ticket else { return };
        assert!((1..=tickets).contains(&ticket.number()));
        assert!(self.in_use.iter().all(|other| other.number() != ticket.number()));
        self.in_use.push(ticket);
        assert!(
            self.in_use.iter().filter(|ticket| !ticket.is_rendezvous()).count() <= BODIES_AT_ONCE
        );
        self.unmatched.push((send, Ticket::from_bits(ticket.to_bits())));
    }
}

#[test]
fn heads_keep_their_order_tickets_are_unique_and_every_body_ends() {
    const SENDS: usize = 300;
    for (seed, tickets) in (0..60).zip([1, 3, 40, u32::MAX >> 1].into_iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let (mut outbox, mut grants) = (Outbox::new(tickets), Grants::new());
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
                    outbox.release(dest, ticket);
                    std::iter::from_fn(|| outbox.next(dest))
                        .for_each(|next| peer.launch(next, tickets));
                }
                3.. => {
                    let cleared = outbox.admit(dest, peer.admitted, random.bool());
                    peer.admitted += 1;
                    cleared.into_iter().for_each(|cleared| peer.launch(cleared, tickets));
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
