//! Waits and polls. Each, on any group, advances all pending work of the process, under one
//! watchdog.

use std::fmt::Display;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::scheduler::{Priority, Task};
use super::stall::{Alert, Polls, Stall, Usage, Waited};
use crate::lifecycle::failure::{self, abort_on_panic};
use crate::process;

/// Polls before a wait begins to yield the core. They take about 10 µs, longer than a small
/// message or an agreement does between ranks that have a core each.
const SPINS: u32 = 200;

/// Hands a task to the scheduler, which keeps it until it is done. MPI does not end before that.
pub fn schedule(priority: Priority, task: Rc<dyn Task>) {
    process::with(|process| process.scheduler.add(priority, task));
}

/// Runs `work`. Any operation that users' code begins within it fails with
/// [`Reentered`](crate::ErrorKind::Reentered).
#[inline]
pub fn refuse_calls<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            process::with(|process| process.refuses_calls.set(self.0));
        }
    }
    let _restore = Restore(process::with(|process| process.refuses_calls.replace(true)));
    work()
}

/// [`refuse_calls`] and [`abort_on_panic`] together: for users' code that runs while a peer waits
/// for this rank, or while MPI uses borrowed memory.
#[inline]
pub fn uninterrupted<R>(work: impl FnOnce() -> R) -> R {
    refuse_calls(|| abort_on_panic(work))
}

/// Advances pending work once. It must not be called from a task.
#[inline]
pub(crate) fn step(idle: bool) {
    if !process::with(|process| process.scheduler.is_empty()) {
        uninterrupted(|| process::with(|process| process.scheduler.step(idle)));
    }
}

/// Steps until `check` gives a result.
#[inline]
pub(crate) fn wait<R>(awaited: &dyn Display, mut check: impl FnMut(Waited) -> Option<R>) -> R {
    uninterrupted(|| {
        let (mut spins, mut waited) = (0, Waited::Briefly);
        let mut stall: Option<Stall> = None;
        loop {
            if let Some(result) = check(waited) {
                return result;
            }
            if spins < SPINS {
                spins += 1;
            } else {
                waited = pause(&mut stall, awaited);
            }
            process::with(|process| process.scheduler.step(spins == SPINS));
        }
    })
}

#[inline(never)]
fn pause(stall: &mut Option<Stall>, awaited: &dyn Display) -> Waited {
    std::thread::yield_now();
    let now = Instant::now();
    let stall = stall.get_or_insert_with(|| Stall::begin(now));
    watch(stall, now, awaited);
    if stall.is_long() { Waited::Blocked } else { Waited::Briefly }
}

/// Steps once, and returns what `check` then gives. If that is nothing, the watchdog counts it.
pub(crate) fn poll<R>(awaited: &dyn Display, check: impl FnOnce(Waited) -> Option<R>) -> Option<R> {
    uninterrupted(|| {
        process::with(|process| {
            process.scheduler.step(true);
            let now = Instant::now();
            let mut polls = process.polls.get().unwrap_or_else(|| Polls::begin(now, usage()));
            polls.count(now, process.was_active.replace(false), usage);
            let result = check(polls.waited());
            if result.is_none() {
                watch(&mut polls.stall, now, awaited);
            } else {
                polls.misses = 0;
            }
            process.polls.set(Some(polls));
            result
        })
    })
}

/// [`poll`] for a caller that will poll again at once. Like a wait, it soon yields the core.
pub(crate) fn spin<R>(awaited: &dyn Display, check: impl FnOnce(Waited) -> Option<R>) -> Option<R> {
    let result = poll(awaited, check);
    if process::with(|process| process.polls.get()).is_some_and(|polls| polls.misses > SPINS / 2) {
        std::thread::yield_now();
    }
    result
}

/// Steps until `check` gives a result or `timeout` has passed. To the watchdog these are polls, so
/// that a loop of short waits is one stall.
pub(crate) fn wait_timeout<R>(
    awaited: &dyn Display,
    timeout: Duration,
    mut check: impl FnMut(Waited) -> Option<R>,
) -> Option<R> {
    let start = Instant::now();
    // The first probe can miss a message that has arrived, so there are at least two.
    let mut result = poll(awaited, &mut check);
    let mut is_late = false;
    while result.is_none() && !is_late {
        is_late = start.elapsed() >= timeout;
        result = if is_late { poll(awaited, &mut check) } else { spin(awaited, &mut check) };
    }
    result
}

/// The watchdog: it reports a stall, or ends the job.
fn watch(stall: &mut Stall, now: Instant, awaited: &dyn Display) {
    if !stall.tick(now) {
        return;
    }
    failure::end_if_a_rank_failed();
    let (limits, panics) = process::with(|process| {
        let mut notes = process.panic_notes.borrow_mut();
        (process.limits.get(), notes.as_mut().map(|notes| notes.read()).unwrap_or_default())
    });
    match stall.alert(limits) {
        Some(alert @ Alert::Report(_)) => failure::warn(&(alert.text(awaited) + &panics)),
        Some(alert @ Alert::Abort(_)) => failure::fail(&(alert.text(awaited) + &panics)),
        None => {}
    }
}

fn usage() -> Usage {
    // SAFETY: both structs are integers, and each call writes one.
    let (time, thread) = unsafe {
        let (mut time, mut thread): (libc::timespec, libc::rusage) = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        libc::getrusage(libc::RUSAGE_THREAD, &mut thread);
        (time, thread)
    };
    let processor_time = Duration::new(time.tv_sec as u64, time.tv_nsec as u32);
    Usage { processor_time, sleeps: thread.ru_nvcsw as u64 }
}

/// Whether any task goes on only when it is advanced.
#[inline]
pub(crate) fn has_active_tasks() -> bool {
    process::with(|process| process.scheduler.has(Priority::Active))
}

/// The operations that a blocking MPI call would stall, if there are any.
#[inline]
pub(crate) fn needing_progress() -> Option<String> {
    if !process::with(|process| process.scheduler.may_be_needed()) {
        return None;
    }
    // Clear away what is finished, so that the next call takes the short way.
    step(false);
    process::with(|process| process.scheduler.describe_needed())
}

/// Sets after how long a waiting rank prints what it waits for, unless the environment does.
pub fn set_stall_report(after: Option<Duration>) {
    process::with(|process| {
        let mut limits = process.limits.get();
        limits.report.set(after);
        process.limits.set(limits);
    });
}

/// Sets after how long a waiting rank ends the job, unless the environment does.
pub fn set_stall_abort(after: Option<Duration>) {
    process::with(|process| {
        let mut limits = process.limits.get();
        limits.abort.set(after);
        process.limits.set(limits);
    });
}
