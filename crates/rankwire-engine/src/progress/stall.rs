//! The clocks of the watchdog: when a wait or a run of polls is reported, and when it ends the job.
//! They are given the time, so tests need none to pass.

use std::env::{self, VarError};
use std::fmt::Display;
use std::time::{Duration, Instant};

use crate::error::ErrorKind;

/// From here on, a rank asks whether its peer has left.
const LONG: Duration = Duration::from_millis(500);
/// How often a waiting rank looks at the limits and for the failures of others.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// How often a polling rank finds out whether it computes between its polls.
const SAMPLE: Duration = Duration::from_millis(100);
/// A rank is not waiting if it is busy and computes this long per poll,
const WORK_PER_POLL: Duration = Duration::from_micros(100);
/// or this long though it mostly sleeps,
const MUCH_WORK_PER_POLL: Duration = Duration::from_millis(5);
/// or if its polls are this far apart.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// How long, and in what way, a rank has been waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited {
    /// For less than half a second.
    Briefly,
    /// It has been polling for longer, and does other work in between.
    Working,
    /// It has done nothing but poll for longer.
    Polling,
    /// It has been in one blocking call for longer.
    Blocked,
}

/// A time limit that the program sets, unless the environment does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    time: Option<Duration>,
    from_environment: bool,
}

impl Limit {
    pub(crate) fn set(&mut self, time: Option<Duration>) {
        if !self.from_environment {
            self.time = time;
        }
    }

    fn or_variable(self, variable: &str) -> Result<Self, ErrorKind> {
        let time = read_variable(variable, "a positive number of seconds or \"never\"", parse)?;
        Ok(time.map_or(self, |time| Self { time, from_environment: true }))
    }
}

/// After how long a stall is reported, and after how long it ends the job.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StallLimits {
    pub(crate) report: Limit,
    pub(crate) abort: Limit,
}

impl StallLimits {
    pub(crate) const DEFAULT: Self = Self {
        report: Limit { time: Some(Duration::from_secs(300)), from_environment: false },
        abort: Limit { time: None, from_environment: false },
    };

    pub(crate) fn from_environment() -> Result<Self, ErrorKind> {
        Ok(Self {
            report: Self::DEFAULT.report.or_variable("RANKWIRE_STALL_REPORT")?,
            abort: Self::DEFAULT.abort.or_variable("RANKWIRE_STALL_ABORT")?,
        })
    }
}

/// The value of an environment variable, unless it is unset or blank.
pub(crate) fn read_variable<T>(
    variable: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, ErrorKind> {
    let text = match env::var(variable) {
        Ok(text) if !text.trim().is_empty() => text,
        Ok(_) | Err(VarError::NotPresent) => return Ok(None),
        Err(VarError::NotUnicode(text)) => text.to_string_lossy().into_owned(),
    };
    parse(&text.trim().to_ascii_lowercase()).map(Some).ok_or_else(|| {
        ErrorKind::InvalidArgument(format!("{variable} is {text:?}, but must be {expected}"))
    })
}

fn parse(text: &str) -> Option<Option<Duration>> {
    if text == "never" {
        return Some(None);
    }
    let time = Duration::try_from_secs_f64(text.parse().ok()?).ok()?;
    (!time.is_zero()).then_some(Some(time))
}

/// A limit that a stall has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alert {
    Report(Duration),
    Abort(Duration),
}

impl Alert {
    pub(crate) fn text(self, awaited: &dyn Display) -> String {
        match self {
            Self::Report(time) => format!("has waited {time:?} in {awaited}"),
            Self::Abort(time) => format!("stalled for {time:?} in {awaited}"),
        }
    }
}

/// The clock of one stall.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stall {
    start: Instant,
    /// How long it had lasted at the last tick, and at the last report.
    waited: Duration,
    reported: Option<Duration>,
}

impl Stall {
    pub(crate) fn begin(now: Instant) -> Self {
        Self { start: now, waited: Duration::ZERO, reported: None }
    }

    pub(crate) fn is_long(&self) -> bool {
        self.waited >= LONG
    }

    /// Says whether a [`TICK`] has passed since it last said so.
    pub(crate) fn tick(&mut self, now: Instant) -> bool {
        let due = now - self.start >= self.waited + TICK;
        if due {
            self.waited = now - self.start;
        }
        due
    }

