//! From the samples of all ranks to one time.

use rankwire_report::Summary;

/// For each iteration so far, the time until the last rank was done.
pub fn iteration_seconds(summary: &Summary) -> Vec<f64> {
    let iterations = summary.by_rank().map(|(_, all)| all.len()).min().unwrap_or(0);
    let last = |iteration: usize| summary.by_rank().map(|(_, all)| all[iteration].time()).max();
    (0..iterations).filter_map(last).map(|time| time.as_secs_f64()).collect()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    rankwire_benches::median(&mut values)
}
