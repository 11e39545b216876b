//! Whole groups, stepped by hand in random order over a network that only keeps each pair's order.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use rankwire_layout::as_bytes;
use rustc_hash::FxHashMap;

use super::agreement::{Agreement, Carrier, Verdict};
use super::closing::{Action, Closing};
use super::ledger::{Ledger, Senders, Signal};
use super::proposal::{Call, Combine, LocalError, Payload, Proposal, Totals};
use super::record::Record;
use super::schedule::{Lane, Schedule, Writer};
use crate::address::Source;
use crate::elements::Elements;
use crate::error::ErrorKind;
use crate::hosts::Hosts;

/// The messages from one rank to another.
type Network<M> = FxHashMap<(usize, usize), VecDeque<M>>;

/// The records in flight: messages, and the slots of each rank, which a new record overwrites.
#[derive(Default)]
struct Records {
    messages: Network<Vec<u64>>,
    slots: FxHashMap<(usize, usize), (u32, Vec<u64>)>,
}

/// What drives the agreements of one rank.
struct Member {
    rank: usize,
    agreement: Agreement,
    schedule: Schedule,
    number: u32,
    has_begun: bool,
}

/// A member's view of the records. It does one thing at a time, so that others can come between.
struct Turn<'a> {
    records: &'a mut Records,
    schedule: &'a Schedule,
    rank: usize,
    number: u32,
    has_acted: bool,
}

impl Carrier for Turn<'_> {
    fn post(&mut self, readers: &[usize], lane: Option<Lane>, words: &[u64]) -> bool {
        if std::mem::replace(&mut self.has_acted, true) {
            return false;
        }
        let Records { messages, slots } = self.records;
        match lane {
            Some(lane) => {
                drop(slots.insert((self.rank, lane.slot(self.number)), (self.number, words.into())))
            }
            None => readers.iter().for_each(|&to| {
                messages.entry((self.rank, to)).or_default().push_back(words.into())
            }),
        }
        true
    }

    fn read(&mut self, writer: usize, is_short: bool, room: &mut [u64]) -> Option<usize> {
        if std::mem::replace(&mut self.has_acted, true) {
            return None;
        }
        let Writer { rank, lane } = self.schedule.writers[writer];
        let words = match lane.filter(|_| is_short) {
            None => self.records.messages.get_mut(&(rank, self.rank))?.pop_front()?,
            Some(lane) => {
                let (number, words) = self.records.slots.get(&(rank, lane.slot(self.number)))?;
                assert!(*number <= self.number, "a slot was overwritten before it was read");
                (*number == self.number).then(|| words.clone())?
            }
        };
        room[..words.len()].copy_from_slice(&words);
        Some(words.len())
    }

    fn finish(&mut self) -> bool {
        true
    }
}

const LIMIT: usize = 1024;

impl Member {
    fn all(hosts: &Hosts, fan_in: usize) -> Vec<Self> {
        let size = hosts.local_ranks().len();
        let member = |rank: usize| Self {
            rank,
            agreement: Agreement::new(rank, size, Record::capacity(LIMIT)),
            schedule: Schedule::new(rank, hosts, fan_in),
            number: 0,
            has_begun: false,
        };
        (0..size).map(member).collect()
    }

    fn step(&mut self, records: &mut Records, own: &Proposal<'_>) -> Option<Verdict> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.agreement.start(own);
        }
        let (schedule, rank, number) = (&self.schedule, self.rank, self.number);
        let mut turn = Turn { records, schedule, rank, number, has_acted: false };
        let verdict = self.agreement.advance(schedule, own, &mut turn)?;
        (self.number, self.has_begun) = (number + 1, false);
        Some(verdict)
    }
}

/// So many ranks, dealt out at random to so many hosts of very unequal size.
fn scattered(size: usize, hosts: usize) -> Hosts {
    let mut random = Rng::with_seed((size * hosts) as u64);
    Hosts::new((0..size).map(|_| random.usize(..hosts).min(random.usize(..hosts)) as u64))
}

/// Makes the same agreement three times, with no barrier between them. Returns the verdict and the
/// data that every member gets each time.
fn agree_on<'a>(
    hosts: &Hosts,
    fan_in: usize,
    proposal: impl Fn(usize) -> Proposal<'a>,
) -> (Verdict, Record) {
    let (mut members, mut records) = (Member::all(hosts, fan_in), Records::default());
    let (size, mut first) = (members.len(), None::<(Verdict, Record)>);
    let (mut random, mut begun) = (Rng::with_seed(size as u64), [0; 3]);
    for _ in 0..10_000 * size {
        let Some(index) = random.choice(0..members.len()) else { break };
        let (member, number) = (members[index].rank, members[index].number as usize);
        begun[number] += usize::from(!members[index].has_begun);
        let Some(verdict) = members[index].step(&mut records, &proposal(member)) else { continue };
        assert_eq!(begun[number], size, "an agreement is a barrier");
        let result = members[index].agreement.result();
        match &first {
            Some(first) => {
                assert!((&first.0, first.1.used()) == (&verdict, result.used()), "{size} ranks")
            }
            None => first = Some((verdict, result.clone())),
        }
        if number == 2 {
            members.swap_remove(index);
        }
    }
    assert!(
        members.is_empty() && records.messages.values().all(VecDeque::is_empty),
        "{size} ranks"
    );
    first.unwrap()
}

fn agree<'a>(size: usize, proposal: impl Fn(usize) -> Proposal<'a>) -> Verdict {
    agree_on(&scattered(size, size % 4 + 1), 4, proposal).0
}

fn proposal<'a>(detail: &'a str, terms: Result<Totals, LocalError<'a>>) -> Proposal<'a> {
    Proposal::new("call", Call::detailed(detail), terms)
}

