//! The communicators of this process, by their members.
//!
//! Entries are added and removed only in calls that all their members are in. So these members all
//! have the same list, and can name an entry by its index.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::placement::{Placement, SharedMemory};
use crate::error::ErrorKind;
use crate::ffi::comm::Comm;
use crate::progress::scheduler::Task;

/// A channel, as the process knows it.
pub(crate) trait AnyChannel {
    /// Takes all messages that have arrived out of MPI's queue. Says no if the channel is closing.
    fn drain(&self) -> bool;

    /// Begins the close, unless it has begun.
    fn close(self: Rc<Self>);
}

/// The two communicators that a channel runs on. They outlive it, and serve the next one.
pub(crate) struct Pair {
    /// The mailbox drains it, and MPI's collectives run on it.
    pub(crate) main: Rc<Comm>,
    /// It has only receives whose size is known.
    pub(crate) side: Rc<Comm>,
    pub(crate) placement: Rc<Placement>,
    /// The close of its last channel, if this rank has dropped that.
    close: RefCell<Option<Rc<dyn Task>>>,
}

impl Pair {
    pub(crate) fn close(&self) -> Option<Rc<dyn Task>> {
        self.close.borrow().clone()
    }

    /// Collective, and it may wait for the other members.
    pub(crate) fn free(&self) -> Result<(), ErrorKind> {
        self.side.free().and_then(|()| self.main.free())
    }
}

pub(crate) struct CommPool {
    /// By world ranks. Every process goes through them in this order, so that calls which wait for
    /// other members cannot deadlock.
    pub(crate) by_members: BTreeMap<Vec<usize>, Vec<Rc<Pair>>>,
    /// The pairs whose channel this rank has dropped, and how many channels it has ever dropped.
    spare: usize,
    drops: u64,
}

impl CommPool {
    pub(crate) const fn new() -> Self {
        Self { by_members: BTreeMap::new(), spare: 0, drops: 0 }
    }

    /// How many channels this rank has dropped, if it has more than `most` spare pairs.
    #[inline]
    pub(crate) fn drops_if_over(&self, most: usize) -> Option<u64> {
        (self.spare > most).then_some(self.drops)
    }

    /// A new pair, which is not added yet. Collective over `main`, whose world ranks are `members`.
    pub(crate) fn pair_around(
        &self,
        main: Comm,
        members: &[usize],
        shared_memory: &SharedMemory,
    ) -> Result<Rc<Pair>, ErrorKind> {
        let side = main.duplicate().or_else(|error| main.free().and(Err(error)))?;
        let placement = match self.by_members.get(members).and_then(|pairs| pairs.first()) {
            Some(pair) => Rc::clone(&pair.placement),
            None => Rc::new(shared_memory.place(&side)?),
        };
        Ok(Rc::new(Pair { main: main.into(), side: side.into(), placement, close: None.into() }))
    }

    pub(crate) fn add(&mut self, members: &[usize], pair: Rc<Pair>) {
        self.by_members.entry(members.to_vec()).or_default().push(pair);
    }

    /// Notes that the channel on `pair` has begun to close.
    pub(crate) fn vacate(&mut self, pair: &Pair, close: Rc<dyn Task>) {
        pair.close.replace(Some(close));
        (self.spare, self.drops) = (self.spare + 1, self.drops + 1);
    }

    /// Makes a spare pair the caller's, to be reused or freed. Its last close comes with it, and must be
    /// finished first.
    pub(crate) fn claim(&mut self, pair: &Pair) -> Option<Rc<dyn Task>> {
        self.spare -= 1;
        pair.close.take()
    }

    /// Forgets the pairs that have been freed.
    pub(crate) fn remove_freed(&mut self) {
        self.by_members.retain(|_, pairs| {
            pairs.retain(|pair| !pair.main.is_freed());
            !pairs.is_empty()
        });
    }
}
