//! A report as CSV and JSON.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::{Config, Error, Report, Summary};

const KEY_COLUMNS: [&str; 6] = ["backend", "options", "ranks", "element", "iterations", "phase"];

/// The fields of [`KEY_COLUMNS`]. A timer has only its ranks and its phase.
#[derive(Clone, Serialize)]
struct Key<'a> {
    backend: Option<Cow<'a, str>>,
    options: Option<Cow<'a, str>>,
    ranks: usize,
    element: Option<Cow<'a, str>>,
    iterations: Option<usize>,
    phase: Cow<'a, str>,
}

const FIGURE_COLUMNS: [&str; 7] = [
    "sample_count",
    "min_seconds",
    "median_seconds",
    "max_seconds",
    "slowest_rank",
    "bytes",
    "bytes_per_second",
];

#[derive(Serialize)]
struct Figures {
    sample_count: usize,
    min_seconds: f64,
    median_seconds: f64,
    max_seconds: f64,
    slowest_rank: usize,
    bytes: u64,
    bytes_per_second: Option<f64>,
}

const SAMPLE_COLUMNS: [&str; 4] = ["rank", "sample", "seconds", "bytes"];

#[derive(Serialize)]
struct Sample {
    rank: usize,
    sample: usize,
    seconds: f64,
    bytes: u64,
}

impl Report {
    /// Writes CSV with a line for each [`Summary`].
    ///
    /// The columns are `backend`, `options`, `ranks`, `element`, `iterations` and `phase`, and then
    /// `sample_count`, `min_seconds`, `median_seconds`, `max_seconds`, `slowest_rank`, `bytes` and
    /// `bytes_per_second`. A label that a spreadsheet would run as a formula gets a `'` in front.
    ///
    /// # Errors
    ///
    /// On other ranks than the root, and if writing fails.
    pub fn write_csv(&self, output: impl Write) -> Result<(), Error> {
        let summaries = self.summaries()?;
        let lines = summaries.iter().map(|summary| (key(summary, inert), figures(summary)));
        write_csv(output, &FIGURE_COLUMNS, lines).map_err(Error::Write)
    }

    /// Writes CSV with a line for each sample of each rank.
    ///
    /// The first six columns are those of [`write_csv`](Self::write_csv). Then come `rank`, `sample`
    /// (its number among that rank's, from 0), `seconds` and `bytes`.
    ///
    /// # Errors
    ///
    /// On other ranks than the root, and if writing fails.
    pub fn write_samples_csv(&self, output: impl Write) -> Result<(), Error> {
        let summaries = self.summaries()?;
        let lines = summaries.iter().flat_map(|summary| {
            let key = key(summary, inert);
            samples(summary).map(move |sample| (key.clone(), sample))
        });
        write_csv(output, &SAMPLE_COLUMNS, lines).map_err(Error::Write)
    }

    /// Writes a JSON array with an object for each [`Summary`].
    ///
    /// Its fields are the columns of [`write_csv`](Self::write_csv), and `samples`: an array of
    /// objects with `rank`, `sample`, `seconds` and `bytes`. Labels are unchanged.
    ///
    /// # Errors
    ///
    /// On other ranks than the root, and if writing fails.
    pub fn write_json(&self, output: impl Write) -> Result<(), Error> {
        #[derive(Serialize)]
        struct Object<'a> {
            #[serde(flatten)]
            key: Key<'a>,
            #[serde(flatten)]
            figures: Figures,
            samples: Vec<Sample>,
        }

        let objects: Vec<_> = (self.summaries()?.iter())
            .map(|summary| Object {
                key: key(summary, Cow::Borrowed),
                figures: figures(summary),
                samples: samples(summary).collect(),
            })
            .collect();
        let write = || -> io::Result<()> {
            let mut output = BufWriter::new(output);
            serde_json::to_writer_pretty(&mut output, &objects)?;
            writeln!(output)?;
            output.flush()
        };
        write().map_err(Error::Write)
    }
}

fn write_csv(
    output: impl Write,
    columns: &[&str],
    mut lines: impl Iterator<Item = impl Serialize>,
) -> io::Result<()> {
    // The heading is written by hand, so that an empty report has one too.
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(output);
    writer.write_record(KEY_COLUMNS.iter().chain(columns))?;
    lines.try_for_each(|line| writer.serialize(line))?;
    writer.flush()
}

/// Keeps a spreadsheet from taking a label for a formula.
fn inert(label: &str) -> Cow<'_, str> {
    if label.starts_with(['\t', '\r']) || label.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{label}").into()
    } else {
        label.into()
    }
}

fn key<'a>(summary: &Summary<'a>, text: fn(&'a str) -> Cow<'a, str>) -> Key<'a> {
    let config = summary.config();
    Key {
        backend: config.map(Config::backend).map(text),
        options: config.map(Config::options).map(text),
        ranks: summary.by_rank().len(),
        element: config.map(Config::element).map(text),
        iterations: config.map(Config::iterations),
        phase: text(summary.phase()),
    }
}

fn figures(summary: &Summary<'_>) -> Figures {
    Figures {
        sample_count: summary.samples(),
        min_seconds: summary.min().as_secs_f64(),
        median_seconds: summary.median().as_secs_f64(),
        max_seconds: summary.max().as_secs_f64(),
        slowest_rank: summary.slowest_rank(),
        bytes: summary.bytes(),
        bytes_per_second: summary.bandwidth(),
    }
}

fn samples(summary: &Summary<'_>) -> impl Iterator<Item = Sample> {
    summary.by_rank().flat_map(|(rank, timings)| {
        timings.iter().enumerate().map(move |(sample, timing)| Sample {
            rank,
            sample,
            seconds: timing.time().as_secs_f64(),
            bytes: timing.bytes(),
        })
    })
}
