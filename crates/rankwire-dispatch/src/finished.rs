//! Which of many transfers have finished, found without a search.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

/// The indices of transfers, in the order in which they finished. It has a lock only because a waker
/// must be `Sync`.
#[derive(Clone, Default)]
pub(crate) struct Finished(Arc<Mutex<VecDeque<usize>>>);

impl Finished {
    pub(crate) fn lock(&self) -> MutexGuard<'_, VecDeque<usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The waker for the completion of the transfer `index`.
    pub(crate) fn waker(&self, index: usize) -> Waker {
        Arc::new(Notice { finished: self.clone(), index }).into()
    }
}

struct Notice {
    finished: Finished,
    index: usize,
}

impl Wake for Notice {
    fn wake(self: Arc<Self>) {
        self.finished.lock().push_back(self.index);
    }
}
