//! The cases `streams`: four threads on each rank each play ping-pong with their twin.

use std::thread;

use anyhow::{Result, anyhow, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_dispatch::Dispatcher;

use crate::bare::{Bare, Wait};

const STREAMS: usize = 4;
/// The bytes of a message, the round trips of each thread in one call, which hide the start of the
/// threads, and the share of the peer's speed to reach.
const CASES: [(usize, u64, f64); 3] = [(8, 1000, 0.25), (64 << 10, 200, 0.9), (1 << 20, 20, 0.9)];

type Buffers = [Vec<u64>; STREAMS];

pub fn measure(suite: &Suite<'_>, post: &Dispatcher, peer: usize) -> Result<()> {
    let serves = post.rank() < peer;
    let mut peers = vec![("mpi", Bare::new(suite.world(), peer, Wait::Yielding)?)];
    // With fewer cores, each blocking call spins until the kernel's time slice ends.
    if suite.world().min(thread::available_parallelism()?.get())? >= STREAMS || suite.tiny() {
        peers.push(("mpi-blocking", Bare::new(suite.world(), peer, Wait::Blocking)?));
    }
    for (bytes, trips, speedup) in CASES {
        let trips = if suite.tiny() { 2 } else { trips };
        let served: Buffers =
            std::array::from_fn(|stream| (stream as u64..).take(bytes / 8).collect());
        let mut returned = served.clone();
        returned.iter_mut().for_each(|buffer| buffer[0] += 2 * trips);
        let mut buffers = served.clone();
        let mut case = suite
            .case(&format!("streams/{bytes}"), (bytes * post.size() / 2) as u64, &mut buffers)
            .operations_per_call(2 * STREAMS as u32 * trips as u32)
            .budgets(4)
            .scrub(|buffers| {
                buffers.clone_from(&served);
                buffers.iter_mut().filter(|_| !serves).for_each(|buffer| buffer.fill(u64::MAX));
                Ok(())
            })
            .verify(|buffers| {
                ensure!(*buffers == returned, "wrong values");
                Ok(())
            })
            .rankwire(|buffers| {
                post.serve(|shared| {
                    let send = |tag: u32, data: &[u64]| Ok(shared.send(peer, tag, data)?);
                    let receive = |tag: u32, data: &mut Vec<u64>| {
                        Ok(shared.recv_into(data, peer, tag).map(drop)?)
                    };
                    play(buffers, serves, trips, send, receive)
                })?
            });
        for (name, bare) in &peers {
            case = case.peer(name, move |buffers| {
                play(
                    buffers,
                    serves,
                    trips,
                    |tag, data| bare.send(tag, data),
                    |tag, data| bare.receive(tag, data),
                )
            });
        }
        case.target(Target::speedup(speedup)).run()?;
    }
    Ok(())
}

/// Each thread adds 1 to what it last received and sends that, so no message leaves stale memory.
fn play(
    buffers: &mut Buffers,
    serves: bool,
    trips: u64,
    send: impl Fn(u32, &[u64]) -> Result<()> + Sync,
    receive: impl Fn(u32, &mut Vec<u64>) -> Result<()> + Sync,
) -> Result<()> {
    let stream = &|tag: u32, buffer: &mut Vec<u64>| {
        (0..trips).try_for_each(|_| {
            if !serves {
                receive(tag, buffer)?;
            }
            buffer[0] += 1;
            send(tag, buffer)?;
            if serves { receive(tag, buffer) } else { Ok(()) }
        })
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..)
            .zip(buffers)
            .map(|(tag, buffer)| scope.spawn(move || stream(tag, buffer)))
            .collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a stream panicked"))?)
    })
}
