//! The life of a wire, and its orderly end.
//!
//! A message left on a freed communicator turns up on the next one. So the members first agree to
//! close, then count until no message is in flight, and only then free it. All of that happens in
//! the loop, and from its beginning the wire discards what arrives, so that no sender hangs.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use rankwire_datatype::lifetime;
use slab::Slab;

use super::agreement::{Agreement, Call, Proposal};
use super::progress::{self, Task};
use super::stall;
use super::wire::{Pulled, Wire};
use crate::failure::{self, OrFail};
use crate::ffi::{Comm, Request};
use crate::{ErrorKind, Source, Tag};

/// Unreceived messages of one wire that get a warning of their own.
const MOST_WARNINGS: usize = 3;

thread_local! {
    /// The wires whose close has not begun.
    static OPEN: ManuallyDrop<RefCell<Slab<Rc<Wire>>>> =
        const { ManuallyDrop::new(RefCell::new(Slab::new())) };
    static ATTACHED: Cell<bool> = const { Cell::new(false) };
}

/// Prepares this process for its first wire.
pub(crate) fn attach() -> Result<(), ErrorKind> {
    lifetime::ensure_running()?;
    if !ATTACHED.get() {
        stall::read_environment()?;
        lifetime::before_end(close_before_mpi_ends)?;
        ATTACHED.set(true);
    }
    Ok(())
}

/// An open wire, shared by the handles of a group. Dropping it begins the close.
#[derive(Debug)]
pub(crate) struct Channel {
    pub(crate) wire: Rc<Wire>,
    /// How many ranks partitions have assigned.
    pub(crate) assigned: Cell<usize>,
    key: usize,
}

impl Channel {
    /// Collective.
    pub(crate) fn open(name: &str, comm: Comm) -> Result<Rc<Self>, ErrorKind> {
        let wire = Rc::new(Wire::new(name, comm)?);
        let key = OPEN.with(|open| open.borrow_mut().insert(Rc::clone(&wire)));
        Ok(Rc::new(Self { wire, assigned: Cell::new(0), key }))
    }

    /// Closes this wire with the last agreement of the job, and all other wires as usual.
    pub(crate) fn finish(&self) -> Result<(), ErrorKind> {
        OPEN.with(|open| open.borrow_mut().try_remove(self.key));
        let last = Close::begin(Rc::clone(&self.wire), "finish");
        close_all(|| last.mismatch.take())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        if !self.wire.is_closing() {
            Close::begin(OPEN.with(|open| open.borrow_mut().remove(self.key)), "drop");
        }
    }
}

fn close_all(mismatch: impl Fn() -> Option<ErrorKind>) -> Result<(), ErrorKind> {
    for (_, wire) in OPEN.with(|open| open.take()) {
        Close::begin(wire, "drop");
    }
    progress::wait(&"group \"all\", finish", |_| match mismatch() {
        Some(kind) => Some(Err(kind)),
        None => (!progress::has_tasks()).then_some(Ok(())),
    })
}

/// Runs within `MPI_Finalize`. It has work to do if another library started MPI.
fn close_before_mpi_ends() {
    if std::thread::panicking() || progress::is_stepping() {
        failure::fail(&"MPI was ended during a panic or in the middle of an operation");
    }
    close_all(|| None).or_fail();
}

struct Close {
    wire: Rc<Wire>,
    proposal: Proposal<'static>,
    stage: RefCell<Stage>,
    /// The last collective that another member entered instead of closing.
    mismatch: Cell<Option<ErrorKind>>,
    discarded: Cell<usize>,
}

enum Stage {
    /// Nothing is sent before the next step, so a failing rank does not confuse the others.
    Due,
    Agreeing(Agreement),
    Counting(Request),
    Done,
}

impl Close {
    fn begin(wire: Rc<Wire>, operation: &'static str) -> Rc<Self> {
        wire.closing.set(true);
        let close = Rc::new(Self {
            wire,
            proposal: Proposal { operation, call: Call::default(), offer: Ok(0) },
            stage: RefCell::new(Stage::Due),
            mismatch: Cell::new(None),
            discarded: Cell::new(0),
        });
        progress::register(close.clone());
        close
    }

    fn discard_leftovers(&self) {
        let wire = &self.wire;
        while wire.pull() != Pulled::Nothing {}
        while let Some(message) = wire.take_queued(Source::Any, Tag::Any) {
            self.discarded.set(self.discarded.get() + 1);
            if self.discarded.get() <= MOST_WARNINGS {
                let (source, tag) = (message.envelope().source(), message.envelope().tag());
                self.warn(&format!("a message from rank {source} with tag {tag}"));
            }
            let receiver = wire.leftovers.borrow().clone();
            match receiver {
                Some(receiver) => receiver.matched(message),
                None => drop(message.discard()),
            }
        }
    }

    fn warn(&self, what: &str) {
        let name = &self.wire.name;
        failure::warn(&format_args!(
            "group {name:?} closes and discards {what} that nobody received"
        ));
    }

    fn agree(&self) -> Stage {
        // SAFETY: a closing wire starts no other collective, and this task keeps it alive.
        Stage::Agreeing(unsafe { Agreement::start(&self.wire, &self.proposal) })
    }

    /// Only a hold can still send. So once a count finds neither a hold nor a message in flight,
    /// none can follow.
    fn count(&self) -> Stage {
        let wire = &self.wire;
        wire.words.set([wire.balance.get(), wire.holds.get(), 0, 0]);
        // SAFETY: all members have agreed to close, and this task keeps the wire alive.
        let request = unsafe { wire.comm.start_sum(wire.words.as_ptr()) };
        Stage::Counting(request.or_fail())
    }

    fn free(&self) -> Stage {
        if let Some(more @ 1..) = self.discarded.get().checked_sub(MOST_WARNINGS) {
            self.warn(&format!("{more} more messages"));
        }
        self.wire.clear();
        [&self.wire.side, &self.wire.comm].into_iter().try_for_each(Comm::free).or_fail();
        Stage::Done
    }
}

impl Task for Close {
    fn advance(&self) -> bool {
        let stage = &mut *self.stage.borrow_mut();
        loop {
            if !matches!(stage, Stage::Done) {
                self.discard_leftovers();
            }
            *stage = match stage {
                Stage::Due => self.agree(),
                Stage::Agreeing(agreement) => match agreement.poll(&self.wire, &self.proposal) {
                    Some(Ok(_)) => self.count(),
                    Some(Err(discord)) => {
                        self.mismatch.set(Some(discord.kind));
                        *stage = Stage::Due;
                        return false;
                    }
                    None => {
                        if self.wire.holds.get() == 0 {
                            self.wire.say_goodbye();
                        }
                        return false;
                    }
                },
                Stage::Counting(request) if !request.test() => return false,
                Stage::Counting(_) if self.wire.words.get() == [0; 4] => self.free(),
                Stage::Counting(_) => {
                    *stage = self.count();
                    return false;
                }
                Stage::Done => return true,
            };
        }
    }
}
