//! What the queue and the reply wait with. Their tests put models in its place.

use std::sync::PoisonError;
pub(super) use std::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicBool};
use std::time::Duration;

/// How long a thread yields its core before it sleeps. To be woken takes several microseconds.
pub(super) const YIELDING: Duration = Duration::from_micros(50);

/// No code that can panic runs under these locks.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
