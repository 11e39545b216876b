//! Measuring one method under criterion.
//!
//! Criterion chooses how many calls to make from its own clock, so it runs on rank 0 only, which
//! tells the others each number.

use std::time::Duration;

use anyhow::Result;
use criterion::{Criterion, SamplingMode};
use rankwire_group::Group;

/// Returns samples in seconds per call. `time(calls)` makes the calls, and is collective.
pub(crate) fn measure(
    world: &Group,
    name: &str,
    budget: Duration,
    mut time: impl FnMut(u64) -> Result<f64>,
) -> Result<Vec<f64>> {
    let mut samples = Vec::new();
    // Makes the calls that rank 0 asks for, of which 0 means the end.
    let mut follow = |calls: u64| -> Result<Option<f64>> {
        let mut calls = [calls];
        world.broadcast(0, &mut calls)?;
        let seconds = (calls[0] > 0).then(|| time(calls[0])).transpose()?;
        samples.extend(seconds.map(|seconds| seconds / calls[0] as f64));
        Ok(seconds)
    };
    if world.rank()? == 0 {
        let budget = budget.max(Duration::from_millis(1));
        let mut criterion = Criterion::default()
            .sample_size(20)
            .nresamples(10_000)
            .warm_up_time(budget)
            .measurement_time(4 * budget);
        let mut group = criterion.benchmark_group(format!("{} ranks", world.size()));
        group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
            bencher.iter_custom(|calls| match follow(calls) {
                Ok(seconds) => Duration::from_secs_f64(seconds.unwrap_or_default()),
                Err(error) => rankwire_engine::fail(&format_args!("{name}: {error:#}")),
            });
        });
    }
    while follow(0)?.is_some() {}
    Ok(samples)
}
