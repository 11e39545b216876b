//! Telling a message list that one of its transfers has finished.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

/// The indices of a list's transfers, in the order in which they finished.
pub(crate) type Finished = Rc<RefCell<VecDeque<usize>>>;

/// Whether a transfer has finished, and who wants to know.
#[derive(Default)]
pub struct Completion {
    done: Cell<bool>,
    watcher: Cell<Option<(Finished, usize)>>,
}

impl Completion {
    #[inline]
    pub(crate) fn is_done(&self) -> bool {
        self.done.get()
    }

    pub(super) fn finish(&self) {
        self.done.set(true);
        if let Some((finished, index)) = self.watcher.take() {
            finished.borrow_mut().push_back(index);
        }
    }

    /// Has `index` appended to `finished` once the transfer is, which may be now.
    pub(crate) fn watch(&self, finished: &Finished, index: usize) {
        self.watcher.set(Some((Rc::clone(finished), index)));
        if self.is_done() {
            self.finish();
        }
    }

    pub(crate) fn unwatch(&self) {
        self.watcher.take();
    }
}

impl std::fmt::Debug for Completion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.is_done() { "finished" } else { "pending" })
    }
}
