//! From the samples of all ranks to one time.

use rankwire_report::{Config, Summary};

/// For each iteration, the time until the last rank was done.
pub fn iteration_seconds(summary: &Summary) -> Vec<f64> {
    let iterations = summary.config().map_or(1, Config::iterations);
    let last = |iteration: usize| summary.by_rank().map(|(_, all)| all[iteration].time()).max();
    (0..iterations).filter_map(last).map(|time| time.as_secs_f64()).collect()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    rankwire_benches::median(&mut values)
}
