//! An event pipeline with several streams on each rank. Those of rank 0 read events, their twins on
//! the other ranks analyse them, and rank 0 takes the results in the order of the events. Some events
//! lack a product, and some are filtered out.
//!
//! ```text
//! cargo build --release --example pipeline
//! mpiexec -n 3 target/release/examples/pipeline
//! ```

use std::thread;

use anyhow::{Result, anyhow, ensure};
use rankwire::prelude::*;

const EVENT_COUNT: u64 = 1000;
/// Each stream is a thread on every rank, and its number is the tag of its events and results.
const STREAMS: u32 = 4;
const SOURCE: usize = 0;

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

/// `None` ends a stream.
type Next = Option<Filtered<Event>>;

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
    // This thread makes the MPI calls, and any other communicates through `shared`.
    post.serve(|shared| match shared.rank() {
        SOURCE => {
            let own = shared.clone();
            let output = thread::spawn(move || take_results(&own));
            on_streams(|stream| feed(shared, stream, &timers))?;
            output.join().map_err(|_| anyhow!("the output has panicked"))?
        }
        _ => on_streams(|stream| work(shared, stream, &timers)),
    })??;
    if post.rank() == SOURCE {
        let sent = post.counters();
        println!("sent {} bytes, the largest event {}", sent.bytes_sent(), sent.largest_message());
    }
    let mut report = Report::new(world, SOURCE)?;
    report.add_timers(&timers)?;
    print!("{report}");
    Ok(())
}

fn on_streams(run: impl Fn(u32) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let run = &run;
        let streams: Vec<_> = (0..STREAMS).map(|stream| scope.spawn(move || run(stream))).collect();
        streams.into_iter().try_for_each(|stream| stream.join().expect("a stream has panicked"))
    })
}

/// The rank and the stream that analyse an event.
fn route(number: u64, ranks: usize) -> (usize, u32) {
    let (turn, stream) = (number / u64::from(STREAMS), number % u64::from(STREAMS));
    (1 + turn as usize % (ranks - 1), stream as u32)
}

fn feed(shared: &SharedDispatcher, stream: u32, timers: &Timers) -> Result<()> {
    for number in (stream.into()..EVENT_COUNT).step_by(STREAMS as usize) {
        let (worker, _) = route(number, shared.size());
        let event: Next = Some(timers.time("read", || read_event(number)));
        // It returns once the worker has asked for the event, so reading never runs far ahead.
        timers.time("wait", || shared.ssend(worker, stream, &event))?;
    }
    (1..shared.size()).try_for_each(|worker| Ok(shared.send(worker, stream, &Next::None)?))
}

fn work(shared: &SharedDispatcher, stream: u32, timers: &Timers) -> Result<()> {
    let mut next = shared.irecv::<Next>(SOURCE, stream)?;
    while let (Some(event), _) = timers.time("wait", || next.wait())? {
        // The next event arrives while this one is analysed.
        next = shared.irecv(SOURCE, stream)?;
        shared.send(SOURCE, stream, &timers.time("analyse", || analyse(&event)))?;
    }
    Ok(())
}

/// Stands for the output, and compares every result with what one process finds alone. Those of a
/// stream arrive in the order sent, and early ones wait until they are asked for.
fn take_results(shared: &SharedDispatcher) -> Result<()> {
    let (mut skipped, mut uncalibrated) = (0, 0);
    for number in 0..EVENT_COUNT {
        let (worker, stream) = route(number, shared.size());
        let (outcome, _) = shared.recv::<Outcome>(worker, stream)?;
        let expected = analyse(&read_event(number));
        ensure!(outcome == expected, "event {number} gave {outcome:?}, not {expected:?}");
        skipped += usize::from(outcome == Outcome::Skipped);
        uncalibrated += usize::from(matches!(outcome, Outcome::Measured { calibrated: false, .. }));
    }
    println!(
        "all {EVENT_COUNT} results are right: {skipped} events filtered, {uncalibrated} without a gain"
    );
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
