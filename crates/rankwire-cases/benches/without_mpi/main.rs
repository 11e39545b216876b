//! `cargo bench`: the crates that need no MPI, under criterion. Every result is checked.
//!
//! Criterion has no way to ask whether its filter admits a benchmark, and calls one that it admits
//! once for each sample. So costly state is built lazily, inside the benchmark.

mod codec;
mod format;
mod layout;
mod sieve;

use std::env;
use std::time::Duration;

use anyhow::Result;
use criterion::Criterion;

fn main() -> Result<()> {
    // Criterion's own defaults would take a quarter of an hour. Its options override these.
    let mut criterion = Criterion::default()
        .sample_size(20)
        .nresamples(10_000)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    // By the same rule, criterion runs each benchmark once and times nothing.
    let has = |flag: &str| env::args_os().any(|argument| argument == flag);
    let tiny = has("--test") || !has("--bench");

    format::measure(&mut criterion)?;
    codec::measure(&mut criterion, tiny);
    layout::measure(&mut criterion, tiny)?;
    sieve::measure(&mut criterion, tiny)?;
    criterion.final_summary();
    Ok(())
}
