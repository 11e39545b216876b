//! An event pipeline. Rank 0 feeds events to the other ranks on demand, and takes their results
//! from whichever is done first. Some events lack a product, and some are filtered out.
//!
//! ```text
//! cargo build --release --example pipeline
//! mpiexec -n 3 target/release/examples/pipeline
//! ```

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};
use rankwire::prelude::*;

const EVENT_COUNT: u64 = 1000;
/// Each worker has its next event on the way while it works on one.
const EVENTS_PER_WORKER: usize = 2;

const SOURCE: usize = 0;
const EVENTS: u32 = 1;
const RESULTS: u32 = 2;
const STOP: u32 = 3;

#[derive(Encode, Decode)]
struct Track {
    label: String,
    hits: Vec<f32>,
}

#[derive(Products)]
struct Event {
    tracks: Vec<Track>,
    /// Travels from the source's vector straight into the worker's.
    adc: Vec<f32>,
    /// Missing from every third event.
    gain: Option<f32>,
}

#[derive(Debug, PartialEq, Encode, Decode)]
enum Outcome {
    Skipped,
    Measured { muon_hits: usize, energy: f64, calibrated: bool },
}

fn main() -> ExitCode {
    rankwire::run(pipeline)
}

pub(crate) fn pipeline(world: &Group) -> Result<()> {
    ensure!(world.size() > 1, "a source needs a worker: start this with `mpiexec -n 2` or more");
    let post = Dispatcher::new(world)?;
    let timers = Timers::new();
    match post.rank() {
        SOURCE => check(&timers.time("feed", || feed(&post))?)?,
        _ => work(&post, &timers)?,
    }
    let mut report = Report::new(world, SOURCE)?;
    report.add_timers(&timers)?;
    print!("{report}");
    Ok(())
}

/// Returns each event's number with its outcome, in the order in which they came back.
fn feed(post: &Dispatcher) -> Result<Vec<(u64, Outcome)>> {
    let mut numbers = 0..EVENT_COUNT;
    // A worker answers in order, so its oldest event is the one that a result belongs to.
    let mut assigned = vec![VecDeque::new(); post.size()];
    let mut demand: Vec<usize> = (1..post.size()).collect::<Vec<_>>().repeat(EVENTS_PER_WORKER);
    let mut outcomes = Vec::new();
    while outcomes.len() < EVENT_COUNT as usize {
        for (worker, number) in demand.drain(..).zip(&mut numbers) {
            // The send owns the event, and goes on without its handle.
            drop(post.isend(worker, EVENTS, read_event(number))?);
            assigned[worker].push_back(number);
        }
        let (outcome, envelope) = post.recv::<Outcome>(Source::Any, RESULTS)?;
        let number = assigned[envelope.source()].pop_front().context("a result for no event")?;
        outcomes.push((number, outcome));
        demand.push(envelope.source());
    }
    for worker in 1..post.size() {
        post.send(worker, STOP, &())?;
    }
    let sent = post.counters();
    println!("sent {} bytes, the largest event {}", sent.bytes_sent(), sent.largest_message());
    Ok(outcomes)
}

fn work(post: &Dispatcher, timers: &Timers) -> Result<()> {
    let mut event = Filtered::Out;
    while timers.time("wait", || post.probe(SOURCE, Tag::Any))?.tag() == EVENTS {
        post.recv_into(&mut event, SOURCE, EVENTS)?;
        post.send(SOURCE, RESULTS, &timers.time("analyse", || analyse(&event)))?;
    }
    post.recv::<()>(SOURCE, STOP)?;
    Ok(())
}

/// Stands for a detector and its trigger, which rejects every seventh event.
fn read_event(number: u64) -> Filtered<Event> {
    if number.is_multiple_of(7) {
        return Filtered::Out;
    }
    let track = |index: u64| Track {
        label: ["muon", "pion"][index as usize % 2].to_owned(),
        hits: (0..(number + index) % 20).map(|hit| hit as f32).collect(),
    };
    Filtered::Kept(Event {
        tracks: (0..number % 9).map(track).collect(),
        adc: (0..number * 7919 % 20_000)
            .map(|channel| ((number + channel) % 1024) as f32)
            .collect(),
        gain: (!number.is_multiple_of(3)).then_some(1.0 + number as f32 / 1e4),
    })
}

fn analyse(event: &Filtered<Event>) -> Outcome {
    let Filtered::Kept(Event { tracks, adc, gain }) = event else { return Outcome::Skipped };
    let muons = tracks.iter().filter(|track| track.label == "muon");
    Outcome::Measured {
        muon_hits: muons.map(|track| track.hits.len()).sum(),
        energy: adc.iter().map(|&count| f64::from(count * gain.unwrap_or(1.0))).sum(),
        calibrated: gain.is_some(),
    }
}

/// Compares every outcome with what one process finds alone.
fn check(outcomes: &[(u64, Outcome)]) -> Result<()> {
    let (mut skipped, mut uncalibrated) = (0, 0);
    for (number, outcome) in outcomes {
        let expected = analyse(&read_event(*number));
        ensure!(*outcome == expected, "event {number} gave {outcome:?}, not {expected:?}");
        skipped += usize::from(*outcome == Outcome::Skipped);
        uncalibrated += usize::from(matches!(outcome, Outcome::Measured { calibrated: false, .. }));
    }
    let count = outcomes.len();
    println!(
        "all {count} results are right: {skipped} events filtered, {uncalibrated} without a gain"
    );
    Ok(())
}
