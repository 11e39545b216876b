//! The loop in which MPI's thread advances pending work while a closure runs on another.

use std::any::Any;
use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::{Duration, Instant};

use super::pace::{Findings, Pace, Pause};
use super::queue::JobQueue;
use crate::error::{Error, ErrorKind};
use crate::lifecycle::failure;
use crate::operation::Operation;
use crate::process;
use crate::progress::wait::{self, uninterrupted};

/// The usual stack of a main thread, on which the closure's code would otherwise run.
const STACK: usize = 8 << 20;
/// A step that takes this long has moved a piece of a transfer, which MPI does not report.
const BUSY_STEP: Duration = Duration::from_micros(20);
const REVIEW_EVERY: Duration = Duration::from_millis(50);

/// What runs the jobs of other threads. Its methods run [`uninterrupted`], and must not block.
pub trait Server {
    /// What the threads ask for.
    type Job: Send;

    /// Starts a job.
    fn start(&mut self, job: Self::Job);

    /// Replies to the jobs that are finished, and says whether there were any.
    fn reply(&mut self) -> bool;

    /// Runs twenty times a second, to look for receives whose senders have left. Gives an operation
    /// that a thread waits for, if there is one, for the watchdog.
    fn review(&mut self) -> Option<Operation<'_>>;
}

/// The server of a closure that only computes.
struct NoJobs;

impl Server for NoJobs {
    type Job = Infallible;

    fn start(&mut self, _: Infallible) {}

    fn reply(&mut self) -> bool {
        false
    }

    fn review(&mut self) -> Option<Operation<'_>> {
        None
    }
}

impl Operation<'_> {
    /// [`serve`](Self::serve) without jobs.
    pub fn advance_during<R: Send>(&self, work: impl FnOnce() -> R + Send) -> Result<R, Error> {
        self.serve(&JobQueue::default(), &mut NoJobs, work)
    }

    /// Runs `work` on a new thread. Until it returns, this one advances pending work and gives the
    /// jobs of `queue` to `server`. The queue is closed and empty then. If `work` panics, the job ends.
    ///
    /// # Errors
    ///
    /// If no thread can be started.
    pub fn serve<S: Server, R: Send>(
        &self,
        queue: &JobQueue<S::Job>,
        server: &mut S,
        work: impl FnOnce() -> R + Send,
    ) -> Result<R, Error> {
        let work = || {
            let outcome = catch_unwind(AssertUnwindSafe(work));
            queue.close();
            outcome
        };
        thread::scope(|scope| {
            let builder = thread::Builder::new().name("rankwire-served".into()).stack_size(STACK);
            let worker = builder.spawn_scoped(scope, work).map_err(|cause| {
                self.error(ErrorKind::InvalidArgument(format!("cannot start a thread: {cause}")))
            })?;
            uninterrupted(|| run(queue, server));
            Ok(worker.join().flatten().unwrap_or_else(|panic| {
                failure::fail(&format_args!("{}: panicked: {}", self.place(), text_of(&*panic)))
            }))
        })
    }
}

fn text_of(panic: &dyn Any) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("with a value that is no text")
}

fn run<S: Server>(queue: &JobQueue<S::Job>, server: &mut S) {
    let mut jobs: Vec<S::Job> = Vec::new();
    let (epoch, mut pace) = (Instant::now(), Pace::default());
    let (mut start, mut reviewed_at) = (Duration::ZERO, Duration::ZERO);
    let (mut has_slept, mut has_moved_lately) = (false, false);
    loop {
        let is_open = queue.take(&mut jobs);
        let had_jobs = !jobs.is_empty();
        jobs.drain(..).for_each(|job| server.start(job));
        let (has_moved, has_transfers) = process::with(|process| {
            process.scheduler.step(true);
            if has_slept {
                // The first probe can miss a message that has arrived, and the next turn is far off.
                process.scheduler.step(false);
            }
            (process.was_active.replace(false), process.scheduler.has_transfers())
        });
        let has_replied = server.reply();
        if !is_open {
            return process::note_activity();
        }
        let now = epoch.elapsed();
        has_moved_lately |= has_moved;
        if now - reviewed_at >= REVIEW_EVERY {
            review(server, std::mem::take(&mut has_moved_lately));
            reviewed_at = now;
        }
        let has_worked = had_jobs || has_moved || has_transfers && now - start >= BUSY_STEP;
        let pause = pace.after(now, Findings { has_worked, has_replied, has_transfers });
        match pause {
            Pause::None => {}
            Pause::Yield => thread::yield_now(),
            Pause::Sleep(longest) => queue.sleep(longest),
        }
        has_slept = matches!(pause, Pause::Sleep(_));
        start = if pause == Pause::None { now } else { pace.resume(epoch.elapsed()) };
    }
}

/// To the watchdog, a review is a poll. So the rank stalls if a thread waits, no data moves and no
/// thread computes.
fn review(server: &mut impl Server, has_moved: bool) {
    failure::end_if_a_rank_failed();
    match server.review() {
        Some(awaited) if !has_moved => drop(wait::poll(&awaited, |_| None::<()>)),
        _ => process::with(|process| process.polls.set(None)),
    }
}
