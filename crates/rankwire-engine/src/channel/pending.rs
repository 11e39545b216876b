//! The pending collectives of a channel. One task runs them in turn, however many there are.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};

use crate::progress::scheduler::{Priority, Task};
use crate::progress::wait::{schedule, uninterrupted};

struct Entry {
    name: &'static str,
    work: Pin<Box<dyn Future<Output = ()>>>,
}

/// The scheduler has it while it is not empty.
pub(crate) struct PendingQueue {
    group: String,
    entries: RefCell<VecDeque<Entry>>,
}

impl PendingQueue {
    pub(super) fn new(group: &str) -> Rc<Self> {
        Rc::new(Self { group: group.to_owned(), entries: RefCell::default() })
    }

    /// Polls `work` in every step, once all earlier work is done, and until it is done itself.
    pub(crate) fn push(
        self: &Rc<Self>,
        name: &'static str,
        work: impl Future<Output = ()> + 'static,
    ) {
        let is_first = self.entries.borrow().is_empty();
        self.entries.borrow_mut().push_back(Entry { name, work: Box::pin(work) });
        if is_first && !uninterrupted(|| self.advance()) {
            schedule(Priority::Active, self.clone());
        }
    }
}

impl Task for PendingQueue {
    fn advance(&self) -> bool {
        let (mut entries, mut context) =
            (self.entries.borrow_mut(), Context::from_waker(Waker::noop()));
        while entries
            .front_mut()
            .is_some_and(|head| head.work.as_mut().poll(&mut context).is_ready())
        {
            entries.pop_front();
        }
        entries.is_empty()
    }

    fn needs_progress(&self) -> Option<String> {
        self.entries.borrow().front().map(|head| format!("{} on group {:?}", head.name, self.group))
    }
}
