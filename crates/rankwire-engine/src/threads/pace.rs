//! When the server gives up its core, which the threads that it serves may share.
//!
//! A yield gives every waiting thread a turn, at about a microsecond each. So the server collects
//! replies before it yields, and yields less often while it has none.

use std::time::Duration;

/// How long after a reply the server waits for another.
const LINGER: Duration = Duration::from_nanos(300);
/// After so long it yields whatever it has to do.
const SLICE: Duration = Duration::from_micros(10);
/// How long after its last work it stays awake, and how long if a peer may be copying a message.
const AWAKE: Duration = Duration::from_micros(200);
const AWAKE_FOR_TRANSFERS: Duration = Duration::from_millis(1);
/// After that it sleeps for a quarter of the time that it has been idle, up to this.
const LONGEST_SLEEP: Duration = Duration::from_micros(800);

/// What came of one turn of the server's loop.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Findings {
    pub(super) has_worked: bool,
    pub(super) has_replied: bool,
    pub(super) has_transfers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    None,
    Yield,
    /// Until a job comes, for at most so long.
    Sleep(Duration),
}

/// All times count from the server's start.
#[derive(Debug, Default)]
pub(super) struct Pace {
    worked_at: Duration,
    resumed_at: Duration,
    /// The time of the last reply, if there has been one since the last pause.
    replied_at: Option<Duration>,
}

impl Pace {
    pub(super) fn after(&mut self, now: Duration, found: Findings) -> Pause {
        if found.has_worked || found.has_replied {
            self.worked_at = now;
        }
        if found.has_replied {
            self.replied_at = Some(now);
        }
        let idle = now - self.worked_at;
        if idle >= if found.has_transfers { AWAKE_FOR_TRANSFERS } else { AWAKE } {
            return Pause::Sleep(LONGEST_SLEEP.min(idle / 4));
        }
        let has_lingered = self.replied_at.is_some_and(|replied_at| now - replied_at >= LINGER);
        if has_lingered || now - self.resumed_at >= SLICE { Pause::Yield } else { Pause::None }
    }

    /// Notes the end of a pause, and returns its time.
    pub(super) fn resume(&mut self, now: Duration) -> Duration {
        (self.resumed_at, self.replied_at) = (now, None);
        now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDLE: Findings = Findings { has_worked: false, has_replied: false, has_transfers: false };
    const REPLY: Findings = Findings { has_replied: true, ..IDLE };

    #[test]
    fn replies_in_a_row_share_a_yield_but_cannot_put_it_off_for_ever() {
        let mut pace = Pace::default();
        assert_eq!(pace.after(LINGER, REPLY), Pause::None);
        assert_eq!(pace.after(2 * LINGER, REPLY), Pause::None);
        assert_eq!(pace.after(3 * LINGER, IDLE), Pause::Yield);
        let resumed = pace.resume(4 * LINGER);
        assert_eq!(pace.after(resumed + LINGER, IDLE), Pause::None);
        assert_eq!(pace.after(resumed + SLICE, REPLY), Pause::Yield);
    }

    #[test]
    fn an_idle_server_sleeps_ever_longer_but_under_a_millisecond() {
        let mut pace = Pace::default();
        assert_eq!(pace.after(AWAKE, Findings { has_transfers: true, ..IDLE }), Pause::Yield);
        assert_eq!(pace.after(AWAKE, IDLE), Pause::Sleep(AWAKE / 4));
        let late = Duration::from_secs(60);
        let pause = pace.after(late, Findings { has_transfers: true, ..IDLE });
        assert!(matches!(pause, Pause::Sleep(time) if time < Duration::from_millis(1)));
        assert_eq!(pace.after(late, Findings { has_worked: true, ..IDLE }), Pause::Yield);
    }
}
