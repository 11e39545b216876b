//! Samples reach the root under their keys.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use rankwire_report::group::Group;
use rankwire_report::{Config, Error, Report, Sample, Timers};
use rankwire_test::mpi_test;

fn millis(count: usize) -> Duration {
    Duration::from_millis(count as u64)
}

fn sample(rank: usize, ranks: usize, repeat: usize) -> Sample {
    Sample::new(millis(100 * ranks + rank), millis(repeat)).with_bytes(rank as u64, 7)
}

#[mpi_test(ranks = [1, 2, 4])]
fn the_first_ranks_contribute_to_any_root_and_repeats_are_kept(world: &Group) -> Result<()> {
    let (me, size) = (world.rank()?, world.size());
    for root in 0..size {
        let mut report = Report::new(world, root)?;
        for (ranks, repeat) in (1..=size).flat_map(|ranks| [(ranks, 1), (ranks, 2)]) {
            report.add(&Config::new("sieve", ranks), sample(me, ranks, repeat))?;
        }
        for (ranks, rank) in (1..=size).flat_map(|ranks| (0..size).map(move |rank| (ranks, rank))) {
            match report.samples(rank, &Config::new("sieve", ranks)) {
                Err(Error::NotRoot { .. }) => assert_ne!(me, root),
                Err(Error::Absent { .. }) => assert!(me == root && rank >= ranks),
                found => {
                    assert!(me == root && rank < ranks);
                    assert_eq!(found?, [sample(rank, ranks, 1), sample(rank, ranks, 2)]);
                }
            }
        }
    }
    Ok(())
}

#[mpi_test(ranks = 1)]
fn every_field_of_a_configuration_is_part_of_the_key(world: &Group) -> Result<()> {
    let base = || Config::new("a", 1);
    let configs = [
        base(),
        Config::new("b", 1),
        base().with_options("b"),
        base().with_element("b"),
        base().with_iterations(2),
    ];
    let mut report = Report::new(world, 0)?;
    for (index, config) in configs.iter().enumerate() {
        report.add(config, sample(0, 1, index))?;
    }
    for (index, config) in configs.iter().enumerate() {
        assert_eq!(report.samples(0, config)?, [sample(0, 1, index)]);
    }
    let absent = report.samples(0, &base().with_element("f32")).unwrap_err().to_string();
    assert!(absent.contains("no sample") && absent.contains("\"f32\""), "{absent}");
    Ok(())
}

#[mpi_test(ranks = 3)]
fn a_mistake_is_an_error_on_every_rank_and_adds_nothing(world: &Group) -> Result<()> {
    let me = world.rank()?;
    assert!(matches!(Report::new(world, 3), Err(Error::InvalidRoot { root: 3, .. })));
    let mut report = Report::new(world, 0)?;
    for ranks in [0, 4] {
        let refused = report.add(&Config::new("sieve", ranks), Sample::default());
        assert!(matches!(refused, Err(Error::InvalidRankCount { .. })), "{refused:?}");
    }
    // Also when only one rank has the bad count.
    let odd_one_out = Config::new("sieve", if me == 2 { 0 } else { 3 });
    let text = report.add(&odd_one_out, Sample::default()).unwrap_err().to_string();
    assert!(text.contains("rank count 0") && text.contains("rank count 3"), "{text}");
    assert!(Report::new(world, me)?.add_timers(&Timers::new()).is_err());
    assert_eq!(report.to_string(), "");
    report.add(&Config::new("sieve", 3), Sample::default())?;
    Ok(())
}

#[mpi_test(ranks = 3)]
fn timers_add_up_and_ranks_may_have_different_ones(world: &Group) -> Result<()> {
    let (me, timers) = (world.rank()?, Timers::new());
    if me == 0 {
        timers.time("outer", || timers.time("inner", || thread::sleep(millis(5))));
    }
    if me < 2 {
        timers.add("größe", millis(10 * me));
        timers.add("größe", millis(1));
        timers.add_bytes("größe", 3);
        timers.add("", millis(2));
    }
    let mut report = Report::new(world, 2)?;
    report.add_timers(&timers)?;
    report.add_timers(&timers)?;
    if me != 2 {
        assert!(matches!(report.timings(0, "outer"), Err(Error::NotRoot { root: 2, .. })));
        return Ok(());
    }
    let phases: Vec<_> = report.summaries()?.iter().map(|summary| summary.phase()).collect();
    assert_eq!(phases, ["outer", "inner", "größe", ""]);
    let [outer, inner] = ["outer", "inner"].map(|name| report.timings(0, name).unwrap()[0].time());
    assert!(outer >= inner && inner >= millis(5));
    let totals: Vec<_> =
        report.timings(1, "größe")?.iter().map(|t| (t.time(), t.bytes())).collect();
    assert_eq!(totals, [(millis(11), 3); 2]);
    assert!(matches!(report.timings(1, "outer"), Err(Error::Absent { rank: 1, .. })));
    Ok(())
}
