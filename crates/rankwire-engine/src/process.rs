//! All that the engine keeps for the process. It lives on the thread that started MPI.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use rankwire_layout::Shape;

use crate::channel::placement::SharedMemory;
use crate::channel::pool::{AnyChannel, CommPool};
use crate::ffi::comm::Comm;
use crate::ffi::padding::PaddedStruct;
use crate::lifecycle::panic_notes::NoteReader;
use crate::members::Registry;
use crate::progress::scheduler::Scheduler;
use crate::progress::stall::{Polls, StallLimits};

pub(crate) struct Process {
    pub(crate) scheduler: Scheduler,
    /// Whether an operation is in progress, so that users' code cannot begin another.
    pub(crate) refuses_calls: Cell<bool>,

    pub(crate) limits: Cell<StallLimits>,
    pub(crate) polls: Cell<Option<Polls>>,
    /// Whether a message, a collective or file data has moved since the last poll.
    pub(crate) was_active: Cell<bool>,
    pub(crate) panic_notes: RefCell<Option<NoteReader>>,

    /// The channels that may be open, in the order in which collectives will drain them.
    pub(crate) channels: RefCell<VecDeque<Rc<dyn AnyChannel>>>,
    pub(crate) pool: RefCell<CommPool>,
    pub(crate) shared_memory: SharedMemory,
    /// The highest serial number that a channel of this process has had.
    pub(crate) last_serial: Cell<u64>,
    pub(crate) registry: RefCell<Registry>,
    /// The handle of the group `self`.
    pub(crate) self_group: OnceCell<Box<dyn Any>>,
    /// Keyed by the address of the shape, which unlike its hash cannot collide.
    pub(crate) padded_structs: RefCell<BTreeMap<*const Shape, Rc<PaddedStruct>>>,
    /// The memory in which the last short message arrived, kept for the next.
    pub(crate) spare_room: Cell<Vec<u8>>,

    /// Whether `MPI_Finalize` will close the channels.
    pub(crate) attached: Cell<bool>,
    /// The communicator on which failing ranks tell rank 0.
    pub(crate) alarm: RefCell<Option<Rc<Comm>>>,
    /// Whether the report of a panic is held back, and the one that is.
    pub(crate) holds_panics: Cell<bool>,
    pub(crate) held_panic: Cell<Option<String>>,
    /// The reports of background work that has failed, until the program has the error.
    pub(crate) unseen_failures: RefCell<Vec<Weak<Cell<Option<String>>>>>,
    /// What ends MPI in order if the process exits with status 0.
    pub(crate) at_exit: Cell<Option<Box<dyn FnOnce()>>>,
    pub(crate) exiting: Cell<bool>,
}

thread_local! {
    // Never dropped: MPI may be using the memory of a task when the thread ends, and the handlers
    // of `exit` run after the thread's destructors.
    static PROCESS: ManuallyDrop<Process> = const {
        ManuallyDrop::new(Process {
            scheduler: Scheduler::new(),
            refuses_calls: Cell::new(false),
            limits: Cell::new(StallLimits::DEFAULT),
            polls: Cell::new(None),
            was_active: Cell::new(false),
            panic_notes: RefCell::new(None),
            channels: RefCell::new(VecDeque::new()),
            pool: RefCell::new(CommPool::new()),
            shared_memory: SharedMemory::new(),
            last_serial: Cell::new(0),
            registry: RefCell::new(Registry::new()),
            self_group: OnceCell::new(),
            padded_structs: RefCell::new(BTreeMap::new()),
            spare_room: Cell::new(Vec::new()),
            attached: Cell::new(false),
            alarm: RefCell::new(None),
            holds_panics: Cell::new(false),
            held_panic: Cell::new(None),
            unseen_failures: RefCell::new(Vec::new()),
            at_exit: Cell::new(None),
            exiting: Cell::new(false),
        })
    };
}

#[inline(always)]
pub(crate) fn with<R>(work: impl FnOnce(&Process) -> R) -> R {
    let process: *const Process = PROCESS.with(|process| &raw const **process);
    // SAFETY: it is never dropped, and its thread is this one. Calling `work` outside the closure
    // above lets the compiler inline the access.
    work(unsafe { &*process })
}

/// Whether this is the thread on which groups communicate.
pub(crate) fn is_mpi_thread() -> bool {
    with(|process| process.attached.get())
}

/// Tells the watchdog that this rank is not only polling.
#[inline]
pub fn note_activity() {
    with(|process| process.was_active.set(true));
}
