//! The suite `message`: the one-way time of a ping-pong whose receiver does not know the size.
//!
//! Each rank of the first half plays with one of the second, so that two hosts use the network.

mod bare;
mod floor;
mod pair;
mod plain;
mod scaling;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_cases::payloads::{Payload, array, arrays, event, records};
use rankwire_dispatch::{Dispatcher, Options};

use crate::bare::{Bare, Sent};
use crate::pair::Pair;

fn main() -> ExitCode {
    rankwire_benches::run("message", |suite| {
        let pair = &Pair::new(suite.world())?;
        let floor = |factor: f64| Some(Target::within(factor));
        let postcard = |ratio: f64| Some(Target::speedup(ratio).against("postcard"));
        let tiny = suite.tiny();

        for (name, bytes) in arrays(tiny) {
            let targets = match name {
                "a8" => [Some(Target::speedup(0.7)), None],
                "a1k" => [Some(Target::speedup(0.75)), None],
                "a64m" => [floor(1.2), floor(1.7)],
                _ => [floor(1.2), None],
            };
            measure(suite, pair, name, || array(bytes), targets)?;
        }
        measure(suite, pair, "event", || event(tiny), [floor(1.2), None])?;
        measure(suite, pair, "records", || records(tiny), [postcard(3.0), postcard(1.2)])?;
        for kib in [4, 8, 16, 32, 64, 128].into_iter().take(if tiny { 1 } else { 6 }) {
            compare_phases(suite, pair, kib)?;
        }
        plain::measure(suite, pair)?;
        scaling::measure(suite, pair)
    })
}

/// The cases `name/reuse` and `name/fresh`, with a target for each.
fn measure<P: Sent>(
    suite: &Suite<'_>,
    pair: &Pair,
    name: &str,
    payload: impl Fn() -> P,
    targets: [Option<Target>; 2],
) -> Result<()> {
    for ((mode, reuse), target) in [("reuse", true), ("fresh", false)].into_iter().zip(targets) {
        let name = format!("{name}/{mode}");
        if !suite.wants(&name) {
            continue;
        }
        let (sent, mut got) = (&payload(), payload());
        // The first calls touch memory that a virtual machine may not have backed yet, and one
        // budget would hold little else.
        let budgets = if sent.bytes() > 16 << 20 { 8 } else { 1 };
        let mut case = suite
            .case(&name, (sent.bytes() * pair.count) as u64, &mut got)
            .budgets(budgets)
            .operations_per_call(2)
            .scrub(|got| {
                got.scrub();
                Ok(())
            })
            .verify(|got| check(got, sent))
            .rankwire(|got| match reuse {
                true => pair.reusing(&pair.post, sent, got),
                false => pair.fresh(sent, got),
            })
            .peer("postcard", |got| pair.postcard(sent, got));
        if let Some(Bare { send, receive }) = P::FLOOR {
            for (name, floor) in &pair.floors {
                case = case.peer(name, move |got| {
                    pair.play(sent, got, |value| send(value, floor), |got| receive(got, floor))
                });
            }
        }
        target.into_iter().fold(case, |case, target| case.target(target)).run()?;
    }
    Ok(())
}

/// An array as one message and as two, which shows where the threshold belongs on this machine.
fn compare_phases(suite: &Suite<'_>, pair: &Pair, kib: usize) -> Result<()> {
    let name = format!("threshold/{kib}k");
    if !suite.wants(&name) {
        return Ok(());
    }
    // With its head, it stays just under the round number at which an MPI may change its protocol.
    let bytes = (kib << 10) - 256;
    let with = |threshold| {
        Dispatcher::with_options(suite.world(), Options::new().with_threshold(threshold))
    };
    let (one, two, sent) = (with(kib << 10)?, with(bytes - 1)?, &array(bytes));
    suite
        .case(&name, (bytes * pair.count) as u64, &mut array(bytes))
        .operations_per_call(2)
        .scrub(|got| {
            got.scrub();
            Ok(())
        })
        .verify(|got| check(got, sent))
        .rankwire(|got| pair.reusing(&pair.post, sent, got))
        .peer("one-phase", |got| pair.reusing(&one, sent, got))
        .peer("two-phase", |got| pair.reusing(&two, sent, got))
        .run()
}

fn check<P: PartialEq>(got: &P, sent: &P) -> Result<()> {
    ensure!(got == sent, "the value came back changed");
    Ok(())
}
