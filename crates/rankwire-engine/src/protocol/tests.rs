//! Whole groups, stepped by hand in random order over a network that only keeps each pair's order.

use std::collections::VecDeque;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::agreement::{Agreement, Next, Verdict};
use super::closing::{Action, Closing};
use super::ledger::{Ledger, Senders, Signal};
use super::proposal::{Call, LocalError, Proposal, Totals};
use super::schedule::Round;
use crate::address::Source;
use crate::error::ErrorKind;

/// The messages from one rank to another.
type Network<M> = FxHashMap<(usize, usize), VecDeque<M>>;

/// What drives the agreements of one rank.
struct Member {
    rank: usize,
    agreement: Agreement,
    round: Option<Round>,
    rounds: usize,
}

impl Member {
    fn new(rank: usize, size: usize) -> Self {
        Self { rank, agreement: Agreement::new(rank, size), round: None, rounds: 0 }
    }

    fn step(&mut self, network: &mut Network<Vec<u64>>, own: &Proposal<'_>) -> Option<Verdict> {
        let next = match self.round {
            None => self.agreement.start(own),
            Some(round) => {
                if let Some(source) = round.receive_from {
                    let message = network.get_mut(&(source, self.rank))?.pop_front()?;
                    self.agreement.buffers().1.copy_from_slice(&message);
                }
                self.agreement.resume(own)
            }
        };
        self.round = None;
        match next {
            Next::Done(verdict) => return Some(verdict),
            Next::Exchange(round) => (self.round, self.rounds) = (Some(round), self.rounds + 1),
        }
        let dest = self.round?.send_to?;
        network.entry((self.rank, dest)).or_default().push_back(self.agreement.buffers().0.into());
        None
    }
}

/// The verdict that all members get, and the most rounds that one of them took.
fn agree<'a>(size: usize, proposal: impl Fn(usize) -> Proposal<'a>) -> (Verdict, usize) {
    let (mut random, mut network) = (Rng::with_seed(size as u64), Network::default());
    let mut members: Vec<Member> = (0..size).map(|rank| Member::new(rank, size)).collect();
    let (mut verdicts, mut rounds): (Vec<Verdict>, usize) = (Vec::new(), 0);
    for _ in 0..2000 * size {
        let Some(index) = random.choice(0..members.len()) else { break };
        let own = proposal(members[index].rank);
        if let Some(verdict) = members[index].step(&mut network, &own) {
            let is_first = verdicts.is_empty() && size > 1;
            assert!(!is_first || members.iter().all(|member| member.rounds > 0), "no barrier");
            verdicts.push(verdict);
            rounds = rounds.max(members.swap_remove(index).rounds);
        }
    }
    assert!(members.is_empty() && network.values().all(VecDeque::is_empty), "{size} ranks");
    assert!(verdicts.iter().all(|verdict| *verdict == verdicts[0]), "{size} ranks");
    (verdicts.swap_remove(0), rounds)
}

fn proposal<'a>(detail: &'a str, terms: Result<Totals, LocalError<'a>>) -> Proposal<'a> {
    Proposal { operation: "call", call: Call::detailed(detail), terms }
}

#[test]
fn an_agreement_counts_each_of_up_to_a_thousand_ranks_once_in_logarithmic_rounds() {
    for size in (1..=70).chain([127, 128, 129, 511, 513, 768, 999, 1000]) {
        let terms = |rank: usize| {
            let mut random = Rng::with_seed(rank as u64);
            let (largest, sum) = (random.u64(..), random.i64(-1 << 40..1 << 40));
            Totals { largest, sum, reclaim: rank == 40 }
        };
        let expected = Totals {
            largest: (0..size).map(|rank| terms(rank).largest).max().unwrap(),
            sum: (0..size).map(|rank| terms(rank).sum).sum(),
            reclaim: size > 40,
        };
        let (verdict, rounds) = agree(size, |rank| proposal("", Ok(terms(rank))));
        assert_eq!(verdict, Ok(expected));
        assert!(rounds as u32 <= size.ilog2() + if size.is_power_of_two() { 0 } else { 2 });
    }
}

