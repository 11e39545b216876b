//! Where the members of a group run, and what follows for its agreements. It is found once for each
//! list of members.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault};
use std::rc::Rc;

use rankwire_shm::{Segment, Slot, Ticket};
use rustc_hash::FxHasher;

use crate::error::ErrorKind;
use crate::ffi::comm::Comm;
use crate::ffi::query::processor_name;
use crate::hosts::Hosts;
use crate::protocol::proposal::hash;
use crate::protocol::record::Record;
use crate::protocol::schedule::{Schedule, Writer};
use crate::settings::Settings;

/// This process's slots, two for each channel that has a lease, and those of its peers.
#[derive(Debug)]
pub(crate) struct SharedMemory {
    pub(crate) settings: Cell<Settings>,
    own: OnceCell<Option<Rc<OwnSlots>>>,
    peers: RefCell<Vec<Rc<Segment>>>,
    /// Whether this rank is known to take turns on its cores with others.
    is_crowded: Cell<bool>,
    /// The bytes of the rings that this rank has made for its open plans.
    pub(crate) ring_bytes: Cell<usize>,
}

#[derive(Debug)]
pub(super) struct OwnSlots {
    segment: Segment,
    free: RefCell<Vec<u8>>,
}

/// The right to write two of the process's slots.
#[derive(Debug)]
pub(super) struct Lease {
    slots: Rc<OwnSlots>,
    pub(super) number: u8,
}

/// One of the two slots of a lease in any process's segment.
#[inline]
pub(super) fn slot_of(segment: &Segment, lease: u8, which: usize) -> Slot<'_> {
    segment.slot(2 * usize::from(lease) + which)
}

impl Lease {
    /// Two empty slots, if any are free.
    pub(super) fn take(slots: &Rc<OwnSlots>) -> Option<Self> {
        let lease = Self { number: slots.free.borrow_mut().pop()?, slots: Rc::clone(slots) };
        (0..2).for_each(|which| lease.slot(which).clear());
        Some(lease)
    }

    #[inline]
    pub(super) fn slot(&self, which: usize) -> Slot<'_> {
        slot_of(&self.slots.segment, self.number, which)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.slots.free.borrow_mut().push(self.number);
    }
}

#[derive(Debug)]
pub(crate) struct Placement {
    pub(crate) hosts: Rc<Hosts>,
    pub(crate) fused_bytes: usize,
    /// Whether all members can reach the memory of the others on their hosts.
    pub(crate) shares_memory: bool,
    pub(super) schedule: Schedule,
    /// This rank's slots, if it has readers for them.
    pub(super) own: Option<Rc<OwnSlots>>,
    /// The slots of each writer of the schedule, if they can be read.
    pub(super) segments: Vec<Option<Rc<Segment>>>,
    pub(super) is_crowded: bool,
}

impl SharedMemory {
    pub(crate) const fn new() -> Self {
        Self {
            settings: Cell::new(Settings::DEFAULT),
            own: OnceCell::new(),
            peers: RefCell::new(Vec::new()),
            is_crowded: Cell::new(false),
            ring_bytes: Cell::new(0),
        }
    }

    /// Collective over `comm`. It blocks in MPI, so all members must be sure to come.
    pub(crate) fn place(&self, comm: &Comm) -> Result<Placement, ErrorKind> {
        let Settings { fused_bytes, fan_in, .. } = self.settings.get();
        // Hosts without a name count as one.
        let (host, (cores, core_count)) = (hash(0, &processor_name().unwrap_or_default()), cores());
        // SAFETY: all members are in this call, and each gives one element.
        let all = unsafe { comm.all_gather([host, cores, fused_bytes as u64, fan_in as u64]) }?;
        let least = |word: usize| all.iter().map(|words| words[word] as usize).min().unwrap_or(0);
        let hosts = Rc::new(Hosts::new(all.iter().map(|words| words[0])));
        let sharing_cores = all.iter().filter(|words| words[..2] == [host, cores]).count();
        self.is_crowded.set(self.is_crowded.get() || sharing_cores > core_count);
        let schedule = Schedule::new(comm.rank, &hosts, least(3));

        let has_neighbours = schedule.writers.iter().any(|writer| writer.lane.is_some());
        let own = has_neighbours.then(|| self.own_slots()).flatten();
        let ticket = own.as_ref().map(|own| own.segment.ticket()).unwrap_or_default();
        // SAFETY: as above.
        let tickets = unsafe { comm.all_gather(ticket.to_words()) }?;
        let attach = |writer: &Writer| {
            let ticket = Ticket::from_words(tickets[writer.rank]);
            writer.lane.and(own.as_ref()).and_then(|_| self.attach(ticket))
        };
        let segments: Vec<Option<Rc<Segment>>> = schedule.writers.iter().map(attach).collect();
        let mut writers = schedule.writers.iter().zip(&segments);
        let has_all = writers.all(|(writer, segment)| writer.lane.is_some() == segment.is_some());
        // SAFETY: as above.
        let shares_memory = !unsafe { comm.all_gather(u8::from(has_all)) }?.contains(&0);
        Ok(Placement {
            hosts,
            fused_bytes: least(2),
            shares_memory,
            schedule,
            own: own.filter(|_| shares_memory),
            segments,
            is_crowded: self.is_crowded.get(),
        })
    }

    fn own_slots(&self) -> Option<Rc<OwnSlots>> {
        let Settings { shared_memory, shared_groups, fused_bytes, .. } = self.settings.get();
        let create = || {
            let segment = Segment::create(2 * shared_groups, Record::capacity(fused_bytes)).ok()?;
            Some(Rc::new(OwnSlots { segment, free: Vec::from_iter(0..shared_groups as u8).into() }))
        };
        self.own.get_or_init(|| shared_memory.then(create).flatten()).clone()
    }

    fn attach(&self, ticket: Ticket) -> Option<Rc<Segment>> {
        let mut peers = self.peers.borrow_mut();
        if let Some(known) = peers.iter().find(|known| known.ticket() == ticket) {
            return Some(Rc::clone(known));
        }
        peers.push(Rc::new(Segment::attach(ticket).ok()?));
        peers.last().cloned()
    }
}

/// A hash of the cores that this thread may run on, and their number.
fn cores() -> (u64, usize) {
    let mut mask = [u64::MAX; 64];
    // SAFETY: the call writes at most that many bytes. If it fails, all cores count.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let count = mask.iter().map(|word| word.count_ones() as usize).sum();
    (BuildHasherDefault::<FxHasher>::default().hash_one(mask), count)
}
