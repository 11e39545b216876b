//! The figures of one phase.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Config, Timing};

/// Each rank's timings of one phase, in the order added.
pub(crate) type Series = BTreeMap<usize, Vec<Timing>>;

/// All ranks' samples of one phase: a timer, or the writes or the reads of one configuration.
#[derive(Clone, Debug)]
pub struct Summary<'a> {
    config: Option<&'a Config>,
    phase: &'a str,
    series: &'a Series,
    /// Every sample's time, in ascending order. There is at least one.
    times: Vec<Duration>,
}

impl<'a> Summary<'a> {
    pub(crate) fn new(config: Option<&'a Config>, phase: &'a str, series: &'a Series) -> Self {
        let mut times: Vec<_> = series.values().flatten().map(Timing::time).collect();
        times.sort_unstable();
        Self { config, phase, series, times }
    }

    /// The configuration, or `None` for a timer.
    pub fn config(&self) -> Option<&'a Config> {
        self.config
    }

    /// `write`, `read`, or the name of the timer.
    pub fn phase(&self) -> &'a str {
        self.phase
    }

    /// Each rank that gave samples, in ascending order, with those samples.
    pub fn by_rank(&self) -> impl ExactSizeIterator<Item = (usize, &'a [Timing])> + use<'a> {
        self.series.iter().map(|(&rank, timings)| (rank, timings.as_slice()))
    }

    /// The shortest time of any sample.
    pub fn min(&self) -> Duration {
        self.times[0]
    }

    /// The median time of all samples; of an even number, the mean of the middle two.
    pub fn median(&self) -> Duration {
        (self.times[(self.times.len() - 1) / 2] + self.times[self.times.len() / 2]) / 2
    }

    /// The longest time of any sample.
    pub fn max(&self) -> Duration {
        self.times[self.times.len() - 1]
    }

    /// The rank whose samples add up to the longest time; of several, the lowest.
    pub fn slowest_rank(&self) -> usize {
        self.series
            .iter()
            .rev()
            .max_by_key(|(_, timings)| total(timings))
            .map_or(0, |(&rank, _)| rank)
    }

    /// The bytes of all samples.
    pub fn bytes(&self) -> u64 {
        self.series.values().flatten().map(Timing::bytes).fold(0, u64::saturating_add)
    }

    /// Bytes per second: those of all ranks, over the time of the slowest, as ranks work at once.
    /// It is `None` without bytes or without time.
    pub fn bandwidth(&self) -> Option<f64> {
        let longest = self.series.values().map(|timings| total(timings)).max()?;
        (self.bytes() > 0 && !longest.is_zero())
            .then(|| self.bytes() as f64 / longest.as_secs_f64())
    }

    pub(crate) fn samples(&self) -> usize {
        self.times.len()
    }
}

fn total(timings: &[Timing]) -> Duration {
    timings.iter().map(Timing::time).sum()
}
