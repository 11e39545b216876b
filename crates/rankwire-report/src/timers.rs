//! One rank's named stopwatches.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::Timing;

/// The time that this rank has spent in each of its phases.
///
/// Nothing here communicates. Using a name again adds to its total, and timers may nest.
/// [`Report::add_timers`](crate::Report::add_timers) gathers the totals.
///
/// Threads can share one `Timers` by reference. Their times add up, so a total can exceed the time
/// that has passed, and a phase's bandwidth is then that of one thread.
#[derive(Debug, Default)]
pub struct Timers {
    /// In the order of first use.
    totals: Mutex<IndexMap<String, Timing>>,
}

impl Clone for Timers {
    fn clone(&self) -> Self {
        Self { totals: Mutex::new(self.totals().clone()) }
    }
}

impl Timers {
    /// Timers that have timed nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `work`, and adds its time to the timer `name`.
    pub fn time<R>(&self, name: &str, work: impl FnOnce() -> R) -> R {
        // Listed now, so that a phase comes before those inside it.
        self.update(name, |_| ());
        let start = Instant::now();
        let result = work();
        self.add(name, start.elapsed());
        result
    }

    /// Adds a time that was measured some other way.
    pub fn add(&self, name: &str, time: Duration) {
        self.update(name, |total| total.time = total.time.saturating_add(time));
    }

    /// Adds to the bytes that this rank moved in a phase, which give its bandwidth.
    pub fn add_bytes(&self, name: &str, bytes: u64) {
        self.update(name, |total| total.bytes = total.bytes.saturating_add(bytes));
    }

    /// The total of a timer so far, if it has been used.
    pub fn get(&self, name: &str) -> Option<Timing> {
        self.totals().get(name).copied()
    }

    /// No user's code runs under the lock, so the totals are valid even if it is poisoned.
    fn totals(&self) -> MutexGuard<'_, IndexMap<String, Timing>> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, name: &str, change: impl FnOnce(&mut Timing)) {
        let mut totals = self.totals();
        match totals.get_mut(name) {
            Some(total) => change(total),
            None => change(totals.entry(name.into()).or_default()),
        }
    }

    /// All names in one text, and for each timer the length of its name and its total.
    pub(crate) fn to_wire(&self) -> (String, Vec<[u64; 3]>) {
        let totals = self.totals();
        let entry = |(name, total): (&String, &Timing)| {
            let [time, bytes] = total.to_words();
            [name.len() as u64, time, bytes]
        };
        (totals.keys().map(String::as_str).collect(), totals.iter().map(entry).collect())
    }

    pub(crate) fn from_wire(
        mut names: &[u8],
        entries: &[[u64; 3]],
    ) -> impl Iterator<Item = (String, Timing)> {
        entries.iter().map_while(move |&[len, time, bytes]| {
            let name = String::from_utf8_lossy(names.split_off(..len as usize)?);
            Some((name.into_owned(), Timing::from_words([time, bytes])))
        })
    }
}
