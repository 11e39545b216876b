//! The cases `migrate`: a tenth of the particles leave. All methods give the same order: by the rank
//! that had a particle, and then as it was there.

use std::hint::black_box;

use anyhow::{Result, ensure};
use mpi::traits::CommunicatorCollectives;
use rankwire_benches::{Suite, Target};
use rankwire_dispatch::Dispatcher;
use rankwire_exchange::Migration;
use rankwire_layout::{Plain, zeroed};

use crate::bare::Bare;

const NUMBERS: usize = 7;

pub fn measure(suite: &Suite<'_>, bare: &Bare) -> Result<()> {
    if !suite.wants("migrate/columns") && !suite.wants("migrate/records") {
        return Ok(());
    }
    let (world, len) = (suite.world(), if suite.tiny() { 1000 } else { 1_000_000 });
    let owners_on = |rank: usize| -> Vec<usize> {
        let mut random = fastrand::Rng::with_seed(rank as u64);
        let mut step = || if random.u8(..10) > 0 { 0 } else { random.usize(1..bare.size.max(2)) };
        (0..len).map(|_| (rank + step()) % bare.size).collect()
    };
    // A particle's first number is its owner, and the others tell where it began.
    let number = |rank: usize, at: usize, owner: usize, which: usize| {
        (if which == 0 { owner } else { (rank * len + at) * NUMBERS + which }) as f64
    };
    let (owners, mut due) = (owners_on(bare.rank), Vec::new());
    for rank in 0..bare.size {
        let arriving = owners_on(rank).into_iter().enumerate().filter(|&(_, to)| to == bare.rank);
        due.extend(arriving.map(|(at, _)| (rank, at)));
    }
    let own = |which: usize| {
        owners.iter().enumerate().map(move |(at, &owner)| number(bare.rank, at, owner, which))
    };
    let holds = |which: usize, numbers: &mut dyn Iterator<Item = f64>| {
        let due = due.iter().map(|&(rank, at)| number(rank, at, bare.rank, which));
        ensure!(due.eq(numbers), "number {which} of a particle is wrong");
        Ok(())
    };
    let bytes = (8 * NUMBERS * len / 10 * bare.size) as u64;

    let mut hand = Hand::new(bare);
    suite
        .case("migrate/columns", bytes, &mut [const { Vec::<f64>::new() }; NUMBERS])
        .before(|columns| {
            for (which, column) in columns.iter_mut().enumerate() {
                black_box(column.drain(..).fold(0, |all, number| all ^ number.to_bits()));
                column.extend(own(which));
            }
            Ok(())
        })
        .verify(|columns| {
            (0..NUMBERS).try_for_each(|at| holds(at, &mut columns[at].iter().copied()))
        })
        .rankwire(|columns| {
            let moves = Migration::new(world, &owners)?;
            Ok(columns.iter_mut().try_for_each(|column| moves.apply(column))?)
        })
        .peer("hand", |columns| hand.columns(&owners, columns))
        .target(Target::speedup(0.9))
        .run()?;

    let (post, mut hand) = (Dispatcher::new(world)?, Hand::new(bare));
    let owner = |record: &[f64; NUMBERS]| record[0] as usize;
    suite
        .case("migrate/records", bytes, &mut Vec::<[f64; NUMBERS]>::new())
        .before(|records| {
            black_box(records.drain(..).fold(0, |all, record| all ^ record[1].to_bits()));
            let record =
                |(at, &owner)| std::array::from_fn(|which| number(bare.rank, at, owner, which));
            records.extend(owners.iter().enumerate().map(record));
            Ok(())
        })
        .verify(|records| {
            (0..NUMBERS).try_for_each(|at| holds(at, &mut records.iter().map(|all| all[at])))
        })
        .rankwire(|records| Ok(post.redistribute(records, owner)?))
        .peer("hand", |records| hand.records(records, owner))
        .target(Target::speedup(0.9))
        .run()
}

