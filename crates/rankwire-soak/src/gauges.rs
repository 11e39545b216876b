//! What a process holds between rounds, and whether that grows.

use std::alloc::System;
use std::fs;

use anyhow::{Context, Result};
use rankwire_group::{Group, Op};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::handles;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

struct Gauge {
    name: &'static str,
    read: fn() -> Result<u64>,
    limit: Limit,
}

/// What counts as a leak.
enum Limit {
    /// The last quarter never gets down to the peak of the first half.
    Exact,
    /// The same, and the floor rises from each quarter to the next. Handles that are in use at one
    /// reading widen MPI's table for good, so a single step proves nothing.
    Steady,
    /// The floor rises by more than this from each quarter to the next. A bounded pool may take a
    /// step at any time, and fills ever more slowly.
    PerQuarter(u64),
    /// The floor of the last quarter is more than this above that of the first.
    Total(u64),
}

/// rankwire keeps up to 128 pairs of communicators for reuse, and a round drops some more.
const SPARE_COMMUNICATORS: u64 = 2 * (128 + 32);

/// The pools of buffers fill during about a quarter of so many rounds, which would look like a leak
/// in a shorter run.
pub const ROUNDS_TO_JUDGE_MEMORY: u64 = 200;

const GAUGES: [Gauge; 6] = [
    Gauge { name: "Rust's heap in KiB", read: heap, limit: Limit::PerQuarter(512) },
    Gauge { name: "resident memory in KiB", read: resident, limit: Limit::PerQuarter(4096) },
    Gauge { name: "open file descriptors", read: descriptors, limit: Limit::Exact },
    Gauge {
        name: "highest communicator",
        read: handles::communicators,
        limit: Limit::Total(SPARE_COMMUNICATORS),
    },
    Gauge { name: "highest datatype", read: handles::datatypes, limit: Limit::Exact },
    Gauge { name: "highest request", read: handles::requests, limit: Limit::Steady },
];

fn heap() -> Result<u64> {
    let stats = HEAP.stats();
    Ok(stats.bytes_allocated.saturating_sub(stats.bytes_deallocated) as u64 >> 10)
}

/// Includes what MPI allocates, but not the shared memory that it touches bit by bit.
fn resident() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status").context("the soak test needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
    Ok(line.context("the kernel reports no RssAnon")?.trim_end_matches("kB").trim().parse()?)
}

fn descriptors() -> Result<u64> {
    Ok(fs::read_dir("/proc/self/fd")?.count() as u64)
}

/// The lowest and the highest reading of each gauge, in each quarter of the run so far.
#[derive(Default)]
pub struct Gauges {
    quarters: Vec<[[u64; 2]; GAUGES.len()]>,
}

impl Gauges {
    /// How many quarters have readings.
    pub fn quarters(&self) -> usize {
        self.quarters.len()
    }

    pub fn read(&mut self, quarter: usize) -> Result<()> {
        for (index, gauge) in GAUGES.iter().enumerate() {
            self.note(quarter, index, (gauge.read)()?);
        }
        Ok(())
    }

    fn note(&mut self, quarter: usize, gauge: usize, reading: u64) {
        self.quarters.resize(quarter + 1, [[u64::MAX, 0]; GAUGES.len()]);
        let [low, high] = &mut self.quarters[quarter][gauge];
        (*low, *high) = (reading.min(*low), reading.max(*high));
    }

    /// A gauge's lowest reading in each quarter.
    fn floors(&self, gauge: usize) -> [u64; 4] {
        std::array::from_fn(|quarter| self.quarters[quarter][gauge][0])
    }

    /// What has leaked over a whole run of so many `rounds`, in words.
    pub fn leaks(&self, rounds: u64) -> Vec<String> {
        let leaks = GAUGES.iter().enumerate().filter_map(|(index, Gauge { name, limit, .. })| {
            let floors = self.floors(index);
            let stays_up = self.quarters[..2].iter().all(|half| floors[3] > half[index][1]);
            let leaks = match limit {
                Limit::Exact => stays_up,
                Limit::Steady => stays_up && floors.is_sorted_by(|a, b| b > a),
                Limit::PerQuarter(_) if rounds < ROUNDS_TO_JUDGE_MEMORY => false,
                Limit::PerQuarter(rise) => floors.is_sorted_by(|a, b| *b > a + rise),
                Limit::Total(rise) => floors[3] > floors[0] + rise,
            };
            leaks.then(|| format!("{name} grew by quarters as {floors:?}"))
        });
        leaks.collect()
    }

    /// The floors of each gauge, on the rank where they are highest. Collective.
    pub fn table(&self, world: &Group) -> Result<String> {
        let line = |name: &str, [a, b, c, d]: [u64; 4]| format!("{name:24}{a:9}{b:9}{c:9}{d:9}\n");
        let mut text = line("lowest in quarter", [1, 2, 3, 4]);
        for (index, Gauge { name, .. }) in GAUGES.iter().enumerate() {
            let mut floors = self.floors(index);
            world.all_reduce(&mut floors, Op::Max)?;
            text += &line(name, floors);
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many gauges leak if all show these readings, in units of 10,000.
    fn leaks(readings: [u64; 8]) -> usize {
        leaks_after(ROUNDS_TO_JUDGE_MEMORY, readings)
    }

    fn leaks_after(rounds: u64, readings: [u64; 8]) -> usize {
        let mut gauges = Gauges::default();
        for (round, reading) in readings.into_iter().enumerate() {
            (0..GAUGES.len()).for_each(|gauge| gauges.note(round / 2, gauge, reading * 10_000));
        }
        gauges.leaks(rounds).len()
    }

    #[test]
    fn a_steady_rise_is_a_leak_but_a_warm_up_or_a_spike_is_not() {
        assert_eq!(leaks([1, 2, 3, 4, 5, 6, 7, 8]), GAUGES.len());
        assert_eq!(
            leaks([1, 2, 4, 4, 4, 9, 4, 9]),
            1,
            "communicators have a bound, and no warm-up"
        );
        assert_eq!(leaks([1, 2, 1, 4, 1, 9, 1, 9]), 0);
    }

    #[test]
    fn a_short_run_judges_handles_but_not_memory() {
        assert_eq!(leaks_after(8, [1, 2, 3, 4, 5, 6, 7, 8]), GAUGES.len() - 2);
    }

    #[test]
    fn one_late_step_is_no_leak_of_memory_or_requests() {
        assert_eq!(leaks([1, 1, 1, 1, 1, 2, 2, 2]), GAUGES.len() - 3);
    }
}
