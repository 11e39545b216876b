//! The way from other threads to MPI's.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::sync::{AtomicBool, Condvar, Mutex, lock};

/// Jobs for one server, which gets them in the order in which they were pushed.
#[derive(Debug)]
pub struct JobQueue<J> {
    state: Mutex<State<J>>,
    /// Whether there are jobs or the queue is closed. It spares a spinning server the lock, and is
    /// written only under it.
    has_news: AtomicBool,
    wake_up: Condvar,
}

#[derive(Debug)]
struct State<J> {
    jobs: Vec<J>,
    is_open: bool,
    is_asleep: bool,
}

impl<J> Default for JobQueue<J> {
    fn default() -> Self {
        let state = Mutex::new(State { jobs: Vec::new(), is_open: true, is_asleep: false });
        Self { state, has_news: AtomicBool::new(false), wake_up: Condvar::new() }
    }
}

impl<J> JobQueue<J> {
    /// Adds a job, and wakes the server. It will get every job for which this succeeds.
    ///
    /// # Errors
    ///
    /// The job, if the queue is closed.
    pub fn push(&self, job: J) -> Result<(), J> {
        self.tell(|state| {
            if !state.is_open {
                return Err(job);
            }
            state.jobs.push(job);
            Ok(())
        })
    }

    pub(super) fn close(&self) {
        self.tell(|state| state.is_open = false);
    }

    fn tell<R>(&self, change: impl FnOnce(&mut State<J>) -> R) -> R {
        let mut state = lock(&self.state);
        let result = change(&mut state);
        self.has_news.store(true, Relaxed);
        let is_asleep = std::mem::take(&mut state.is_asleep);
        drop(state);
        if is_asleep {
            self.wake_up.notify_one();
        }
        result
    }

    /// Moves the jobs to `jobs`, which is empty, and says whether more can come.
    pub(super) fn take(&self, jobs: &mut Vec<J>) -> bool {
        if !self.has_news.load(Relaxed) {
            return true;
        }
        let mut state = lock(&self.state);
        std::mem::swap(&mut state.jobs, jobs);
        self.has_news.store(!state.is_open, Relaxed);
        state.is_open
    }

    /// Sleeps until there is news, for at most `timeout`.
    pub(super) fn sleep(&self, timeout: Duration) {
        let mut state = lock(&self.state);
        if state.jobs.is_empty() && state.is_open {
            state.is_asleep = true;
            if let Ok((mut state, _)) = self.wake_up.wait_timeout(state, timeout) {
                state.is_asleep = false;
            }
        }
    }
}