/// Sizes up to 1,000, each on one host, on a few and on many, with a fan-in.
fn placements() -> impl Iterator<Item = (usize, Hosts, usize)> {
    let sizes = (1..=20).chain([31, 32, 33, 64, 65, 128, 513, 1000]);
    sizes.flat_map(|size: usize| {
        [(1, 8), (1, 2), (3, 3), (7, 8), (2 * size, 8)]
            .map(|(hosts, fan_in)| (size, scattered(size, hosts), fan_in))
    })
}

#[test]
fn an_agreement_counts_each_rank_once_and_gives_all_one_bracketing() {
    // It is neither commutative nor associative, so any two orders differ.
    let combine: Combine = |left, right| {
        left[0] = left[0].wrapping_add(right[0]);
        left[1] = left[1].rotate_left(7).wrapping_mul(31) ^ right[1];
    };
    for (size, hosts, fan_in) in placements() {
        let data: Vec<[u64; 2]> =
            (0..size as u64).map(|rank| [Rng::with_seed(rank).u64(..1 << 50); 2]).collect();
        let terms = |rank: usize| Totals {
            largest: data[rank][0],
            sum: -(rank as i64),
            reclaim: rank == 40,
        };
        let (verdict, record) = agree_on(&hosts, fan_in, |rank| Proposal {
            payload: Payload::Terms(as_bytes(&data[rank]), combine),
            ..proposal("", Ok(terms(rank)))
        });
        let largest = data.iter().map(|own| own[0]).max().unwrap();
        assert_eq!(
            verdict,
            Ok(Totals { largest, sum: -(0..size as i64).sum::<i64>(), reclaim: size > 40 })
        );
        let sum: u64 = data.iter().map(|own| own[0]).sum();
        assert_eq!(record.fused().unwrap().terms()[..8], sum.to_ne_bytes());
    }
}

#[test]
fn a_rank_takes_logarithmic_steps_and_only_the_lowest_of_a_host_talks_to_other_hosts() {
    for (size, hosts, fan_in) in placements() {
        let on_host = hosts.local_ranks().iter().max().unwrap() + 1;
        let most =
            (fan_in - 1) * (on_host.ilog(fan_in) as usize + 1) + hosts.count().ilog2() as usize + 1;
        for Member { rank, schedule, .. } in Member::all(&hosts, fan_in) {
            assert!(
                schedule.writers.len() <= most && schedule.steps.len() <= 3 * most,
                "{size} ranks"
            );
            for writer in schedule.writers {
                assert_eq!(writer.lane.is_some(), hosts.of(writer.rank) == hosts.of(rank));
                assert!(writer.lane.is_some() || hosts.local_ranks()[rank] == 0);
            }
        }
    }
}

#[test]
fn pieces_reach_all_if_together_they_fit_and_else_none() {
    for (size, hosts, fan_in) in placements().filter(|&(size, ..)| size <= 128) {
        let pieces: Vec<Vec<u8>> = (0..size).map(|rank| vec![rank as u8; rank % 3 * 7]).collect();
        let (_, record) = agree_on(&hosts, fan_in, |rank| Proposal {
            payload: Payload::Piece(&[], Elements::of(&pieces[rank])),
            ..proposal("", Ok(Totals::default()))
        });
        let given =
            pieces.iter().map(Vec::as_slice).enumerate().filter(|(_, piece)| !piece.is_empty());
        let bytes: usize =
            given.clone().map(|(_, piece)| 8 + piece.len().next_multiple_of(8)).sum();
        let arrived = record.fused().map(|fused| BTreeSet::from_iter(fused.pieces()));
        assert_eq!(arrived, (bytes <= LIMIT).then(|| given.collect()), "{size} ranks");
    }
}

#[test]
fn one_odd_call_or_one_error_is_found_on_any_rank() {
    for (size, odd) in (3..=13).flat_map(|size| (0..size).map(move |odd| (size, odd))) {
        let differing = |rank| proposal(if rank == odd { "b" } else { "a" }, Ok(Totals::default()));
        let rejection = agree(size, differing).unwrap_err();
        assert!(matches!(&rejection.kind, ErrorKind::Mismatch { ranks, .. } if *ranks == [odd]));
        assert!(rejection.kind.to_string().ends_with(&format!("but rank {odd} calls call(b)")));

        let error = |rank: usize| LocalError { text: "disk full", code: rank as u32 };
        let failing =
            |rank| proposal("", if rank < odd { Ok(Totals::default()) } else { Err(error(rank)) });
        let rejection = agree(size, failing).unwrap_err();
        let kind = ErrorKind::Failed { ranks: (odd..size).collect(), cause: "disk full".into() };
        assert_eq!((rejection.kind, rejection.code), (kind, Some(odd as u32)));
    }
}

#[test]
fn a_thousand_different_calls_make_one_short_line() {
    let details: Vec<String> = (0..1000).map(|rank: usize| rank.max(2).to_string()).collect();
    let verdict = agree(1000, |rank| proposal(&details[rank], Ok(Totals::default())));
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
        let (mut network, mut mail) = (Records::default(), Network::<Option<Signal>>::default());
        let new = |member: Member| Closer {
            ledger: Ledger::new(member.rank, size),
            member,
            closing: None,
        };
        let mut ranks: Vec<Closer> =
            Member::all(&scattered(size, 2), 2).into_iter().map(new).collect();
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
                (6.., Some(closing)) => match closing.next(&mut own.ledger, false) {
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
        assert!(
            ranks.iter().all(is_closed) && network.messages.values().all(VecDeque::is_empty),
            "{seed}"
        );
    }
}
