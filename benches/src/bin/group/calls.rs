//! The barrier, and three collectives at four sizes. Every call gets data that was just written, and
//! its result is read.

use std::hint::black_box;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_group::{Error, Group, Op};

use crate::floor::Floor;

/// What each rank gives to a call.
const BYTES: [usize; 4] = [8, 1024, 65_536, 1_048_576];

/// The buffers of one case. Every method uses the same, so that none has a better place in the
/// caches.
struct Buffers {
    own: Vec<f64>,
    all: Vec<f64>,
    rank: usize,
    /// It moves on with every call, so that no rank runs ahead.
    root: usize,
    ranks: usize,
    calls: u32,
}

impl Buffers {
    fn value(&self, rank: usize) -> f64 {
        f64::from(self.calls) + (rank * 1_000_003) as f64
    }

    fn write(&mut self) {
        self.calls = self.calls.wrapping_add(1);
        self.root = if self.root + 1 == self.ranks { 0 } else { self.root + 1 };
        let value = self.value(self.rank);
        self.own.fill(value);
    }
}

struct Collective {
    name: &'static str,
    rankwire: fn(&Group, &mut Buffers) -> Result<(), Error>,
    floor: fn(&Floor, &mut Buffers) -> Result<()>,
    /// The result of the last call, and what its element at an index should be.
    result: fn(&Buffers) -> &[f64],
    expected: fn(&Buffers, usize) -> f64,
    /// The speed-up for each size, on one host.
    targets: [f64; 4],
}

const COLLECTIVES: [Collective; 3] = [
    Collective {
        name: "all_reduce",
        rankwire: |group, buffers| group.all_reduce(&mut buffers.own, Op::Sum),
        floor: |floor, buffers| floor.sum(&mut buffers.own),
        result: |buffers| &buffers.own,
        expected: |buffers, _| (0..buffers.ranks).map(|rank| buffers.value(rank)).sum(),
        targets: [2.0, 1.3, 0.9, 0.9],
    },
    Collective {
        name: "broadcast",
        rankwire: |group, buffers| group.broadcast(buffers.root, &mut buffers.own),
        floor: |floor, buffers| floor.broadcast(buffers.root, &mut buffers.own),
        result: |buffers| &buffers.own,
        expected: |buffers, _| buffers.value(buffers.root),
        targets: [1.3, 1.1, 0.9, 0.9],
    },
    Collective {
        name: "all_gather",
        rankwire: |group, buffers| group.all_gather_into(&buffers.own, &mut buffers.all),
        floor: |floor, buffers| floor.all_gather(&buffers.own, &mut buffers.all),
        result: |buffers| &buffers.all,
        expected: |buffers, index| buffers.value(index / buffers.own.len()),
        targets: [1.5, 1.3, 0.9, 0.9],
    },
];

impl Collective {
    fn call(&self, buffers: &mut Buffers, call: impl Fn(&mut Buffers) -> Result<()>) -> Result<()> {
        buffers.write();
        call(buffers)?;
        black_box((self.result)(buffers).iter().fold(0, |bits, value| bits ^ value.to_bits()));
        Ok(())
    }
}

pub fn measure(suite: &Suite<'_>, floor: &Floor) -> Result<()> {
    let world = suite.world();
    let on_one_host = world.split_by_host("host")?.size() == world.size();
    if on_one_host {
        measure_barrier(suite, floor)?;
    }
    for collective in &COLLECTIVES {
        let sizes =
            BYTES.into_iter().zip(collective.targets).take(if suite.tiny() { 3 } else { 4 });
        for (bytes, target) in sizes {
            let across_hosts = ((collective.name, bytes) == ("all_reduce", 8)).then_some(0.9);
            let target = if on_one_host { Some(target) } else { across_hosts };
            measure_size(suite, floor, collective, bytes, target)?;
        }
    }
    Ok(())
}

/// The call that is verified has a late rank, and notes the host's clock on both sides.
#[derive(Default)]
struct Passage {
    is_verified: bool,
    entered_and_left: [u64; 2],
}

fn measure_barrier(suite: &Suite<'_>, floor: &Floor) -> Result<()> {
    let (world, rank) = (suite.world(), suite.world().rank()?);
    let pass = |passage: &mut Passage, barrier: &dyn Fn() -> Result<()>| {
        if !std::mem::take(&mut passage.is_verified) {
            return barrier();
        }
        std::thread::sleep(Duration::from_millis(if rank == 0 { 10 } else { 0 }));
        let entered = UNIX_EPOCH.elapsed()?;
        barrier()?;
        passage.entered_and_left = [entered, UNIX_EPOCH.elapsed()?].map(|at| at.as_micros() as u64);
        Ok(())
    };
    suite
        .case("barrier", 0, &mut Passage::default())
        .scrub(|passage| {
            passage.is_verified = true;
            Ok(())
        })
        .verify(|&mut Passage { entered_and_left: [entered, left], .. }| {
            ensure!(world.max(entered)? <= left, "a rank has left before all had entered");
            Ok(())
        })
        .rankwire(|passage| pass(passage, &|| Ok(world.barrier()?)))
        .peer("floor", |passage| pass(passage, &|| floor.barrier()))
        .target(Target::speedup(1.5))
        .run()
}

fn measure_size(
    suite: &Suite<'_>,
    floor: &Floor,
    collective: &Collective,
    bytes: usize,
    target: Option<f64>,
) -> Result<()> {
    let checked = suite.world();
    // SAFETY: the harness makes the same calls on all ranks, and their lengths are equal.
    let unchecked = unsafe { checked.unchecked() };
    let (rank, ranks, len) = (checked.rank()?, checked.size(), bytes / size_of::<f64>());
    let (own, all) = (vec![0.0; len], vec![0.0; len * ranks]);
    let mut buffers = Buffers { own, all, rank, root: 0, ranks, calls: 0 };
    let ours = |group: &Group, buffers: &mut Buffers| {
        collective.call(buffers, |buffers| Ok((collective.rankwire)(group, buffers)?))
    };
    let case = suite
        .case(&format!("{}/{bytes}", collective.name), (bytes * ranks) as u64, &mut buffers)
        .verify(|buffers| {
            let mut values = (collective.result)(buffers).iter().enumerate();
            let is_right = values.all(|(at, &value)| value == (collective.expected)(buffers, at));
            ensure!(is_right && buffers.all.len() == len * ranks, "wrong values");
            Ok(())
        })
        .rankwire(|buffers| ours(checked, buffers))
        .subject("rankwire-unchecked", |buffers| ours(&unchecked, buffers))
        .peer("floor", |buffers| {
            collective.call(buffers, |buffers| (collective.floor)(floor, buffers))
        })
        .target_for("rankwire-unchecked", Target::within(1.1).plus_micros(0.1));
    target.into_iter().fold(case, |case, target| case.target(Target::speedup(target))).run()
}
