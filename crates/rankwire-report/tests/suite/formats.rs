//! Tables, CSV and JSON say the same, and keep labels as text.

use std::io;
use std::time::Duration;

use anyhow::Result;
use rankwire_report::group::Group;
use rankwire_report::{Config, Error, Report, Sample, Timers};
use rankwire_test::mpi_test;
use serde_json::{Value, json};

fn text(write: impl FnOnce(&mut Vec<u8>) -> Result<(), Error>) -> Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    Ok(String::from_utf8(bytes)?)
}

#[mpi_test(ranks = 3)]
fn every_format_has_the_figures_worked_out_by_hand(world: &Group) -> Result<()> {
    let me = world.rank()?;
    let config = Config::new("sieve", 3).with_element("f64").with_iterations(2);
    let mut report = Report::new(world, 1)?;
    // Rank 0 has the longest single write, but rank 2 the longest total.
    for writes in [[6, 1, 4], [1, 2, 4]] {
        let sample = Sample::new(Duration::from_secs(writes[me]), Duration::from_millis(500));
        report.add(&config, sample.with_bytes(4_000_000, 0))?;
    }
    if me != 1 {
        assert_eq!(format!("{report:#}"), "");
        assert!(matches!(report.write_json(io::sink()), Err(Error::NotRoot { .. })));
        return Ok(());
    }

    let table = "\
backend  element  phase  ranks  iterations     min  median     max  slowest rank  bandwidth
sieve    f64      write      3           2  1.00 s  3.00 s  6.00 s             2  3.00 MB/s
sieve    f64      read       3           2  500 ms  500 ms  500 ms             0
";
    assert_eq!(report.to_string(), table);
    let rank_0 =
        "sieve    f64      write      3           2     0  1.00 s  3.50 s  6.00 s  1.14 MB/s";
    assert_eq!(format!("{report:#}").lines().nth(5), Some(rank_0));

    let csv = "\
backend,options,ranks,element,iterations,phase,sample_count,min_seconds,median_seconds,\
max_seconds,slowest_rank,bytes,bytes_per_second
sieve,,3,f64,2,write,6,1.0,3.0,6.0,2,24000000,3000000.0
sieve,,3,f64,2,read,6,0.5,0.5,0.5,0,0,
";
    assert_eq!(text(|out| report.write_csv(out))?, csv);
    let samples = text(|out| report.write_samples_csv(out))?;
    assert_eq!(samples.lines().count(), 13);
    assert_eq!(samples.lines().nth(4), Some("sieve,,3,f64,2,write,1,1,2.0,4000000"));

    let json: Value = serde_json::from_str(&text(|out| report.write_json(out))?)?;
    for column in csv.lines().next().unwrap().split(',') {
        assert!(json[0].get(column).is_some(), "{column}");
    }
    assert_eq!([&json[0]["median_seconds"], &json[0]["slowest_rank"]], [&json!(3.0), &json!(2)]);
    assert_eq!(
        json[0]["samples"][3],
        json!({"rank": 1, "sample": 1, "seconds": 2.0, "bytes": 4_000_000})
    );

    let full = || io::Cursor::new([0_u8; 10]);
    assert!(matches!(report.write_csv(full()), Err(Error::Write(_))));
    assert!(matches!(report.write_json(full()), Err(Error::Write(_))));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_table_of_timers_has_only_the_columns_that_they_fill(world: &Group) -> Result<()> {
    let (mut report, timers) = (Report::new(world, 0)?, Timers::new());
    timers.add("時間の長さ", Duration::from_millis(10 + 20 * world.rank()? as u64));
    report.add_timers(&timers)?;
    let tables = "\
phase       ranks      min   median      max  slowest rank
時間の長さ      2  10.0 ms  20.0 ms  30.0 ms             1

phase       rank     time
時間の長さ     0  10.0 ms
時間の長さ     1  30.0 ms
";
    assert_eq!(format!("{report:#}"), if report.is_root() { tables } else { "" });
    Ok(())
}

#[mpi_test(ranks = 1)]
fn labels_stay_text_whatever_they_contain(world: &Group) -> Result<()> {
    let formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"];
    let others = ["a,b", "say \"no\"", "two\r\nlines", "\u{1b}[2J", "<b>&", "時間"];
    let (mut report, timers) = (Report::new(world, 0)?, Timers::new());
    for label in formulas.into_iter().chain(others) {
        report.add(
            &Config::new(label, 1).with_options(label).with_element(label),
            Sample::default(),
        )?;
        timers.add(label, Duration::ZERO);
    }
    report.add_timers(&timers)?;

    let json: Value = serde_json::from_str(&text(|out| report.write_json(out))?)?;
    for csv in [text(|out| report.write_csv(out))?, text(|out| report.write_samples_csv(out))?] {
        let lines: Vec<_> =
            csv::Reader::from_reader(csv.as_bytes()).records().collect::<Result<_, _>>()?;
        for (index, label) in formulas.into_iter().chain(others).enumerate() {
            let cell = if formulas.contains(&label) { format!("'{label}") } else { label.into() };
            let (config, timer) = (&lines[2 * index], &lines[24 + index]);
            assert_eq!([&config[0], &config[1], &config[3], &timer[5]], [&cell; 4]);
            assert_eq!([&json[2 * index]["options"], &json[24 + index]["phase"]], [label; 2]);
        }
    }
    let table = report.to_string();
    assert_eq!(table.lines().count(), 37);
    assert!(!table.contains(['\u{1b}', '\t', '\r']));
    Ok(())
}
