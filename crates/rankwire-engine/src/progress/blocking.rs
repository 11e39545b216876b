//! The watchdog over system calls that may block for good, such as a wait for a file's lock.
//!
//! The rank stays in the plain blocking call, which costs no more than it would without a watchdog.
//! A thread looks now and then whether it is still in the same one.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::stall::{Alert, Stall, StallLimits};
use crate::ffi::query;
use crate::lifecycle::failure;
use crate::process;

/// Seldom enough not to disturb a rank that computes.
const LOOK_EVERY: Duration = Duration::from_millis(100);

type Describe = dyn Fn(Range<u64>) -> String + Send + Sync;

struct Wait {
    /// The clock starts when the thread first sees the wait, so that a short one reads none.
    stall: Option<Stall>,
    limits: StallLimits,
    rank: usize,
    range: Range<u64>,
    describe: Arc<Describe>,
}

/// What MPI's thread shares with the watching one, which runs for as long as there are watches.
struct Shared {
    watches: usize,
    has_thread: bool,
    wait: Option<Wait>,
}

static SHARED: Mutex<Shared> = Mutex::new(Shared { watches: 0, has_thread: false, wait: None });

fn shared() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reports the waits of MPI's thread for the locks of one file as stalls, or ends the job for them.
pub struct LockWatch {
    rank: usize,
    describe: Arc<Describe>,
}

impl std::fmt::Debug for LockWatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LockWatch").finish_non_exhaustive()
    }
}

impl LockWatch {
    /// `describe` says what a wait for a range of bytes is for.
    pub fn new(describe: impl Fn(Range<u64>) -> String + Send + Sync + 'static) -> Self {
        shared().watches += 1;
        let rank = query::world_rank().unwrap_or_default();
        Self { rank, describe: Arc::new(describe) }
    }

    /// A call begins that may wait for a lock on `range`.
    pub fn begin(&self, range: Range<u64>) {
        let limits = process::with(|process| process.limits.get());
        let (rank, describe) = (self.rank, Arc::clone(&self.describe));
        let mut shared = shared();
        shared.wait = Some(Wait { stall: None, limits, rank, range, describe });
        if !shared.has_thread {
            // A process that cannot have another thread waits without the report.
            let _ = thread::Builder::new().name("rankwire-locks".into()).spawn(watch);
            shared.has_thread = true;
        }
    }

    /// That call has returned.
    pub fn end(&self) {
        shared().wait = None;
    }
}

impl Drop for LockWatch {
    fn drop(&mut self) {
        shared().watches -= 1;
    }
}

fn watch() {
    loop {
        thread::sleep(LOOK_EVERY);
        let mut shared = shared();
        if shared.watches == 0 {
            shared.has_thread = false;
            return;
        }
        let Some(Wait { stall, limits, rank, range, describe }) = &mut shared.wait else {
            continue;
        };
        let now = Instant::now();
        let stall = stall.get_or_insert_with(|| Stall::begin(now));
        stall.tick(now);
        let Some(alert) = stall.alert(*limits) else { continue };
        let (rank, text) = (*rank, alert.text(&describe(range.clone())));
        // Printing can block, and must not hold up a rank whose wait is over.
        drop(shared);
        if let Alert::Abort(_) = alert {
            failure::print(&format!("rank {rank}: {text}"));
            failure::end();
        }
        tracing::warn!(target: "rankwire", "{text}");
        failure::print(&format!("rank {rank}: warning: {text}"));
    }
}
