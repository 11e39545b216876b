//! A report as aligned text.

use std::fmt;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use crate::summary::Series;
use crate::{Config, Report, Summary};

/// The headings of a phase's key. All but the last two are labels, which align to the left.
const KEY: [&str; 6] = ["backend", "options", "element", "phase", "ranks", "iterations"];
const LABELS: usize = KEY.len() - 2;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summaries = self.summaries().unwrap_or_default();
        if summaries.is_empty() {
            return Ok(());
        }
        let heading = ["min", "median", "max", "slowest rank", "bandwidth"];
        write_table(f, &heading, summaries.iter().map(summary_line))?;
        if f.alternate() {
            writeln!(f)?;
            let heading = ["rank", "time", "min", "median", "max", "bandwidth"];
            write_table(f, &heading, summaries.iter().flat_map(rank_lines))?;
        }
        Ok(())
    }
}

fn summary_line(summary: &Summary<'_>) -> Vec<String> {
    let mut line = key(summary, Some(summary.by_rank().len()));
    line.extend([summary.min(), summary.median(), summary.max()].map(time));
    line.extend([summary.slowest_rank().to_string(), bandwidth(summary.bandwidth())]);
    line
}

/// A rank with one sample has a time, and one with more a minimum, a median and a maximum.
fn rank_lines(whole: &Summary<'_>) -> impl Iterator<Item = Vec<String>> {
    whole.by_rank().map(|(rank, timings)| {
        let series = Series::from([(rank, timings.to_vec())]);
        let own = Summary::new(None, "", &series);
        let times = match timings {
            [only] => [Some(only.time()), None, None, None],
            _ => [None, Some(own.min()), Some(own.median()), Some(own.max())],
        };
        let mut line = key(whole, whole.config().map(Config::ranks));
        line.push(rank.to_string());
        line.extend(times.map(|cell| cell.map(time).unwrap_or_default()));
        line.push(bandwidth(own.bandwidth()));
        line
    })
}

fn key(summary: &Summary<'_>, ranks: Option<usize>) -> Vec<String> {
    let config = summary.config();
    let label = |field: fn(&Config) -> &str| printable(config.map_or("", field));
    let number = |value: Option<usize>| value.map(|value| value.to_string()).unwrap_or_default();
    vec![
        label(Config::backend),
        label(Config::options),
        label(Config::element),
        printable(summary.phase()),
        number(ranks),
        number(config.map(Config::iterations)),
    ]
}

/// Writes the columns in which some line has something.
fn write_table(
    f: &mut fmt::Formatter<'_>,
    figures: &[&str],
    lines: impl Iterator<Item = Vec<String>>,
) -> fmt::Result {
    let heading = KEY.iter().chain(figures).map(|&name| name.into()).collect();
    let lines: Vec<Vec<String>> = [heading].into_iter().chain(lines).collect();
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

fn bandwidth(bytes_per_second: Option<f64>) -> String {
    let units = ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"];
    bytes_per_second.map(|value| scaled(value, &units)).unwrap_or_default()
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
        assert_eq!(bandwidth(Some(2.5e9)), "2.50 GB/s");
    }
}
