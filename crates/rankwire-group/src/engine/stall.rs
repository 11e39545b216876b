//! What a wait does once it has become long.

use std::cell::Cell;
use std::env::{self, VarError};
use std::fmt::Display;
use std::time::{Duration, Instant};

use crate::{ErrorKind, failure};

/// From here on a wait asks whether its peer has left.
const LONG: Duration = Duration::from_millis(500);
/// How often a waiting rank 0 looks for ranks that have failed.
const FAILURE_POLL: Duration = Duration::from_millis(10);

/// A time limit that the program sets, unless the environment does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    time: Option<Duration>,
    from_environment: bool,
}

thread_local! {
    pub(crate) static REPORT: Cell<Limit> =
        const { Cell::new(Limit { time: Some(Duration::from_secs(300)), from_environment: false }) };
    pub(crate) static ABORT: Cell<Limit> =
        const { Cell::new(Limit { time: None, from_environment: false }) };
}

impl Limit {
    pub(crate) fn with(self, time: Option<Duration>) -> Self {
        if self.from_environment { self } else { Self { time, ..self } }
    }
}

pub(crate) fn read_environment() -> Result<(), ErrorKind> {
    for (variable, limit) in [("RANKWIRE_STALL_REPORT", &REPORT), ("RANKWIRE_STALL_ABORT", &ABORT)]
    {
        let text = match env::var(variable) {
            Ok(text) if !text.trim().is_empty() => text,
            Ok(_) | Err(VarError::NotPresent) => continue,
            Err(VarError::NotUnicode(text)) => text.to_string_lossy().into_owned(),
        };
        let time = parse(&text).ok_or_else(|| {
            ErrorKind::InvalidArgument(format!(
                "{variable} is {text:?}, but must be a positive number of seconds or \"never\""
            ))
        })?;
        limit.set(Limit { time, from_environment: true });
    }
    Ok(())
}

fn parse(text: &str) -> Option<Option<Duration>> {
    if text.trim().eq_ignore_ascii_case("never") {
        return Some(None);
    }
    let time = Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()?;
    (!time.is_zero()).then_some(Some(time))
}

/// The clock of one wait.
#[derive(Debug)]
pub(super) struct Stall {
    start: Instant,
    waited: Duration,
    next_poll: Duration,
    next_report: Option<Duration>,
}

impl Stall {
    pub(super) fn begin() -> Self {
        let next_report = REPORT.get().time;
        Self { start: Instant::now(), waited: Duration::ZERO, next_poll: FAILURE_POLL, next_report }
    }

    pub(super) fn is_long(&self) -> bool {
        self.waited >= LONG
    }

    pub(super) fn check(&mut self, awaited: &dyn Display) {
        self.waited = self.start.elapsed();
        if self.waited < self.next_poll {
            return;
        }
        self.next_poll = self.waited + FAILURE_POLL;
        failure::end_if_a_rank_failed();
        if let Some(limit) = ABORT.get().time.filter(|&limit| self.waited >= limit) {
            failure::fail(&format_args!("stalled for {limit:?} in {awaited}"));
        }
        if let Some(due) = self.next_report.filter(|&due| self.waited >= due) {
            failure::warn(&format_args!("has waited {due:?} in {awaited}"));
            // Ever longer pauses keep the log of a long stall short.
            self.next_report = self.waited.checked_mul(4);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_positive_seconds_or_never() {
        assert_eq!(parse(" 1.5 "), Some(Some(Duration::from_millis(1500))));
        assert_eq!(parse("Never"), Some(None));
        for bad in ["0", "-1", "nan", "inf", "1e30", "soon", "1,5"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }
}
