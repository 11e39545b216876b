//! The life of a channel, and the task that closes it by the protocol of
//! [`closing`](crate::protocol::closing).

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use rankwire_datatype::lifetime;

use super::pool::{AnyChannel, Pair};
use super::queue::Turn;
use super::state::Channel;
use crate::error::ErrorKind;
use crate::ffi::library;
use crate::lifecycle::failure::{self, OrFail};
use crate::lifecycle::unseen;
use crate::process;
use crate::progress::scheduler::{Priority, Task};
use crate::progress::stall::StallLimits;
use crate::progress::wait::{schedule, wait};
use crate::protocol::closing::{Action, Closing};
use crate::protocol::ledger::Signal;
use crate::settings::Settings;

/// Unreceived messages of one channel that get a warning of their own.
const MOST_WARNINGS: usize = 3;
/// A sender that keeps up with the drain must not hold a collective back for ever.
const MOST_DRAINED: usize = 1 << 16;

/// Prepares this process for its first channel.
pub(crate) fn attach() -> Result<(), ErrorKind> {
    lifetime::ensure_running()?;
    process::with(|process| {
        if !process.attached.get() {
            process.limits.set(StallLimits::from_environment()?);
            process.shared_memory.settings.set(Settings::from_environment()?);
            lifetime::before_end(close_before_mpi_ends)?;
            process.attached.set(true);
        }
        Ok(())
    })
}

/// An open channel, shared by the handles of a group. Dropping it begins the close.
#[derive(Debug)]
pub(crate) struct OpenChannel {
    channel: Rc<Channel>,
    pub(crate) serial: Cell<u64>,
    /// How many ranks partitions have assigned.
    pub(crate) assigned: Cell<usize>,
}

impl OpenChannel {
    pub(crate) fn on(pair: Rc<Pair>, group: &str) -> Rc<Self> {
        let channel = Rc::new(Channel::new(group, pair));
        process::with(|process| process.channels.borrow_mut().push_back(channel.clone()));
        Rc::new(Self { channel, serial: Cell::new(0), assigned: Cell::new(0) })
    }

    /// The channel, without keeping it open.
    pub(crate) fn shared(&self) -> Rc<Channel> {
        Rc::clone(&self.channel)
    }
}

impl Deref for OpenChannel {
    type Target = Channel;

    #[inline]
    fn deref(&self) -> &Channel {
        &self.channel
    }
}

impl Drop for OpenChannel {
    fn drop(&mut self) {
        Rc::clone(&self.channel).close();
    }
}

impl AnyChannel for Channel {
    fn drain(&self) -> bool {
        if !self.is_closing() {
            self.mailbox.drain(MOST_DRAINED);
        }
        !self.is_closing()
    }

    fn close(self: Rc<Self>) {
        if !self.is_closing() {
            Close::begin(self, "drop");
        }
    }
}

/// Closes `world` with the last agreement of the job, and all other channels as usual.
pub(crate) fn finish(world: &OpenChannel) -> Result<(), ErrorKind> {
    let last = Close::begin(Rc::clone(&world.channel), "finish");
    close_all(|| last.mismatch.take())
}

fn close_all(mismatch: impl Fn() -> Option<ErrorKind>) -> Result<(), ErrorKind> {
    process::with(|process| {
        process.channels.take().into_iter().for_each(AnyChannel::close);
        wait(&"group \"all\", finish", |_| match mismatch() {
            Some(kind) => Some(Err(kind)),
            None => process.scheduler.is_empty().then_some(Ok(())),
        })?;
        unseen::fail_if_any();
        let by_members = std::mem::take(&mut process.pool.borrow_mut().by_members);
        by_members.values().flatten().try_for_each(|pair| {
            process.pool.borrow_mut().claim(pair);
            pair.free()
        })
    })
}

/// Runs within `MPI_Finalize`. It has channels to close if another library started MPI.
fn close_before_mpi_ends() {
    if std::thread::panicking() || process::with(|process| process.refuses_calls.get()) {
        failure::fail(&"MPI was ended during a panic or in the middle of an operation");
    }
    close_all(|| None).or_fail();
    library::leave_job();
}

struct Close {
    channel: Rc<Channel>,
    turn: Turn,
    protocol: RefCell<Closing>,
    /// The last collective that another member entered instead of closing.
    mismatch: Cell<Option<ErrorKind>>,
    discarded: Cell<usize>,
}

impl Close {
    /// Nothing is sent before a later step, so a rank that is about to fail confuses nobody.
    fn begin(channel: Rc<Channel>, operation: &'static str) -> Rc<Self> {
        channel.closing.set(true);
        let close = Rc::new(Self {
            turn: channel.queue.join_to_close(),
            channel,
            protocol: RefCell::new(Closing::new(operation)),
            mismatch: Cell::new(None),
            discarded: Cell::new(0),
        });
        process::with(|process| {
            process.pool.borrow_mut().vacate(&close.channel.pair, close.clone())
        });
        schedule(Priority::Background, close.clone());
        close
    }

    fn discard_leftovers(&self) {
        while let Some(envelope) = self.channel.mailbox.discard_leftover() {
            if self.discarded.replace(self.discarded.get() + 1) < MOST_WARNINGS {
                let (source, tag) = (envelope.source(), envelope.tag());
                self.warn(&format!("a message from rank {source} with tag {tag}"));
            }
        }
    }

    fn warn(&self, what: &str) {
        let name = self.channel.mailbox.group();
        failure::warn(&format_args!(
            "group {name:?} closes and discards {what} that nobody received"
        ));
    }

    fn end(&self) {
        if let Some(more @ 1..) = self.discarded.get().checked_sub(MOST_WARNINGS) {
            self.warn(&format!("{more} more messages"));
        }
        self.channel.mailbox.clear();
    }
}

impl Task for Close {
    fn advance(&self) -> bool {
        let (Channel { mailbox, queue, .. }, protocol) =
            (&*self.channel, &mut *self.protocol.borrow_mut());
        // The communicator may have a new channel by now.
        if protocol.is_closed() {
            return true;
        }
        self.discard_leftovers();
        while queue.is_head(self.turn) {
            let action = protocol.next(&mut mailbox.ledger.borrow_mut(), queue.writes_slots());
            match action {
                Action::SayGoodbye(asker) => mailbox.signal(asker, Signal::Goodbye),
                Action::Agree(proposal) => {
                    // SAFETY: the scheduler keeps this task, and so the queue, until it is closed.
                    let Some(verdict) = (unsafe { queue.poll(self.turn, &proposal, false) }) else {
                        break;
                    };
                    if let Err(kind) = protocol.conclude(verdict) {
                        self.mismatch.set(Some(kind));
                    }
                    if !protocol.is_closed() {
                        break;
                    }
                }
                Action::Closed => {
                    self.end();
                    return true;
                }
            }
        }
        false
    }
}
