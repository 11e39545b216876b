//! One test: its options, and the verdict on each of its jobs.

use std::error::Error;
use std::fs::OpenOptions;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, io};

use rankwire_group::Group;

use crate::job::{End, Job, Prepare};
use crate::output::Output;
use crate::programs::Others;
use crate::rank::{self, Attendance};
use crate::sizes::Sizes;

/// What a test function may return.
#[diagnostic::on_unimplemented(message = "an MPI test returns `()` or `Result<(), E>`")]
pub trait Outcome {
    fn into_result(self) -> Result<(), Box<dyn Error>>;
}

impl Outcome for () {
    fn into_result(self) -> Result<(), Box<dyn Error>> {
        Ok(())
    }
}

impl<E: Into<Box<dyn Error>>> Outcome for Result<(), E> {
    fn into_result(self) -> Result<(), Box<dyn Error>> {
        self.map_err(Into::into)
    }
}

/// What `#[mpi_test]` expands to. It has a method for each option.
#[derive(Debug)]
pub struct Case {
    name: String,
    sizes: Sizes,
    timeout: Duration,
    large: bool,
    should_fail: Option<Vec<String>>,
    check_output: Option<fn(&Output)>,
}

#[allow(missing_docs, reason = "documented as the options of `mpi_test`")]
impl Case {
    pub fn new(module: &str, function: &str) -> Self {
        // The test harness leaves the crate out of a test's name.
        let module = module.split_once("::").map_or(module, |(_, rest)| rest);
        Self {
            name: format!("{module}::{function}"),
            sizes: Sizes::AtLeast(1),
            timeout: Duration::from_secs(60),
            large: false,
            should_fail: None,
            check_output: None,
        }
    }

    pub fn ranks(self, sizes: impl Into<Sizes>) -> Self {
        Self { sizes: sizes.into(), ..self }
    }

    pub fn timeout(self, seconds: u32) -> Self {
        Self { timeout: Duration::from_secs(seconds.into()), ..self }
    }

    pub fn large(self, large: bool) -> Self {
        Self { large, ..self }
    }

    pub fn should_fail(self, texts: &[&str]) -> Self {
        Self { should_fail: Some(texts.iter().map(|&text| text.into()).collect()), ..self }
    }

    pub fn check_output(self, check: fn(&Output)) -> Self {
        Self { check_output: Some(check), ..self }
    }

    /// Launches the jobs or, in a process that belongs to one of them, runs `body`.
    #[track_caller]
    pub fn run<R: Outcome>(self, body: fn(&Group) -> R) {
        let main = |attendance: &Attendance| {
            rankwire_group::run(|world| {
                attendance.arrive(world)?;
                body(world).into_result()
            })
        };
        self.run_beside(|_| Ok(Others::default()), main);
    }

    /// [`run`](Self::run) in a job with `others`, for a `main` that starts and ends MPI itself.
    #[track_caller]
    pub fn run_beside(self, others: Prepare, main: impl FnOnce(&Attendance) -> ExitCode) {
        if let Some(folder) = rank::job_folder() {
            rank::serve(folder, self.timeout, main);
        }
        let own = self.sizes.select(None);
        assert!(!own.is_empty() && !own.contains(&0), "`ranks` needs sizes of at least 1");
        let only = env::var("RANKWIRE_TEST_RANKS").ok().map(|text| match text.trim().parse() {
            Ok(size @ 1..) => size,
            _ => panic!("RANKWIRE_TEST_RANKS is {text:?}, which is not a number of ranks"),
        });

        let sizes = self.sizes.select(only);
        let mut entry = LogEntry { name: &self.name, verdict: "failed" };
        for &ranks in &sizes {
            let job =
                Job { test: &self.name, ranks, timeout: self.timeout, alone: self.large, others };
            let (end, output) = match job.run() {
                Ok(result) => result,
                Err(error) => panic!("cannot launch a world of {ranks}: {error}"),
            };
            println!("in a world of {ranks}:\n{output}");
            if let Err(fault) = self.judge(ranks, end, &output) {
                panic!("in a world of {ranks}, {fault}");
            }
            if let Some(check) = self.check_output {
                check(&output);
            }
        }
        entry.verdict = if sizes.is_empty() { "skipped" } else { "passed" };
    }

    fn judge(&self, ranks: usize, end: End, output: &Output) -> Result<(), String> {
        if let Some(size) = output.world_sizes().find(|&size| size != ranks) {
            return Err(format!(
                "a process saw a world of {size}: the launcher does not belong to the MPI library \
                 of this binary (RANKWIRE_TEST_LAUNCHER chooses another)"
            ));
        }
        let unfinished = output.unfinished(ranks);
        let End::Exited(status) = end else {
            let seconds = self.timeout.as_secs();
            return Err(format!("the job timed out after {seconds} s; unfinished: {unfinished:?}"));
        };
        if output.world_sizes().next().is_none() {
            return Err(format!("no rank reached the test ({status})"));
        }
        match &self.should_fail {
            None if !unfinished.is_empty() => {
                Err(format!("ranks {unfinished:?} did not finish ({status})"))
            }
            None if !status.success() => Err(format!("the launcher failed ({status})")),
            None => Ok(()),
            Some(_) if status.success() => Err("the job should fail, but exited with 0".into()),
            Some(texts) => match texts.iter().find(|text| output.count(text) == 0) {
                Some(text) => Err(format!("the job failed, but did not print {text:?}")),
                None => Ok(()),
            },
        }
    }
}

/// A line for `RANKWIRE_TEST_LOG`, written on drop so that a panic leaves one too.
struct LogEntry<'a> {
    name: &'a str,
    verdict: &'static str,
}

impl LogEntry<'_> {
    fn append(&self) -> io::Result<()> {
        let Some(path) = env::var_os("RANKWIRE_TEST_LOG") else { return Ok(()) };
        // One write, as other tests append at the same time.
        let line = format!("{}\t{}\n", self.verdict, self.name);
        OpenOptions::new().append(true).create(true).open(path)?.write_all(line.as_bytes())
    }
}

impl Drop for LogEntry<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.append() {
            eprintln!("cannot append to RANKWIRE_TEST_LOG: {error}");
        }
    }
}
