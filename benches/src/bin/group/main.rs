//! The suite `group`: checked and unchecked collectives against the bare MPI calls.

mod beside;
mod floor;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_group::{Error, Group, Op};

use crate::floor::Floor;

/// What each rank gives to a call.
const BYTES: [usize; 3] = [8, 65_536, 1_048_576];

/// The buffers of one case. Every method uses the same, so that none has a better place in the
/// caches.
struct Buffers {
    own: Vec<f64>,
    all: Vec<f64>,
}

struct Collective {
    name: &'static str,
    rankwire: fn(&Group, &mut Buffers) -> Result<(), Error>,
    floor: fn(&Floor, &mut Buffers) -> Result<()>,
    /// The result of one call, and what it should be for so many ranks and elements.
    result: fn(&Buffers) -> &[f64],
    expected: fn(usize, usize) -> Vec<f64>,
    /// How many times the floor's time a checked call may take, beyond the agreement.
    allowance: f64,
}

const COLLECTIVES: [Collective; 3] = [
    Collective {
        name: "all_reduce",
        // Repeated sums reach infinity, which adds as fast as any other number.
        rankwire: |group, buffers| group.all_reduce(&mut buffers.own, Op::Sum),
        floor: |floor, buffers| floor.sum(&mut buffers.own),
        result: |buffers| &buffers.own,
        expected: |ranks, len| {
            (0..len).map(|at| (0..ranks).map(|rank| value(rank, at)).sum()).collect()
        },
        allowance: 1.1,
    },
    Collective {
        name: "broadcast",
        rankwire: |group, buffers| group.broadcast(0, &mut buffers.own),
        floor: |floor, buffers| floor.broadcast(&mut buffers.own),
        result: |buffers| &buffers.own,
        expected: |_, len| share(0, len).collect(),
        allowance: 1.1,
    },
    Collective {
        name: "all_gather",
        rankwire: |group, buffers| group.all_gather_into(&buffers.own, &mut buffers.all),
        floor: |floor, buffers| floor.all_gather(&buffers.own, &mut buffers.all),
        result: |buffers| &buffers.all,
        expected: |ranks, len| (0..ranks).flat_map(|rank| share(rank, len)).collect(),
        allowance: 1.25,
    },
];

fn value(rank: usize, at: usize) -> f64 {
    (rank * 1_000_003 + at + 1) as f64
}

fn share(rank: usize, len: usize) -> impl Iterator<Item = f64> {
    (0..len).map(move |at| value(rank, at))
}

fn main() -> ExitCode {
    rankwire_benches::run("group", |suite| {
        let floor = Floor::new(suite.world())?;
        for collective in &COLLECTIVES {
            for bytes in &BYTES[..if suite.tiny() { 2 } else { 3 }] {
                measure(suite, &floor, collective, *bytes)?;
            }
        }
        beside::measure(suite)
    })
}

fn measure(suite: &Suite<'_>, floor: &Floor, collective: &Collective, bytes: usize) -> Result<()> {
    let checked = suite.world();
    // SAFETY: the harness makes the same calls on all ranks, and their lengths are equal.
    let unchecked = unsafe { checked.unchecked() };
    let (rank, ranks, len) = (checked.rank()?, checked.size(), bytes / size_of::<f64>());
    let mut buffers = Buffers { own: vec![0.0; len], all: vec![0.0; len * ranks] };
    let expected = (collective.expected)(ranks, len);
    suite
        .case(&format!("{}/{bytes}", collective.name), (bytes * ranks) as u64, &mut buffers)
        .scrub(|Buffers { own, all }| {
            own.clear();
            own.extend(share(rank, len));
            all.fill(0.0);
            Ok(())
        })
        .verify(|buffers| {
            ensure!((collective.result)(buffers) == expected, "wrong values");
            Ok(())
        })
        .rankwire(|buffers| Ok((collective.rankwire)(checked, buffers)?))
        .subject("rankwire-unchecked", |buffers| Ok((collective.rankwire)(&unchecked, buffers)?))
        .peer("floor", |buffers| (collective.floor)(floor, buffers))
        .target(Target::within(collective.allowance).plus_micros(2.0))
        .target_for("rankwire-unchecked", Target::within(1.1).plus_micros(0.1))
        .run()
}
