//! The end of a pending operation, and whom it wakes.

use std::cell::Cell;
use std::fmt;
use std::task::Waker;

use crate::process;

/// Whether an operation has finished, and the waker of whoever wants to know.
#[derive(Default)]
pub struct Completion {
    done: Cell<bool>,
    waker: Cell<Option<Waker>>,
}

impl Completion {
    /// Whether [`finish`](Self::finish) has been called.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.done.get()
    }

    /// Marks the operation as finished. Its waker runs at the end of the current or the next step.
    #[inline]
    pub fn finish(&self) {
        self.done.set(true);
        if let Some(waker) = self.waker.take() {
            process::with(|process| process.scheduler.wake_later(waker));
        }
    }

    /// Replaces the waker. If the operation has finished, the new one is woken at once.
    pub fn set_waker(&self, waker: Option<Waker>) {
        match waker {
            Some(waker) if self.is_done() => waker.wake(),
            _ => self.waker.set(waker),
        }
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_done() { "finished" } else { "pending" })
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::task::Wake;

    use super::*;
    use crate::progress::scheduler::{Priority, Task};

    #[derive(Default)]
    struct Wakes(AtomicUsize);

    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }

    struct Finishing(Completion, Arc<Wakes>);

    impl Task for Finishing {
        fn advance(&self) -> bool {
            self.0.finish();
            assert_eq!(self.1.0.load(Relaxed), 0, "a waker ran inside the step");
            true
        }
    }

    #[test]
    fn wakers_run_once_and_only_after_the_step() {
        let wakes: Arc<Wakes> = Arc::default();
        for priority in [Priority::Listening, Priority::Active, Priority::Passive] {
            let task = Rc::new(Finishing(Completion::default(), Arc::clone(&wakes)));
            task.0.set_waker(Some(Arc::clone(&wakes).into()));
            process::with(|process| process.scheduler.add(priority, task));
        }
        for _ in 0..2 {
            process::with(|process| process.scheduler.step(false));
            assert_eq!(wakes.0.load(Relaxed), 3);
        }
    }
}
