//! A queue for the machine's cores.
//!
//! Waiting ranks spin, so jobs that share cores slow each other by orders of magnitude. The queue
//! is made of file locks because nextest runs every test in a process of its own.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Duration;
use std::{env, io, thread};

use crate::system;

/// Waits until there is room for `ranks` more ranks among the tests whose binaries are in `home`,
/// and keeps it until the result is dropped. A job that would never fit gets the whole machine.
pub(crate) fn reserve(home: &Path, ranks: usize, ranks_per_core: usize) -> io::Result<Vec<File>> {
    // Not in `home` itself, which on a cluster may be on a file system without locks.
    let mut hasher = DefaultHasher::new();
    (home, system::user()).hash(&mut hasher);
    let folder = env::temp_dir().join(format!("rankwire-cores-{:016x}", hasher.finish()));
    fs::create_dir_all(&folder)?;

    // Only the holder of the turnstile collects slots, so two jobs never hold half each.
    let turnstile = File::create(folder.join("turnstile"))?;
    turnstile.lock()?;
    let slots = thread::available_parallelism()?.get() * ranks_per_core;
    let mut held = Vec::new();
    for slot in (0..slots).cycle() {
        let file = File::create(folder.join(slot.to_string()))?;
        match file.try_lock() {
            Ok(()) => held.push(file),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => return Err(error),
        }
        if held.len() == ranks.min(slots) {
            break;
        }
        if slot + 1 == slots {
            thread::sleep(Duration::from_millis(10));
        }
    }
    Ok(held)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn jobs_never_hold_more_seats_than_there_are() {
        let slots = thread::available_parallelism().unwrap().get() * 2;
        let running = AtomicUsize::new(0);
        thread::scope(|scope| {
            for ranks in [1, slots, 2, usize::MAX, 1, slots - 1, 2, slots] {
                let running = &running;
                scope.spawn(move || {
                    let _seats = reserve(Path::new("the queue's own test"), ranks, 2).unwrap();
                    let ranks = ranks.min(slots);
                    assert!(running.fetch_add(ranks, SeqCst) + ranks <= slots);
                    thread::sleep(Duration::from_millis(20));
                    running.fetch_sub(ranks, SeqCst);
                });
            }
        });
    }
}