    /// What the last tick calls for.
    pub(crate) fn alert(&mut self, limits: StallLimits) -> Option<Alert> {
        if let Some(limit) = limits.abort.time.filter(|&limit| self.waited >= limit) {
            return Some(Alert::Abort(limit));
        }
        // Ever longer pauses keep the log of a long stall short.
        let due = self.reported.map_or(limits.report.time, |last| last.checked_mul(4));
        let due = due.filter(|&due| self.waited >= due)?;
        self.reported = Some(self.waited);
        Some(Alert::Report(due))
    }
}

/// What the process has used so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// Of all its threads.
    pub(crate) processor_time: Duration,
    /// How often the polling thread has blocked.
    pub(crate) sleeps: u64,
}

/// The clock of all polls. They are a stall only while the rank does nothing else:
/// a program may well test one receive between its time steps for hours.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Polls {
    pub(crate) stall: Stall,
    first: Instant,
    last: Instant,
    /// When the usage was last read, what it was, and the polls since.
    sampled: Instant,
    usage: Usage,
    count: u32,
    /// The polls in a row that found nothing, and between which no data moved.
    pub(crate) misses: u32,
}

impl Polls {
    pub(crate) fn begin(now: Instant, usage: Usage) -> Self {
        let stall = Stall::begin(now);
        Self { stall, first: now, last: now, sampled: now, usage, count: 0, misses: 0 }
    }

    pub(crate) fn waited(&self) -> Waited {
        match (self.stall.is_long(), self.last - self.first >= LONG) {
            (true, _) => Waited::Polling,
            (_, true) => Waited::Working,
            _ => Waited::Briefly,
        }
    }

    /// Counts a poll. `was_active` says whether the rank has moved any data since the last one.
    pub(crate) fn count(&mut self, now: Instant, was_active: bool, usage: impl FnOnce() -> Usage) {
        let mut worked = was_active || now - self.last > LONGEST_PAUSE;
        self.misses = if was_active { 0 } else { self.misses.saturating_add(1) };
        (self.last, self.count) = (now, self.count + 1);
        if now - self.sampled >= SAMPLE {
            let total = usage();
            let used = total.processor_time.saturating_sub(self.usage.processor_time);
            // On a crowded machine, a rank that never sleeps may still get little of a core.
            let is_busy = used > (now - self.sampled) / 4 || total.sleeps == self.usage.sleeps;
            worked |= used > if is_busy { WORK_PER_POLL } else { MUCH_WORK_PER_POLL } * self.count;
            (self.sampled, self.usage, self.count) = (now, total, 0);
        }
        if worked {
            self.stall = Stall::begin(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_positive_seconds_or_never() {
        assert_eq!(parse("1.5"), Some(Some(Duration::from_millis(1500))));
        assert_eq!(parse("never"), Some(None));
        for bad in ["0", "-1", "nan", "inf", "1e30", "soon", "1,5"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }

    /// The alerts of ten seconds of polls, so many microseconds apart, with so much computing and so
    /// many sleeps each.
    fn alerts(pause: u64, work: u64, sleeps: u64, was_active: bool) -> Vec<Alert> {
        let (start, mut limits) = (Instant::now(), StallLimits::DEFAULT);
        limits.report.set(Some(Duration::from_secs(2)));
        let mut polls = Polls::begin(start, Usage::default());
        let poll = |number: u64| {
            let now = start + Duration::from_micros(number * pause);
            let processor_time = Duration::from_micros(number * work);
            polls.count(now, was_active, || Usage { processor_time, sleeps: number * sleeps });
            polls.stall.tick(now).then(|| polls.stall.alert(limits)).flatten()
        };
        (1..=10_000_000 / pause).filter_map(poll).collect()
    }

    #[test]
    fn polls_are_a_stall_unless_the_rank_computes_or_communicates_between_them() {
        let reports = [2, 8].map(|seconds| Alert::Report(Duration::from_secs(seconds)));
        assert_eq!(alerts(20, 20, 0, false), reports, "spinning");
        assert_eq!(alerts(10_000, 300, 1, false), reports, "sleeping");
        assert_eq!(alerts(1_000_000, 300, 1, false), reports, "sleeping for long");
        assert_eq!(alerts(20, 20, 0, true), [], "communicating");
        assert_eq!(alerts(500, 250, 1, false), [], "joining threads that compute");
        assert_eq!(alerts(5_000, 250, 0, false), [], "computing on a crowded machine");
        assert_eq!(alerts(100_000, 10_000, 1, false), [], "computing between long sleeps");
        assert_eq!(alerts(3_000_000, 0, 1, false), [], "reading a large file");
    }
}
