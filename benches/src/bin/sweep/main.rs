//! Suite `sweep`: which way of doing I/O is fastest on this system, and which ranks are slow.
//!
//! For each rank count, element type and iteration, the ranks fill their blocks of one array. Each
//! backend then writes a new file under each of its options, and other ranks read the blocks back.
//! The backends alternate, so that a drifting file system treats them alike.

mod advice;
mod backend;
mod field;
mod mpi_io;
mod open_file;
mod options;
mod setting;
mod times;

use std::fs::{self, File};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rankwire_benches::{Row, Stage, Suite, save};
use rankwire_engine::processor_name;
use rankwire_report::{Report, Sample};

use crate::field::Field;
use crate::open_file::OpenFile;
use crate::options::{Options, Trial};
use crate::setting::Setting;
use crate::times::{iteration_seconds, median};

fn main() -> ExitCode {
    rankwire_benches::run_with("sweep", sweep)
}

struct Sweep<'a> {
    suite: &'a Suite<'a>,
    options: &'a Options,
    settings: Vec<Setting>,
    report: Report,
    /// The host of each rank. Only rank 0 has them.
    hosts: Vec<String>,
    /// Writes made, and to make.
    progress: (usize, usize),
}

fn sweep(suite: &Suite, options: Options) -> Result<()> {
    let world = suite.world();
    let mut trials = options.trials(world.size(), suite.tiny())?;
    trials.retain(|trial| suite.wants(&trial.name()));
    let settings = Setting::all(&options.backends, &options.options)?;
    let report = Report::new(world, 0)?;
    if let Some(folder) = options.report.as_ref().filter(|_| report.is_root()) {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    }

    let hosts = world.gather_ragged(0, processor_name()?.as_bytes())?;
    let hosts = hosts.iter().map(|host| String::from_utf8_lossy(host).into_owned()).collect();

    let writes = trials.iter().map(|trial| 1 + trial.iterations * settings.len()).sum();
    let progress = (0, writes);
    let mut sweep = Sweep { suite, options: &options, settings, report, hosts, progress };
    for trial in &trials {
        match trial.element.size() {
            1 => sweep.run::<1>(trial),
            2 => sweep.run::<2>(trial),
            4 => sweep.run::<4>(trial),
            _ => sweep.run::<8>(trial),
        }?;
        if sweep.report.is_root() {
            sweep.record(trial)?;
        }
    }
    sweep.show_progress("");

    if sweep.report.is_root() && !trials.is_empty() {
        let advice = sweep.advice()?;
        if !suite.tiny() {
            print!("{}\n{advice}", sweep.report);
        }
        sweep.save(Stage::Final)?;
    }
    Ok(())
}

