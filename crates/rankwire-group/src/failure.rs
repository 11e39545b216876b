//! Ending the job when a rank fails, with a log that stays short when many do.
//!
//! A failing rank sends its cause to rank 0, on a communicator kept for that. Rank 0 listens
//! whenever it waits. It collects causes for a moment, prints each once with its ranks, and aborts.
//! If it is busy elsewhere, the failing ranks speak for themselves, one after another.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Write;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use crate::ErrorKind;
use crate::ffi::{self, Comm, Matched, Span};
use crate::rank_list::RankList;

/// How long rank 0 collects causes, unless all ranks have given one.
const COLLECTING: Duration = Duration::from_millis(300);
/// How long a failing rank waits for rank 0, plus a share of `TURNS` by its rank.
const PATIENCE: Duration = Duration::from_millis(1500);
const TURNS: Duration = Duration::from_secs(2);
/// How long a rank whose cause has been taken waits to be ended.
const LAST_WAIT: Duration = Duration::from_secs(5);
const MOST_CAUSES: usize = 8;

thread_local! {
    static ALARM: RefCell<Option<Rc<Comm>>> = const { RefCell::new(None) };
    /// The report of the panic that is unwinding, on the thread that runs `run`.
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Collective over the world.
pub(crate) fn open_alarm() -> Result<(), ErrorKind> {
    ALARM.set(Some(Rc::new(Comm::world()?)));
    Ok(())
}

pub(crate) fn close_alarm() -> Result<(), ErrorKind> {
    ALARM.take().map_or(Ok(()), |alarm| alarm.free())
}

fn alarm() -> Option<Rc<Comm>> {
    ALARM.try_with(|alarm| alarm.borrow().clone()).ok().flatten()
}

/// Ends the whole job, naming this rank and `cause`.
#[cold]
pub fn fail(cause: &dyn Display) -> ! {
    let cause = cause.to_string();
    match alarm() {
        Some(alarm) if alarm.rank == 0 => collect(&alarm, vec![(0, cause)]),
        Some(alarm) => {
            // If this fails too, the rank speaks for itself.
            let _ = hand_over(&alarm, &cause);
            print(&format!("{}: {cause}", this_rank()));
        }
        None => print(&format!("{}: {cause}", this_rank())),
    }
    end()
}

/// Prints a warning that names this rank.
pub fn warn(text: &dyn Display) {
    tracing::warn!(target: "rankwire", "{text}");
    print(&format!("{}: warning: {text}", this_rank()));
}

/// On rank 0, ends the job if another rank has failed.
pub(crate) fn end_if_a_rank_failed() {
    if let Some(alarm) = alarm().filter(|alarm| alarm.rank == 0)
        && let Some(first) = next_cause(&alarm)
    {
        collect(&alarm, vec![first]);
        end();
    }
}

/// Sends the cause to rank 0, and returns only if that does not end the job in time.
fn hand_over(alarm: &Comm, cause: &str) -> Result<(), ErrorKind> {
    let span = Span::bytes(cause.as_ptr(), cause.len())?;
    // SAFETY: the caller never returns, and so never frees the text.
    let request = unsafe { alarm.start_send(0, 0, &span, true) }?;
    // A failure of the request must not come back here.
    ALARM.take();
    let turn = Instant::now() + PATIENCE + TURNS.mul_f64(alarm.rank as f64 / alarm.size as f64);
    while Instant::now() < turn {
        if request.test() {
            thread::sleep(LAST_WAIT);
            break;
        }
        thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

fn next_cause(alarm: &Comm) -> Option<(usize, String)> {
    let message: Matched = alarm.probe(None).ok()??;
    let (rank, mut text) = (message.source, vec![0_u8; message.size]);
    // SAFETY: the buffer has the size of the message.
    unsafe { message.receive(&Span::bytes(text.as_mut_ptr(), text.len()).ok()?) }.ok()?;
    Some((rank, String::from_utf8_lossy(&text).into_owned()))
}

fn collect(alarm: &Comm, mut causes: Vec<(usize, String)>) {
    let deadline = Instant::now() + COLLECTING;
    while causes.len() < alarm.size {
        match next_cause(alarm) {
            Some(cause) => causes.push(cause),
            None if Instant::now() < deadline => thread::sleep(Duration::from_micros(200)),
            None => break,
        }
    }
    summarise(causes).iter().for_each(|line| print(line));
}

/// One line for each distinct cause, the rarest first: it is the likeliest to have led to the rest.
fn summarise(mut causes: Vec<(usize, String)>) -> Vec<String> {
    causes.sort();
    let mut ranks_by_cause: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (rank, cause) in causes {
        ranks_by_cause.entry(cause).or_default().push(rank);
    }
    let mut distinct: Vec<(String, Vec<usize>)> = ranks_by_cause.into_iter().collect();
    distinct.sort_by_key(|(_, ranks)| (ranks.len(), ranks[0]));
    let rest = distinct.split_off(distinct.len().min(MOST_CAUSES));
    let mut rest: Vec<usize> = rest.into_iter().flat_map(|(_, ranks)| ranks).collect();
    rest.sort_unstable();
    distinct.extend((!rest.is_empty()).then(|| ("failed with other causes".to_owned(), rest)));
    distinct.iter().map(|(cause, ranks)| format!("{}: {cause}", RankList(ranks))).collect()
}

fn end() -> ! {
    let _ = std::io::stdout().flush();
    // A launcher that is told to abort drops the output that it has not forwarded yet.
    thread::sleep(Duration::from_millis(50));
    ffi::abort()
}

fn this_rank() -> String {
    ffi::world_rank().map_or_else(|_| "this rank".to_owned(), |rank| format!("rank {rank}"))
}

/// One write for the whole line, so that the lines of ranks do not mix.
fn print(line: &str) {
    let _ = std::io::stderr().write_all(format!("rankwire: {line}\n").as_bytes());
}

/// Holds back the report of a panic on this thread, so that it can be merged with those of other
/// ranks. A panic on another thread is printed as before, under the name of this rank.
pub(crate) fn capture_panics() {
    let (owner, rank) = (thread::current().id(), this_rank());
    let previous = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if thread::current().id() != owner || ffi::world_rank().is_err() {
            print(&format!("{rank}: a thread panics"));
            return previous(info);
        }
        release_caught_panic();
        let backtrace = Backtrace::capture();
        let report = match backtrace.status() {
            BacktraceStatus::Captured => format!("{info}\n{backtrace}"),
            _ => info.to_string().replacen(":\n", ": ", 1),
        };
        if cfg!(panic = "abort") {
            fail(&report);
        }
        PANIC.set(Some(report));
    }));
}

