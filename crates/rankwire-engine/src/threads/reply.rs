//! The way from MPI's thread back to another.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::sync::{AtomicBool, Condvar, Mutex, YIELDING, lock};

/// The outcome of one job. The server may change it until it has been taken.
#[derive(Debug)]
pub struct Reply<R> {
    state: Mutex<State<R>>,
    /// Whether it has been set. It spares a spinning thread the lock, and is written only under it.
    is_set: AtomicBool,
    wake_up: Condvar,
}

#[derive(Debug)]
struct State<R> {
    value: Option<R>,
    is_taken: bool,
    sleepers: usize,
    /// Whether a wait has timed out since the server last asked.
    has_timed_out: bool,
    waker: Option<Waker>,
}

impl<R> Default for Reply<R> {
    fn default() -> Self {
        let state =
            State { value: None, is_taken: false, sleepers: 0, has_timed_out: false, waker: None };
        Self { state: Mutex::new(state), is_set: AtomicBool::new(false), wake_up: Condvar::new() }
    }
}

impl<R> Reply<R> {
    /// Sets or replaces the outcome and wakes whoever waits, unless one has been taken. Says which.
    pub fn set(&self, value: R) -> bool {
        let mut state = lock(&self.state);
        if state.is_taken {
            return false;
        }
        let _replaced = state.value.replace(value);
        self.is_set.store(true, Relaxed);
        let (sleepers, waker) = (state.sleepers, state.waker.take());
        drop(state);
        if sleepers > 0 {
            self.wake_up.notify_all();
        }
        waker.into_iter().for_each(Waker::wake);
        true
    }

    /// Whether an outcome has been set.
    pub fn is_set(&self) -> bool {
        self.is_set.load(Relaxed)
    }

    /// [`is_set`](Self::is_set) for a thread that polls, which the watchdog counts as waiting.
    pub fn test(&self) -> bool {
        self.is_set() || self.wait(Duration::ZERO)
    }

    /// Whether an outcome has been taken.
    pub fn is_taken(&self) -> bool {
        lock(&self.state).is_taken
    }

    /// Whether a thread or a future waits for it, or has done so in vain since the last call.
    pub fn is_awaited(&self) -> bool {
        let mut state = lock(&self.state);
        std::mem::take(&mut state.has_timed_out) || state.sleepers > 0 || state.waker.is_some()
    }

    /// Takes the outcome. If there is none yet, `waker` will be woken when there is.
    pub fn take(&self, waker: Option<&Waker>) -> Option<R> {
        // A waker is foreign code, so it is cloned and dropped outside the lock.
        let mut waker = waker.filter(|_| !self.is_set()).cloned();
        let mut state = lock(&self.state);
        let value = state.value.take();
        state.is_taken |= value.is_some();
        if !state.is_taken {
            std::mem::swap(&mut state.waker, &mut waker);
        }
        value
    }

    /// Waits until an outcome has been set, for at most `timeout`, and says whether one has.
    pub fn wait(&self, timeout: Duration) -> bool {
        let (start, mut waited) = (Instant::now(), Duration::ZERO);
        while waited < YIELDING.min(timeout) {
            if self.is_set() {
                return true;
            }
            std::thread::yield_now();
            waited = start.elapsed();
        }
        let mut state = lock(&self.state);
        state.sleepers += 1;
        while !self.is_set() && waited < timeout {
            let woken = self.wake_up.wait_timeout(state, timeout - waited);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            waited = start.elapsed();
        }
        state.sleepers -= 1;
        state.has_timed_out = !self.is_set();
        self.is_set()
    }
}
