//! The pending work of the process, and whose turn it is.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::task::Waker;

/// A busy rank advances one background task in so many steps.
const STEPS_PER_BACKGROUND_TASK: u32 = 32;

/// Work that the scheduler advances until it is done.
pub trait Task {
    /// Does what can be done without blocking, and says whether the scheduler can let go of the
    /// task. It may be called again after that.
    fn advance(&self) -> bool;

    /// What the task is, if a peer could wait for ever unless this process advances it.
    fn needs_progress(&self) -> Option<String> {
        None
    }
}

/// How often a task is advanced. Each priority has its own queue, so that thousands of tasks of a
/// lower one delay none of a higher one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// A mailbox with posted receives. Each is advanced in every step.
    Listening,
    /// A transfer that goes on only when it is advanced.
    Active,
    /// A transfer that MPI finishes by itself, and whose memory must be kept until then.
    Passive,
    /// Work that may wait for other ranks for long, such as a close.
    Background,
}

pub(crate) struct Scheduler {
    queues: [RefCell<VecDeque<Rc<dyn Task>>>; 4],
    /// The tasks in all queues, and those being advanced.
    tasks: Cell<usize>,
    steps: Cell<u32>,
    woken: RefCell<Vec<Waker>>,
}

impl Scheduler {
    pub(crate) const fn new() -> Self {
        Self {
            queues: [const { RefCell::new(VecDeque::new()) }; 4],
            tasks: Cell::new(0),
            steps: Cell::new(0),
            woken: RefCell::new(Vec::new()),
        }
    }

    pub(crate) fn add(&self, priority: Priority, task: Rc<dyn Task>) {
        self.queues[priority as usize].borrow_mut().push_back(task);
        self.tasks.set(self.tasks.get() + 1);
    }

    /// Wakes `waker` at the end of a step. A waker is foreign code, so it never runs inside a task.
    pub(crate) fn wake_later(&self, waker: Waker) {
        self.woken.borrow_mut().push(waker);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.tasks.get() == 0 && self.woken.borrow().is_empty()
    }

    /// Advances a bounded number of unfinished tasks. An `idle` rank has time for background work.
    #[inline]
    pub(crate) fn step(&self, idle: bool) {
        if !self.is_empty() {
            self.advance_all(idle);
        }
    }

    fn advance_all(&self, idle: bool) {
        self.advance(Priority::Listening, usize::MAX);
        self.advance(Priority::Active, 16);
        self.advance(Priority::Passive, 4);
        self.steps.set(self.steps.get().wrapping_add(1));
        if idle || self.steps.get().is_multiple_of(STEPS_PER_BACKGROUND_TASK) {
            self.advance(Priority::Background, 1);
        }
        if !self.woken.borrow().is_empty() {
            let mut woken = self.woken.take();
            woken.drain(..).for_each(Waker::wake);
            // Keeps the memory, and any waker that those have added.
            woken.append(&mut self.woken.borrow_mut());
            self.woken.replace(woken);
        }
    }

    #[inline]
    fn advance(&self, priority: Priority, budget: usize) {
        let queue = &self.queues[priority as usize];
        let mut budget = queue.borrow().len().min(budget);
        while budget > 0 {
            let Some(task) = queue.borrow_mut().pop_front() else { break };
            // Finished tasks do not count against the budget, or the queue could grow for ever.
            if task.advance() {
                self.tasks.set(self.tasks.get() - 1);
            } else {
                queue.borrow_mut().push_back(task);
                budget -= 1;
            }
        }
    }

    /// Whether any task may [need progress](Task::needs_progress).
    #[inline]
    pub(crate) fn may_be_needed(&self) -> bool {
        self.has(Priority::Listening) || self.has(Priority::Active)
    }

    /// Whether MPI may be moving the data of a task.
    pub(crate) fn has_transfers(&self) -> bool {
        self.has(Priority::Active) || self.has(Priority::Passive)
    }

    #[inline]
    pub(crate) fn has(&self, priority: Priority) -> bool {
        !self.queues[priority as usize].borrow().is_empty()
    }

    /// The first few tasks that [need progress](Task::needs_progress), if any does.
    pub(crate) fn describe_needed(&self) -> Option<String> {
        let [listening, active] =
            [Priority::Listening, Priority::Active].map(|at| self.queues[at as usize].borrow());
        first_few(listening.iter().chain(active.iter()).filter_map(|task| task.needs_progress()))
    }
}

/// A short list of what `all` begins with, unless it is empty.
pub(crate) fn first_few(mut all: impl Iterator<Item = String>) -> Option<String> {
    let first: Vec<String> = all.by_ref().take(3).collect();
    let more = if all.next().is_some() { "; and more" } else { "" };
    (!first.is_empty()).then(|| first.join("; ") + more)
}
