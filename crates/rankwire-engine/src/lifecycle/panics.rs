//! The panic hook.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};

use super::failure;
use super::panic_notes::JobKey;
use crate::ffi::library;
use crate::process;

/// What the hook needs on threads that cannot reach the state of the process.
pub(super) struct Hook {
    pub(super) rank: usize,
    pub(super) key: JobKey,
    /// The ranks of this host, whose stall reports will name a panic.
    pub(super) readers: Vec<usize>,
    /// Whether any panic ends the job, even one that would be caught.
    pub(super) aborts: bool,
}

impl Hook {
    pub(super) fn install(self) {
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |info| {
            if !library::is_in_job() {
                previous(info);
            } else if !process::is_mpi_thread() {
                failure::print(&format!("rank {}: a thread panics", self.rank));
                previous(info);
                if self.aborts {
                    failure::end();
                }
                // Without the notes, stall reports only say less.
                let _ = self.key.send(self.rank, &one_line(info), &self.readers);
            } else if self.aborts || cfg!(panic = "abort") {
                failure::fail(&report(info));
            } else if process::with(|process| process.holds_panics.get()) {
                release_caught_panic();
                process::with(|process| process.held_panic.set(Some(report(info))));
            } else {
                previous(info);
            }
        }));
    }
}

fn one_line(info: &PanicHookInfo<'_>) -> String {
    info.to_string().replacen(":\n", ": ", 1)
}

fn report(info: &PanicHookInfo<'_>) -> String {
    let backtrace = Backtrace::capture();
    match backtrace.status() {
        BacktraceStatus::Captured => format!("{info}\n{backtrace}"),
        _ => one_line(info),
    }
}

/// Prints the report of a panic that the program has caught itself.
pub(super) fn release_caught_panic() {
    if let Some(report) = process::with(|process| process.held_panic.take()) {
        failure::warn(&report);
    }
}

/// Runs `program`, and ends the job if it panics or gives a cause. The report of its panic is held
/// back until then, so that it can be merged with those of other ranks.
pub fn supervise(program: impl FnOnce() -> Result<(), String>) {
    process::with(|process| process.holds_panics.set(true));
    let Ok(outcome) = catch_unwind(AssertUnwindSafe(program)) else { failure::fail_with_panic() };
    release_caught_panic();
    outcome.unwrap_or_else(|cause| failure::fail(&cause));
}
