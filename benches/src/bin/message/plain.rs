//! The cases `plain`: a ping-pong of slices through a `Group`, whose receiver knows the size.

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_cases::payloads::array;
use rankwire_layout::{as_bytes, as_bytes_mut};

use crate::pair::Pair;

/// Each size in bytes, and the share of the floor's speed that it should reach.
const CASES: [(usize, f64); 4] = [(8, 0.7), (1 << 10, 0.75), (64 << 10, 0.9), (1 << 20, 0.9)];

pub fn measure(suite: &Suite<'_>, pair: &Pair) -> Result<()> {
    let (world, peer) = (suite.world(), pair.peer);
    for (bytes, speedup) in CASES {
        let served = array(bytes);
        let mut returned = served.clone();
        returned[0] += 2.0;
        let mut buffer = served.clone();
        let mut case = suite
            .case(&format!("plain/{bytes}"), (bytes * pair.count) as u64, &mut buffer)
            .operations_per_call(2)
            .scrub(|buffer| {
                if pair.serves {
                    buffer.copy_from_slice(&served);
                } else {
                    buffer.fill(0.0);
                }
                Ok(())
            })
            .verify(|buffer| {
                ensure!(*buffer == returned, "wrong values");
                Ok(())
            })
            .rankwire(|buffer| {
                let send = |data: &[f64]| Ok(world.send(peer, 0, data)?);
                play(pair, buffer, send, |data| Ok(world.recv_into(data, peer, 0).map(drop)?))
            });
        for (name, floor) in &pair.floors {
            case = case.peer(name, move |buffer| {
                let send = |data: &[f64]| floor.send(as_bytes(data));
                play(pair, buffer, send, |data| floor.receive(as_bytes_mut(data)))
            });
        }
        case.target(Target::speedup(speedup)).run()?;
    }
    Ok(())
}

/// Each rank adds 1 to what it last received and sends that, so no message leaves stale memory.
#[inline]
fn play(
    pair: &Pair,
    buffer: &mut [f64],
    send: impl Fn(&[f64]) -> Result<()>,
    receive: impl Fn(&mut [f64]) -> Result<()>,
) -> Result<()> {
    if !pair.serves {
        receive(buffer)?;
    }
    buffer[0] += 1.0;
    send(buffer)?;
    if pair.serves { receive(buffer) } else { Ok(()) }
}