impl Sweep<'_> {
    /// Runs a trial whose elements have `N` bytes. Nothing else about their type bears on I/O.
    fn run<const N: usize>(&mut self, trial: &Trial) -> Result<()> {
        let (rank, ranks) = (self.suite.world().rank()?, trial.ranks);
        let slicer = self.options.slicer(ranks, self.suite.tiny())?;
        // Half way round is on another host, if ranks fill one host after another.
        let other = if rank < ranks { (rank + ranks / 2) % ranks } else { rank };
        let mut written = Field::<N>::new(slicer.shape(), slicer.block(rank))?;
        let mut read = Field::<N>::new(slicer.shape(), slicer.block(other))?;
        let mut order: Vec<usize> = (0..self.settings.len()).collect();
        let mut samples = vec![Sample::default(); order.len()];
        for iteration in 0..trial.iterations {
            let seed = self.options.seed.wrapping_add(iteration as u64);
            written.fill(seed);
            // Whoever goes first pays for memory that the system has not used yet. So a trial starts
            // with a run whose sample is replaced, and each iteration has another order.
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
            for &index in (iteration == 0).then_some(&0).into_iter().chain(&order) {
                let setting = &self.settings[index];
                let what = format!("{} {} {setting}", trial.name(), setting.backend);
                self.show_progress(&what);
                samples[index] =
                    self.write_and_read(setting, &written, &mut read, seed).context(what)?;
                self.progress.0 += 1;
            }
            for (setting, &sample) in self.settings.iter().zip(&samples) {
                self.report.add(&setting.config(trial), sample)?;
            }
            self.save(Stage::Partial)?;
        }
        Ok(())
    }

    fn write_and_read<const N: usize>(
        &self,
        setting: &Setting,
        written: &Field<N>,
        read: &mut Field<N>,
        seed: u64,
    ) -> Result<Sample> {
        let (world, sync) = (self.suite.world(), self.options.sync);
        let path = self.suite.folder().join(format!("sweep-{}.bin", self.progress.0));
        if self.report.is_root() {
            File::create_new(&path).with_context(|| format!("cannot make {}", path.display()))?;
        }
        world.barrier()?;
        // A collective sync would give every rank the time of the slowest.
        let own = File::open(&path).with_context(|| format!("do all hosts share {path:?}?"))?;

        let mut file = OpenFile::open(world, &path, setting, written)?;
        let write_time = self.time(|| {
            file.write(written)?;
            Ok(if sync { own.sync_all() } else { Ok(()) }?)
        })?;
        // Closing and opening again is what makes writes visible across hosts on NFS.
        file.close()?;
        world.barrier()?;
        if sync {
            open_file::forget_cached_pages(&own)?;
        }

        read.spoil(seed);
        let mut file = OpenFile::open(world, &path, setting, read)?;
        let read_time = self.time(|| file.read(read))?;
        file.close()?;
        read.verify(seed)?;
        drop(own);
        world.barrier()?;
        if self.report.is_root() {
            let (size, expected) = (fs::metadata(&path)?.len(), written.array_bytes());
            ensure!(size == expected, "the file has {size} bytes in place of {expected}");
            fs::remove_file(&path)?;
        }
        Ok(Sample::new(write_time, read_time).with_bytes(written.bytes(), read.bytes()))
    }

    /// This rank's own time for `work`, from a start that all share.
    fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.suite.world().barrier()?;
        let start = Instant::now();
        work()?;
        Ok(start.elapsed())
    }

    /// Rewrites the terminal's last line; an empty `what` clears it.
    fn show_progress(&self, what: &str) {
        if self.options.progress && self.report.is_root() {
            let (done, total) = self.progress;
            let line = format!("[{}/{total}] {what:.60}", done + 1);
            eprint!("\r\x1b[K{}", if what.is_empty() { "" } else { &line });
        }
    }

    /// Gives the harness a row for each phase of each setting of the trial that has just ended.
    fn record(&self, trial: &Trial) -> Result<()> {
        let summaries = self.report.summaries()?;
        let latest = &summaries[summaries.len() - 2 * self.settings.len()..];
        let mut rows = Vec::new();
        for (setting, phases) in self.settings.iter().zip(latest.chunks(2)) {
            for summary in phases {
                let medians = summary.by_rank().map(|(_, timings)| {
                    median(timings.iter().map(|timing| timing.time().as_secs_f64()).collect())
                });
                rows.push(Row {
                    case: format!("{}/{}", trial.name(), summary.phase()),
                    ranks: trial.ranks,
                    method: format!("{} {setting}", setting.backend).trim_end().into(),
                    seconds: median(iteration_seconds(summary)),
                    bytes: summary.bytes() / trial.iterations as u64,
                    role: setting.backend.role(),
                    samples: trial.iterations,
                    rank_seconds: medians.collect(),
                    ..Row::default()
                });
            }
        }
        self.suite.record(rows)
    }

    fn advice(&self) -> Result<String> {
        let summaries = self.report.summaries()?;
        advice::write(&summaries, &self.hosts, self.suite.context(), self.options.sync)
    }

    /// Writes the report of all samples so far, as the job may reach its time limit before the end.
    fn save(&self, stage: Stage) -> Result<()> {
        let report = &self.report;
        let Some(folder) = self.options.report.as_ref().filter(|_| report.is_root()) else {
            return Ok(());
        };
        let (mut csv, mut samples, mut json) = (Vec::new(), Vec::new(), Vec::new());
        report.write_csv(&mut csv)?;
        report.write_samples_csv(&mut samples)?;
        report.write_json(&mut json)?;
        let text = format!("{report:#}\n{}", self.advice()?).into_bytes();
        [
            ("sweep.txt", text),
            ("sweep.csv", csv),
            ("sweep.json", json),
            ("sweep-samples.csv", samples),
        ]
        .iter()
        .try_for_each(|(name, contents)| save(&folder.join(name), contents, stage))
    }
}
