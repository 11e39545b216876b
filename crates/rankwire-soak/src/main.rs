//! The soak test: random mixed work for a long time, with every result checked and nothing leaked.
//!
//! All ranks draw the same plan from the seed, so each knows what it must receive. A round's plan
//! depends only on the seed and the round's number. `cargo xtask soak` launches this program.

mod activities;
mod collectives;
mod data;
mod files;
mod gauges;
mod handles;
mod items;
mod messages;
mod plain;
mod round;
mod shifts;
mod stage;
mod streams;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use fastrand::Rng;
use rankwire_dispatch::Dispatcher;
use rankwire_group::Group;

use crate::gauges::{Gauges, ROUNDS_TO_JUDGE_MEMORY};
use crate::stage::Stage;

/// However short the run, each quarter of it has two rounds.
const FEWEST_ROUNDS: u64 = 8;
const PROGRESS: Duration = Duration::from_secs(30);
/// No step takes nearly this long, so a rank that waits for it has hung.
const HANG: Duration = Duration::from_secs(120);

#[derive(Debug, Parser)]
struct Options {
    #[arg(long)]
    seed: u64,
    #[arg(long)]
    seconds: u32,
    /// An empty folder that all ranks share. The summary in it is the proof of a finished run
    #[arg(long)]
    dir: PathBuf,
    /// The size of the world, which it has not under another MPI's launcher
    #[arg(long)]
    expect_ranks: usize,
}

fn main() -> ExitCode {
    let options = Options::parse();
    rankwire_group::run(|world| soak(world, &options).map_err(|error| format!("{error:#}")))
}

fn soak(world: &Group, options: &Options) -> Result<()> {
    let (size, launched) = (world.size(), options.expect_ranks);
    ensure!(
        size == launched,
        "the world has {size} of {launched} ranks: the launcher may be another MPI's"
    );
    world.set_stall_abort(Some(HANG));
    let is_root = world.rank()? == 0;
    // These two live through the whole run, so that whatever they hoard adds up.
    let stage = Stage::new(world, Dispatcher::new(world)?, &options.dir)?;
    let mut gauges = Gauges::default();

    let (length, start) = (Duration::from_secs(options.seconds.into()), Instant::now());
    let (mut seeds, mut rounds, mut told) = (Rng::with_seed(options.seed), 0, start);
    loop {
        let by_time = start.elapsed().as_secs_f64() / length.as_secs_f64().max(1e-9);
        let mut quarter = [((4.0 * by_time) as u64).min(4 * rounds / FEWEST_ROUNDS)];
        // One quarter a round at most, so that a pause of the machine leaves none empty.
        quarter[0] = quarter[0].min(gauges.quarters() as u64);
        world.broadcast(0, &mut quarter)?;
        if quarter[0] == 4 {
            break;
        }
        rounds += 1;
        round::run(&stage, &mut seeds.fork())
            .with_context(|| format!("seed {}, round {rounds}", options.seed))?;
        // Lets the groups that the round has dropped finish closing.
        (0..4).try_for_each(|_| world.barrier())?;
        gauges.read(quarter[0] as usize)?;
        if is_root && told.elapsed() > PROGRESS {
            println!("{} s: {rounds} rounds are right", start.elapsed().as_secs());
            told = Instant::now();
        }
    }

    let leaks = gauges.leaks(rounds);
    ensure!(leaks.is_empty(), "seed {}, {rounds} rounds: {}", options.seed, leaks.join("; "));
    let table = gauges.table(world)?;
    if is_root {
        let seconds = start.elapsed().as_secs();
        let verdict = match rounds < ROUNDS_TO_JUDGE_MEMORY {
            true => "no handle leaked. They are too few to judge memory",
            false => "nothing leaked",
        };
        let summary = format!("{rounds} rounds in {seconds} s were right, and {verdict}.\n");
        fs::write(options.dir.join("summary.txt"), table + &summary)?;
    }
    Ok(())
}
