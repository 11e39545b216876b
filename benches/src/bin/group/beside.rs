//! The cases `beside`: an all-reduce while the process has unfinished business, against the same
//! all-reduce with none.

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_dispatch::Dispatcher;
use rankwire_group::{Group, Op, PendingSend};

const MESSAGES: u64 = 20_000;
const DISPATCHERS: usize = 16;
/// The all-reduces of one timed call. A load comes and goes between calls, which takes far longer.
const CALLS: u32 = 2_000;
/// Most barriers on one host never enter MPI, so a backlog takes thousands of them to arrive.
const SETTLING_BARRIERS: usize = 10_000;

/// Unfinished business. Both of its functions are collective.
trait Load: Sized {
    fn start(world: &Group, tiny: bool) -> Result<Self>;

    fn finish(self, world: &Group) -> Result<()>;
}

/// Messages from each rank to the next, which have arrived and which nobody has received yet.
struct Backlog(Vec<PendingSend<[u64; 1]>>);

impl Load for Backlog {
    fn start(world: &Group, tiny: bool) -> Result<Self> {
        let next = (world.rank()? + 1) % world.size();
        let count = if tiny { MESSAGES / 100 } else { MESSAGES };
        let sends = (0..count).map(|number| world.isend(next, 0, [number]));
        let sends: Vec<PendingSend<[u64; 1]>> = sends.collect::<Result<_, _>>()?;
        settle(world).map(|()| Self(sends))
    }

    fn finish(self, world: &Group) -> Result<()> {
        let previous = (world.rank()? + world.size() - 1) % world.size();
        for number in 0..self.0.len() as u64 {
            let mut received = [u64::MAX];
            world.recv_into(&mut received, previous, 0)?;
            ensure!(received == [number], "message {number} of the backlog holds {received:?}");
        }
        Ok(self.0.into_iter().try_for_each(|send| send.wait().map(drop))?)
    }
}

/// Dispatchers that rank 0 has dropped, and that the other ranks still hold.
struct HalfClosed(Vec<Dispatcher>);

impl Load for HalfClosed {
    fn start(world: &Group, _: bool) -> Result<Self> {
        let mut held: Vec<Dispatcher> =
            (0..DISPATCHERS).map(|_| Dispatcher::new(world)).collect::<Result<_, _>>()?;
        if world.rank()? == 0 {
            held.clear();
        }
        Ok(Self(held))
    }

    fn finish(self, world: &Group) -> Result<()> {
        drop(self.0);
        settle(world)
    }
}

/// Messages travel, and channels close, only while the ranks wait for something. That is paid once,
/// and the cases are about what every later call pays.
fn settle(world: &Group) -> Result<()> {
    Ok((0..SETTLING_BARRIERS).try_for_each(|_| world.barrier())?)
}

struct State<L> {
    load: Option<L>,
    /// The sum of the results of the last call.
    total: u64,
}

pub fn measure(suite: &Suite<'_>) -> Result<()> {
    measure_beside::<Backlog>(suite, "beside/messages")?;
    measure_beside::<HalfClosed>(suite, "beside/dispatchers")
}

fn measure_beside<L: Load>(suite: &Suite<'_>, name: &str) -> Result<()> {
    let (world, ranks) = (suite.world(), suite.world().size() as u64);
    let calls = if suite.tiny() { CALLS / 100 } else { CALLS };
    let reduce = |state: &mut State<L>| -> Result<()> {
        state.total = 0;
        for call in 1..=calls {
            let mut sum = [u64::from(call)];
            world.all_reduce(&mut sum, Op::Sum)?;
            state.total += sum[0];
        }
        Ok(())
    };
    let unload = |state: &mut State<L>| state.load.take().map_or(Ok(()), |load| load.finish(world));

    let mut state = State { load: None, total: 0 };
    suite
        .case(name, 8 * ranks, &mut state)
        .operations_per_call(calls)
        .verify(|state| {
            ensure!(state.total == ranks * (1..=u64::from(calls)).sum::<u64>(), "wrong sums");
            Ok(())
        })
        .rankwire(reduce)
        .before(|state| {
            if state.load.is_none() {
                state.load = Some(L::start(world, suite.tiny())?);
            }
            Ok(())
        })
        .peer("alone", reduce)
        .before(unload)
        .target(Target::within(2.0))
        .run()?;
    unload(&mut state)
}