#[test]
fn one_odd_call_or_one_error_is_found_on_any_rank() {
    for (size, odd) in (3..=13).flat_map(|size| (0..size).map(move |odd| (size, odd))) {
        let differing = |rank| proposal(if rank == odd { "b" } else { "a" }, Ok(Totals::default()));
        let rejection = agree(size, differing).0.unwrap_err();
        assert!(matches!(&rejection.kind, ErrorKind::Mismatch { ranks, .. } if *ranks == [odd]));
        assert!(rejection.kind.to_string().ends_with(&format!("but rank {odd} calls call(b)")));

        let error = |rank: usize| LocalError { text: "disk full", code: rank as u32 };
        let failing =
            |rank| proposal("", if rank < odd { Ok(Totals::default()) } else { Err(error(rank)) });
        let rejection = agree(size, failing).0.unwrap_err();
        let kind = ErrorKind::Failed { ranks: (odd..size).collect(), cause: "disk full".into() };
        assert_eq!((rejection.kind, rejection.code), (kind, Some(odd as u32)));
    }
}

#[test]
fn a_thousand_different_calls_make_one_short_line() {
    let details: Vec<String> = (0..1000).map(|rank: usize| rank.max(2).to_string()).collect();
    let (verdict, _) = agree(1000, |rank| proposal(&details[rank], Ok(Totals::default())));
    assert_eq!(
        verdict.unwrap_err().kind.to_string(),
        "ranks 0-2 call call(2) but rank 3 calls call(3) and rank 4 calls call(4) and rank 5 calls \
         call(5), with still other calls on ranks 6-999"
    );
}

/// A rank that sends, asks after its peers and holds the channel for a while, and then closes it.
struct Closer {
    member: Member,
    ledger: Ledger,
    closing: Option<Closing>,
}

impl Closer {
    /// `None` is a message of the program.
    fn send(&mut self, mail: &mut Network<Option<Signal>>, dest: usize, what: Option<Signal>) {
        self.ledger.sent(dest);
        mail.entry((self.member.rank, dest)).or_default().push_back(what);
    }
}

#[test]
fn no_rank_is_closed_while_anything_is_in_flight_and_all_close_in_the_end() {
    for (seed, size) in (0..3000).zip([1, 2, 2, 3, 3, 5].into_iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let (mut network, mut mail) = (Network::default(), Network::<Option<Signal>>::default());
        let new = |rank: usize| Closer {
            member: Member::new(rank, size),
            ledger: Ledger::new(rank, size),
            closing: None,
        };
        let mut ranks: Vec<Closer> = (0..size).map(new).collect();
        let is_closed = |own: &Closer| own.closing.as_ref().is_some_and(Closing::is_closed);
        for _ in 0..100_000 {
            let (rank, peer) = (random.usize(..size), random.usize(..size));
            let own = &mut ranks[rank];
            match (random.usize(..12), &mut own.closing) {
                (0, None) => own.closing = Some(Closing::new("drop")),
                (1, None) => own.send(&mut mail, peer, None),
                (2, None) => own.ledger.hold(),
                (3, None) => match own.ledger.senders(Source::Rank(peer)) {
                    Senders::Ask(peer) => own.send(&mut mail, peer, Some(Signal::Ask)),
                    Senders::AllGone => {
                        assert!(mail.get(&(peer, rank)).is_none_or(VecDeque::is_empty));
                        assert!(peer == rank || ranks[peer].closing.is_some(), "seed {seed}");
                    }
                    Senders::MaySend => {}
                },
                // A transfer that was queued sends its head at last.
                (4, _) if own.ledger.holds() > 0 => {
                    own.send(&mut mail, peer, None);
                    own.ledger.release();
                }
                (5, _) => match mail.entry((peer, rank)).or_default().pop_front() {
                    Some(Some(signal)) => own.ledger.heard(peer, signal),
                    Some(None) => own.ledger.matched(peer),
                    None => {}
                },
                (6.., Some(closing)) => match closing.next(&mut own.ledger) {
                    Action::SayGoodbye(peer) => own.send(&mut mail, peer, Some(Signal::Goodbye)),
                    Action::Agree(proposal) => {
                        if let Some(verdict) = own.member.step(&mut network, &proposal) {
                            closing.conclude(verdict).unwrap();
                        }
                    }
                    Action::Closed => {}
                },
                _ => {}
            }
            if ranks.iter().any(is_closed) {
                assert!(mail.values().all(VecDeque::is_empty), "seed {seed}");
                assert!(ranks.iter().all(|own| own.ledger.holds() == 0), "seed {seed}");
            }
            if ranks.iter().all(is_closed) {
                break;
            }
        }
        assert!(ranks.iter().all(is_closed) && network.values().all(VecDeque::is_empty), "{seed}");
    }
}
