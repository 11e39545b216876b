//! A report as aligned text.

use std::fmt;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use crate::report::Series;
use crate::{Config, Report, Summary};

/// How many columns hold labels, which align to the left.
const LABELS: usize = 4;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summaries = self.summaries().unwrap_or_default();
        if summaries.is_empty() {
            return Ok(());
        }
        let lines = summaries.iter().map(|summary| line(summary, summary, summary.slowest_rank()));
        write_table(f, "slowest rank", lines)?;
        if f.alternate() {
            writeln!(f)?;
            write_table(f, "rank", summaries.iter().flat_map(rank_lines))?;
        }
        Ok(())
    }
}

fn rank_lines(whole: &Summary<'_>) -> Vec<Vec<String>> {
    let lines = whole.ranks().map(|(rank, timings)| {
        let series = Series::from([(rank, timings.to_vec())]);
        line(whole, &Summary::new(None, "", &series), rank)
    });
    lines.collect()
}

/// The labels of `whole`, and the figures of `part`.
fn line(whole: &Summary<'_>, part: &Summary<'_>, rank: usize) -> Vec<String> {
    let config = whole.config();
    let label = |field: fn(&Config) -> &str| printable(config.map_or("", field));
    vec![
        label(Config::backend),
        label(Config::options),
        label(Config::element),
        printable(whole.phase()),
        whole.ranks().len().to_string(),
        config.map(|config| config.iterations().to_string()).unwrap_or_default(),
        time(part.min()),
        time(part.median()),
        time(part.max()),
        rank.to_string(),
        part.bandwidth().map(bandwidth).unwrap_or_default(),
    ]
}

/// Writes the columns in which some line has something.
fn write_table(
    f: &mut fmt::Formatter<'_>,
    rank_heading: &str,
    lines: impl Iterator<Item = Vec<String>>,
) -> fmt::Result {
    let heading = ["backend", "options", "element", "phase", "ranks", "iterations"];
    let heading = heading.into_iter().chain(["min", "median", "max", rank_heading, "bandwidth"]);
    let lines: Vec<Vec<String>> =
        [heading.map(String::from).collect()].into_iter().chain(lines).collect();
    let columns: Vec<(usize, usize)> = (0..lines[0].len())
        .filter(|&column| lines[1..].iter().any(|line| !line[column].is_empty()))
        .map(|column| (column, lines.iter().map(|line| line[column].width()).max().unwrap_or(0)))
        .collect();
    for line in &lines {
        let cells = columns.iter().map(|&(column, width)| {
            let (cell, gap) = (&line[column], " ".repeat(width - line[column].width()));
            if column < LABELS { format!("{cell}{gap}") } else { format!("{gap}{cell}") }
        });
        writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// Escapes what would break a line or steer a terminal.
fn printable(label: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_debug().collect() } else { String::from(c) };
    label.chars().map(escape).collect()
}

fn time(time: Duration) -> String {
    scaled(time.as_secs_f64() * 1e9, &["ns", "µs", "ms", "s"])
}

fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

/// Three digits, in units that are each 1,000 of the one before.
fn scaled(value: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if value >= 999.5 && !larger.is_empty() => scaled(value / 1e3, larger),
        _ => {
            let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
            format!("{value:.decimals$} {}", units[0])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_across_units() {
        let times = [0, 999, 999_600, 12_345_678, 7_200_000_000_000].map(Duration::from_nanos);
        assert_eq!(times.map(time), ["0.00 ns", "999 ns", "1.00 ms", "12.3 ms", "7200 s"]);
        assert_eq!(bandwidth(2.5e9), "2.50 GB/s");
    }
}