/// The peer, with the memory that it reuses. The lists have an entry for each rank.
struct Hand<'a, T> {
    bare: &'a Bare,
    staying: Vec<u32>,
    leaving: Vec<Vec<u32>>,
    sent: Vec<Vec<T>>,
    received: Vec<Vec<T>>,
    counts: [Vec<u64>; 2],
}

impl<'a, T: Plain> Hand<'a, T> {
    fn new(bare: &'a Bare) -> Self {
        let ([sent, received], leaving) =
            ([(); 2].map(|()| vec![Vec::new(); bare.size]), vec![Vec::new(); bare.size]);
        let counts = [(); 2].map(|()| vec![0; bare.size]);
        Self { bare, staying: Vec::new(), leaving, sent, received, counts }
    }

    /// All columns travel in one message for each rank.
    fn columns(&mut self, owners: &[usize], columns: &mut [Vec<T>]) -> Result<()> {
        self.staying.clear();
        self.leaving.iter_mut().for_each(Vec::clear);
        for (&owner, at) in owners.iter().zip(0..) {
            if owner == self.bare.rank {
                self.staying.push(at)
            } else {
                self.leaving[owner].push(at)
            }
        }
        for (sent, leaving) in self.sent.iter_mut().zip(&self.leaving) {
            sent.clear();
            columns
                .iter()
                .for_each(|column| sent.extend(leaving.iter().map(|&at| column[at as usize])));
        }
        self.exchange(columns)
    }

    fn records(&mut self, records: &mut Vec<T>, owner: impl Fn(&T) -> usize) -> Result<()> {
        self.staying.clear();
        self.sent.iter_mut().for_each(Vec::clear);
        for (record, at) in records.iter().zip(0..) {
            let owner = owner(record);
            if owner == self.bare.rank {
                self.staying.push(at)
            } else {
                self.sent[owner].push(*record)
            }
        }
        self.exchange(std::slice::from_mut(records))
    }

    /// Exchanges what is packed, and rebuilds each column in place, in one pass.
    fn exchange(&mut self, columns: &mut [Vec<T>]) -> Result<()> {
        let Self { bare, staying, sent, received, counts: [outgoing, incoming], .. } = self;
        outgoing.iter_mut().zip(&*sent).for_each(|(count, part)| *count = part.len() as u64);
        bare.communicator.all_to_all_into(&outgoing[..], &mut incoming[..]);
        received
            .iter_mut()
            .zip(&*incoming)
            .for_each(|(room, &len)| room.resize(len as usize, zeroed()));
        bare.all_at_once(
            sent.iter().map(|part| &part[..]).enumerate().filter(|(_, part)| !part.is_empty()),
            received
                .iter_mut()
                .map(|room| &mut room[..])
                .enumerate()
                .filter(|(_, room)| !room.is_empty()),
        )?;
        let (count, (lower, higher)) = (columns.len(), received.split_at(bare.rank));
        let front = lower.iter().map(Vec::len).sum::<usize>() / count;
        // Those that stay move up at first, and down from the turn on.
        let turn =
            staying.iter().zip(front..).take_while(|&(&from, to)| (from as usize) < to).count();
        for (which, column) in columns.iter_mut().enumerate() {
            column.resize(column.len().max(front + staying.len()), zeroed());
            let items = column.as_mut_ptr();
            // SAFETY: both places are below the length that the column has just got.
            let shift = |at: usize| unsafe {
                *items.add(front + at) = *items.add(*staying.get_unchecked(at) as usize)
            };
            (0..turn).rev().for_each(shift);
            (turn..staying.len()).for_each(shift);
            column.truncate(front + staying.len());
            let share =
                |part: &Vec<T>| which * (part.len() / count)..(which + 1) * (part.len() / count);
            lower.iter().fold(0, |start, part| {
                column[start..][..share(part).len()].copy_from_slice(&part[share(part)]);
                start + share(part).len()
            });
            higher.iter().for_each(|part| column.extend_from_slice(&part[share(part)]));
        }
        Ok(())
    }
}
