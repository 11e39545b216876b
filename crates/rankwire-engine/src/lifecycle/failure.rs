//! Ending the job when a rank fails, with a log that stays short when many do.
//!
//! A failing rank sends its cause to rank 0, on a communicator kept for that. Rank 0 listens
//! whenever it waits. It collects causes for a moment, prints each once with its ranks, and aborts.
//! If it is busy elsewhere, the failing ranks speak for themselves, one after another.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::ErrorKind;
use crate::ffi::comm::Comm;
use crate::ffi::{alarm, library, query};
use crate::process;
use crate::rank_list::RankList;

/// How long rank 0 collects causes, unless all ranks have given one.
const COLLECTING: Duration = Duration::from_millis(300);
/// How long a failing rank waits for rank 0, plus a share of `STAGGER` by its rank.
const PATIENCE: Duration = Duration::from_millis(1500);
const STAGGER: Duration = Duration::from_secs(2);
/// How long a rank whose cause has been taken waits to be ended.
const LAST_WAIT: Duration = Duration::from_secs(5);
const MOST_CAUSES: usize = 8;

/// Collective over the world.
pub(crate) fn open_alarm() -> Result<(), ErrorKind> {
    let alarm = Rc::new(Comm::world()?);
    process::with(|process| process.alarm.replace(Some(alarm)));
    Ok(())
}

pub(crate) fn close_alarm() -> Result<(), ErrorKind> {
    process::with(|process| process.alarm.take()).map_or(Ok(()), |alarm| alarm.free())
}

fn alarm() -> Option<Rc<Comm>> {
    process::with(|process| process.alarm.borrow().clone())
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
    // A subscriber may use thread-locals, which are gone when the handlers of `exit` run.
    if !process::with(|process| process.exiting.get()) {
        tracing::warn!(target: "rankwire", "{text}");
    }
    print(&format!("{}: warning: {text}", this_rank()));
}

/// On rank 0, ends the job if another rank has failed.
pub(crate) fn end_if_a_rank_failed() {
    if let Some(alarm) = alarm().filter(|alarm| alarm.rank == 0)
        && let Ok(Some(first)) = alarm::next_cause(&alarm)
    {
        collect(&alarm, vec![first]);
        end();
    }
}

/// Sends the cause to rank 0, and returns only if that does not end the job in time.
fn hand_over(alarm: &Comm, cause: &str) -> Result<(), ErrorKind> {
    let mut is_taken = alarm::send_cause(alarm, cause)?;
    let turn = Instant::now() + PATIENCE + STAGGER.mul_f64(alarm.rank as f64 / alarm.size as f64);
    while Instant::now() < turn {
        if is_taken()? {
            thread::sleep(LAST_WAIT);
            break;
        }
        thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

fn collect(alarm: &Comm, mut causes: Vec<(usize, String)>) {
    let deadline = Instant::now() + COLLECTING;
    while causes.len() < alarm.size {
        match alarm::next_cause(alarm).unwrap_or(None) {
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

/// Ends the job, from any thread, once what has been printed can have left.
pub(crate) fn end() -> ! {
    end_with(1)
}

/// [`end`] with another exit code than 1.
pub(crate) fn end_with(status: c_int) -> ! {
    // Any thread may hold the lock of the output for ever, so this one must not wait for it.
    let _ = thread::Builder::new().spawn(|| std::io::stdout().flush());
    // A launcher that is told to abort drops the output that it has not forwarded yet.
    thread::sleep(Duration::from_millis(50));
    library::abort(status)
}

fn this_rank() -> String {
    query::world_rank().map_or_else(|_| "this rank".to_owned(), |rank| format!("rank {rank}"))
}

/// One write for the whole line, so that the lines of ranks do not mix.
pub(crate) fn print(line: &str) {
    let _ = std::io::stderr().write_all(format!("rankwire: {line}\n").as_bytes());
}

/// Ends the whole job for the panic that is unwinding.
pub fn fail_with_panic() -> ! {
    let report = process::with(|process| process.held_panic.take());
    fail(&report.unwrap_or_else(|| "panicked".to_owned()))
}

/// Runs `work`, and ends the job if it panics: for code that must not unwind, because MPI uses
/// borrowed memory or a peer waits.
#[inline]
pub fn abort_on_panic<R>(work: impl FnOnce() -> R) -> R {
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
pub trait OrFail<T> {
    /// The value, or the end of the job.
    fn or_fail(self) -> T;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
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