/// Prints the report of a panic that the program has caught itself.
pub(crate) fn release_caught_panic() {
    if let Some(report) = PANIC.take() {
        warn(&report);
    }
}

pub(crate) fn fail_with_panic() -> ! {
    fail(&PANIC.take().unwrap_or_else(|| "panicked".to_owned()))
}

/// Runs `work`, and ends the job if it panics.
#[inline]
pub(crate) fn without_unwinding<R>(work: impl FnOnce() -> R) -> R {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            fail_with_panic();
        }
    }
    let guard = Guard;
    let result = work();
    std::mem::forget(guard);
    result
}

/// For errors after which peers would wait for ever, or MPI might use freed memory.
pub(crate) trait OrFail<T> {
    /// The value, or the end of the job.
    fn or_fail(self) -> T;
}

impl<T> OrFail<T> for Result<T, ErrorKind> {
    #[inline]
    fn or_fail(self) -> T {
        self.unwrap_or_else(|error| fail(&error))
    }
}

#[cfg(test)]
mod tests {
    use super::summarise;

    #[test]
    fn equal_causes_share_a_line_and_the_rare_one_leads() {
        let cause = |rank: usize| (rank, if rank == 7 { "disk full" } else { "late" }.to_owned());
        let lines = summarise((0..1000).rev().map(cause).collect());
        assert_eq!(lines, ["rank 7: disk full", "ranks 0-6, 8-999: late"]);
    }

    #[test]
    fn a_thousand_different_causes_make_a_few_lines() {
        let lines = summarise((0..1000).map(|rank| (rank, format!("no file {rank}"))).collect());
        assert_eq!(lines[7..], ["rank 7: no file 7", "ranks 8-999: failed with other causes"]);
    }
}
