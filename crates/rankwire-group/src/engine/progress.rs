//! The one progress loop: every wait, on any group, advances all pending work of the process.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::stall::Stall;
use super::wire::Wire;
use crate::failure;

/// Polls before a wait begins to yield the core. They take about 10 µs, longer than a small
/// message or an agreement does between ranks that have a core each.
const SPINS: u32 = 200;
/// Tasks that one step advances, so that a step stays short however many are pending.
const TASKS_PER_STEP: usize = 16;

/// Work that the loop advances until it is done.
pub trait Task {
    /// Does what can be done without blocking, and says whether the task is done. It may be
    /// called again after that.
    fn advance(&self) -> bool;

    /// What the task is, if a peer could wait for ever unless this process runs the loop.
    fn needs_loop(&self) -> Option<String> {
        None
    }
}

struct Loop {
    tasks: RefCell<VecDeque<Rc<dyn Task>>>,
    /// The wires that may have posted receives.
    listening: RefCell<Vec<Rc<Wire>>>,
    stepping: Cell<bool>,
}

thread_local! {
    // Never dropped: MPI may be using the memory of a task when the thread ends.
    static LOOP: ManuallyDrop<Loop> = const {
        ManuallyDrop::new(Loop {
            tasks: RefCell::new(VecDeque::new()),
            listening: RefCell::new(Vec::new()),
            stepping: Cell::new(false),
        })
    };
}

/// Hands a task to the loop, which keeps it until it is done. MPI does not end before that.
pub fn register(task: Rc<dyn Task>) {
    LOOP.with(|state| state.tasks.borrow_mut().push_back(task));
}

/// Has the loop drain `wire` while it has posted receives.
pub(super) fn listen(wire: Rc<Wire>) {
    LOOP.with(|state| state.listening.borrow_mut().push(wire));
}

#[inline]
pub(crate) fn is_stepping() -> bool {
    LOOP.with(|state| state.stepping.get())
}

pub(crate) fn has_tasks() -> bool {
    LOOP.with(|state| !state.tasks.borrow().is_empty())
}

/// Advances pending work once, without blocking. Within a step it does nothing.
#[inline]
pub fn step() {
    if !is_stepping() {
        as_step(|| LOOP.with(|state| state.step()));
    }
}

/// Runs `work`, which may call users' code, as a part of a step: that code cannot start an
/// operation, and its panic ends the job, since MPI may be using borrowed memory.
#[inline]
pub fn as_step<R>(work: impl FnOnce() -> R) -> R {
    let outer = LOOP.with(|state| state.stepping.replace(true));
    let result = failure::without_unwinding(work);
    LOOP.with(|state| state.stepping.set(outer));
    result
}

impl Loop {
    fn step(&self) {
        let mut index = 0;
        while let Some(wire) = self.listener(index) {
            if wire.serve_receives() {
                index += 1;
            } else {
                self.listening.borrow_mut().swap_remove(index);
            }
        }
        let due = self.tasks.borrow().len().min(TASKS_PER_STEP);
        for _ in 0..due {
            let Some(task) = self.tasks.borrow_mut().pop_front() else { break };
            if !task.advance() {
                self.tasks.borrow_mut().push_back(task);
            }
        }
    }

    fn listener(&self, index: usize) -> Option<Rc<Wire>> {
        self.listening.borrow().get(index).cloned()
    }
}

/// Runs the loop until `poll` gives a result. `poll` is told when the wait has become long.
#[inline]
pub(crate) fn wait<R>(awaited: &dyn Display, mut poll: impl FnMut(bool) -> Option<R>) -> R {
    as_step(|| {
        let mut spins = 0;
        let mut stall: Option<Stall> = None;
        loop {
            if let Some(result) = poll(stall.as_ref().is_some_and(Stall::is_long)) {
                return result;
            }
            if spins < SPINS {
                spins += 1;
            } else {
                std::thread::yield_now();
                stall.get_or_insert_with(Stall::begin).check(awaited);
            }
            LOOP.with(|state| state.step());
        }
    })
}

/// The operations that a blocking MPI call would stall, if there are any.
#[inline]
pub(crate) fn dependants() -> Option<String> {
    LOOP.with(|state| {
        let idle = state.listening.borrow().is_empty() && state.tasks.borrow().is_empty();
        if idle { None } else { list_dependants(state) }
    })
}

fn list_dependants(state: &Loop) -> Option<String> {
    const MOST: usize = 4;
    // Clear away what is finished, so that the next call takes the short way.
    step();
    let (wires, tasks) = (state.listening.borrow(), state.tasks.borrow());
    let receives = wires.iter().flat_map(|wire| wire.describe_receives(MOST + 1));
    let mut all = receives.chain(tasks.iter().filter_map(|task| task.needs_loop()));
    let first: Vec<String> = all.by_ref().take(MOST).collect();
    let more = if all.next().is_some() { "; and more" } else { "" };
    (!first.is_empty()).then(|| first.join("; ") + more)
}
