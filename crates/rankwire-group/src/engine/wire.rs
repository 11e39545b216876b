//! A communicator with its matcher: the one way in and out for the messages of a group.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Deref;
use std::ptr::null;
use std::rc::Rc;

use slab::Slab;

use super::desertion::{self, Desertion, Peers};
use super::matcher::Matcher;
pub use super::matcher::Posted;
use super::type_code::{self, SIGNAL, TypeCodes};
use super::{Message, progress};
use crate::collectives::Scratch;
use crate::failure::OrFail;
use crate::ffi::{self, Comm, Request, Span};
use crate::{Envelope, ErrorKind, Source, Tag};

/// Unclaimed messages that one step takes from one wire, so that a flood cannot starve other work.
const UNCLAIMED_PER_STEP: usize = 64;

/// What came of asking MPI for one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pulled {
    Nothing,
    /// A posted receive has it.
    Claimed,
    Unclaimed,
}

/// Something that waits for a message.
pub trait Receiver {
    /// Takes the message, within a step: it must not block.
    fn matched(self: Rc<Self>, message: Message);
}

enum Sink {
    Receiver(Rc<dyn Receiver>),
    /// An index into `Wire::slots`.
    Slot(usize),
}

/// The receive of a blocking call, which collects the message itself.
#[derive(Debug)]
#[must_use]
pub struct Slot {
    index: usize,
    posted: Option<Posted>,
    source: Source,
}

/// A group's communicator, the receives posted on it, and the messages that nobody has taken.
pub struct Wire {
    pub(super) name: String,
    pub(crate) comm: Comm,
    /// A second communicator that the matcher does not drain. Its highest tag carries agreements.
    pub(super) side: Comm,
    pub(crate) codes: TypeCodes,
    pub(super) tag_bound: u32,
    pub(crate) scratch: RefCell<Scratch>,
    /// The buffers of the one agreement or count that can be in flight.
    pub(super) words: Cell<[i64; 4]>,
    pub(super) heard: Cell<[i64; 4]>,
    /// Messages sent less messages matched. Over all members, that is the number in flight.
    pub(super) balance: Cell<i64>,
    pub(super) holds: Cell<i64>,
    pub(super) closing: Cell<bool>,
    pub(super) leftovers: RefCell<Option<Rc<dyn Receiver>>>,
    matcher: RefCell<Matcher<Sink, Message>>,
    slots: RefCell<Slab<Option<Message>>>,
    listening: Cell<bool>,
    desertion: RefCell<Desertion>,
    sent_to_self: Cell<usize>,
    pub(super) direct_receives: Cell<u32>,
}

impl Wire {
    /// Collective.
    pub(super) fn new(name: &str, comm: Comm) -> Result<Self, ErrorKind> {
        let opened = ffi::tag_bound().and_then(|bound| Ok((bound, comm.duplicate()?)));
        let (tag_bound, side) = opened.inspect_err(|_| comm.free().or_fail())?;
        Ok(Self {
            name: name.to_owned(),
            side,
            comm,
            codes: TypeCodes::new(tag_bound),
            tag_bound,
            scratch: RefCell::default(),
            words: Cell::default(),
            heard: Cell::default(),
            balance: Cell::new(0),
            holds: Cell::new(0),
            closing: Cell::new(false),
            leftovers: RefCell::new(None),
            matcher: RefCell::default(),
            slots: RefCell::default(),
            listening: Cell::new(false),
            desertion: RefCell::default(),
            sent_to_self: Cell::new(0),
            direct_receives: Cell::new(0),
        })
    }

    /// This process's rank.
    #[inline]
    pub fn rank(&self) -> usize {
        self.comm.rank
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.comm.size
    }

    /// Whether the close has begun: the last handle is gone, or MPI is ending.
    #[inline]
    pub fn is_closing(&self) -> bool {
        self.closing.get()
    }

    /// Starts a send to a matcher. `dest` and `tag` have been checked.
    ///
    /// # Safety
    ///
    /// `span` stays valid and unchanged until the request is done.
    #[inline]
    pub unsafe fn start_send(
        &self,
        (dest, tag): (usize, u32),
        code: u32,
        span: &Span,
        synchronous: bool,
    ) -> Result<Request, ErrorKind> {
        let tag = type_code::join(tag, code);
        // SAFETY: by the caller's promise.
        let request = unsafe { self.comm.start_send(dest, tag, span, synchronous) }?;
        self.balance.set(self.balance.get() + 1);
        self.sent_to_self.set(self.sent_to_self.get() + usize::from(dest == self.rank()));
        Ok(request)
    }

    /// Starts a send on the side communicator, with a ticket up to the highest.
    ///
    /// # Safety
    ///
    /// `span` stays valid and unchanged until the request is done.
    #[inline]
    pub unsafe fn start_side_send(
        &self,
        (dest, ticket): (usize, u32),
        span: &Span,
        synchronous: bool,
    ) -> Result<Request, ErrorKind> {
        // SAFETY: by the caller's promise.
        unsafe { self.side.start_send(dest, ticket, span, synchronous) }
    }

    /// Starts a receive on the side communicator.
    ///
    /// # Safety
    ///
    /// `span` is left to MPI until the request is done, and the message is no longer than it.
    #[inline]
    pub unsafe fn start_side_receive(
        &self,
        (source, ticket): (usize, u32),
        span: &Span,
    ) -> Result<Request, ErrorKind> {
        // SAFETY: by the caller's promise.
        unsafe { self.side.start_receive(source, ticket, span) }
    }

    /// Matches the next message of a ticket on the side communicator, if it has arrived.
    pub fn probe_side(&self, from: (usize, u32)) -> Result<Option<Message>, ErrorKind> {
        Ok(self.side.probe(Some(from))?.map(Message))
    }

    /// The highest tag of the side communicator that is free for tickets.
    pub fn highest_ticket(&self) -> u32 {
        self.tag_bound - 1
    }

    /// Starts `MPI_Ibarrier` on the side communicator, where it meets no other collective.
    pub fn start_side_barrier(&self) -> Result<Request, ErrorKind> {
        self.side.start_barrier()
    }

    /// Posts a receive. If its message is here, the receiver gets it at once, and this is `None`.
    pub fn post(
        self: &Rc<Self>,
        source: Source,
        tag: Tag,
        receiver: Rc<dyn Receiver>,
    ) -> Option<Posted> {
        let Some(message) = self.take_queued(source, tag) else {
            return Some(self.enlist(source, tag, Sink::Receiver(receiver)));
        };
        progress::as_step(|| receiver.matched(message));
        None
    }

    /// Takes a receive back, and says whether it was still unmatched.
    pub fn withdraw(&self, posted: Posted) -> bool {
        let sink = self.matcher.borrow_mut().withdraw(posted);
        sink.is_some()
    }

    /// Posts a receive without allocating. The caller polls it until it gives a result.
    #[inline]
    pub fn post_slot(self: &Rc<Self>, source: Source, tag: Tag) -> Slot {
        let message = self.take_queued(source, tag);
        let unmatched = message.is_none();
        let index = self.slots.borrow_mut().insert(message);
        Slot {
            index,
            posted: unmatched.then(|| self.enlist(source, tag, Sink::Slot(index))),
            source,
        }
    }

    /// The slot's message if it has come, or, in a `long` wait, the news that it never will.
    /// After a result, the slot is spent.
    #[inline]
    pub fn poll_slot(&self, slot: &Slot, long: bool) -> Option<Result<Message, ErrorKind>> {
        if self.slots.borrow()[slot.index].is_none() {
            if !(long && self.is_deserted(slot.source)) {
                return None;
            }
            self.withdraw(slot.posted?);
        }
        let message = self.slots.borrow_mut().remove(slot.index);
        Some(message.ok_or(ErrorKind::Deserted(slot.source)))
    }

    #[inline]
    fn enlist(self: &Rc<Self>, source: Source, tag: Tag, sink: Sink) -> Posted {
        if !self.listening.replace(true) {
            progress::listen(Rc::clone(self));
        }
        self.matcher.borrow_mut().post(source, tag, sink)
    }

    /// The envelope of the earliest message that fits and that no posted receive has taken.
    pub fn peek(&self, source: Source, tag: Tag) -> Option<Envelope> {
        // The first probe can miss a message that has arrived.
        let mut misses = 0;
        loop {
            let found = self.matcher.borrow_mut().peek(source, tag).map(|found| found.envelope());
            if found.is_some() || misses == 2 {
                return found;
            }
            misses += usize::from(progress::as_step(|| self.pull()) == Pulled::Nothing);
        }
    }

    /// Takes the earliest fitting message among those that have been probed, as by [`Self::peek`].
    #[inline]
    pub fn take_queued(&self, source: Source, tag: Tag) -> Option<Message> {
        self.matcher.borrow_mut().take(source, tag)
    }

    /// The envelope of the earliest message that has been probed and not taken.
    pub(crate) fn first_queued(&self) -> Option<Envelope> {
        self.matcher.borrow_mut().peek(Source::Any, Tag::Any).map(|queued| queued.envelope())
    }

    /// Like [`Self::take_queued`], but leaves a stand-in that keeps the message's turn.
    pub fn open_queued(&self, source: Source, tag: Tag) -> Option<Message> {
        self.matcher.borrow_mut().peek(source, tag).map(|queued| Message(queued.0.open()))
    }

    /// Whether no receive is posted, and no queued message fits.
    #[inline]
    pub(super) fn is_clear_for(&self, source: Source, tag: Tag) -> bool {
        let mut matcher = self.matcher.borrow_mut();
        !matcher.has_receives() && matcher.peek(source, tag).is_none()
    }

    /// Matches arriving messages while receives wait, and says whether some still do.
    ///
    /// Claimed messages have no quota, as the posted receives bound them. Left inside MPI, they
    /// would slow down every receive of a body: MPICH 4 searches them all each time.
    #[inline]
    pub(super) fn serve_receives(&self) -> bool {
        let mut unclaimed = 0;
        while unclaimed < UNCLAIMED_PER_STEP {
            if !self.matcher.borrow().has_receives() {
                self.listening.set(false);
                return false;
            }
            match self.pull() {
                Pulled::Nothing => break,
                Pulled::Claimed => {}
                Pulled::Unclaimed => unclaimed += 1,
            }
        }
        true
    }

    /// Moves one message from MPI to its receive or to the queue.
    #[inline]
    pub(super) fn pull(&self) -> Pulled {
        let Some(matched) = self.comm.probe(None).or_fail() else { return Pulled::Nothing };
        let is_data = self.note_match(matched.source, matched.tag);
        let message = Message(matched);
        if !is_data {
            // SAFETY: a signal is empty.
            Span::bytes(null(), 0).and_then(|span| unsafe { message.receive_now(&span) }).or_fail();
            return Pulled::Unclaimed;
        }
        let (source, tag) = (message.envelope().source(), message.envelope().tag());
        let sink = self.matcher.borrow_mut().claim(source, tag);
        match sink {
            Some(Sink::Receiver(receiver)) => receiver.matched(message),
            Some(Sink::Slot(index)) => self.slots.borrow_mut()[index] = Some(message),
            None => {
                self.matcher.borrow_mut().queue(source, tag, message);
                return Pulled::Unclaimed;
            }
        }
        Pulled::Claimed
    }

    /// Counts a message that has left MPI's queue, and says whether it is more than a signal.
    #[inline]
    pub(super) fn note_match(&self, source: usize, mpi_tag: u32) -> bool {
        self.balance.set(self.balance.get() - 1);
        let (tag, code) = type_code::split(mpi_tag);
        if code == SIGNAL {
            self.desertion.borrow_mut().hear(source, tag);
        } else if source == self.rank() {
            self.sent_to_self.set(self.sent_to_self.get() - 1);
        }
        code != SIGNAL
    }

    /// Whether no further message can come from `source` while this rank waits. Call it again and
    /// again in a long wait: the first call only asks.
    pub fn is_deserted(&self, source: Source) -> bool {
        let peers = match source {
            Source::Any => 0..self.size(),
            Source::Rank(rank) => rank..rank + 1,
        };
        if peers.contains(&self.rank()) && (self.sent_to_self.get() > 0 || self.holds.get() > 0) {
            return false;
        }
        let known = self.desertion.borrow_mut().check(peers.filter(|&peer| peer != self.rank()));
        if let Peers::Ask(peer) = known {
            self.signal(peer, desertion::ASK);
        }
        known == Peers::AllGone
    }

    /// Tells those who asked that this rank will send no more.
    pub(super) fn say_goodbye(&self) {
        let askers = std::mem::take(&mut self.desertion.borrow_mut().askers);
        askers.into_iter().for_each(|peer| self.signal(peer, desertion::GONE));
    }

    fn signal(&self, peer: usize, signal: u32) {
        if self.codes.has_signals() {
            self.comm.signal(peer, type_code::join(signal, SIGNAL)).or_fail();
            self.balance.set(self.balance.get() + 1);
        }
    }

    pub(super) fn describe_receives(&self, most: usize) -> Vec<String> {
        let describe = |(source, tag): (Source, Tag)| {
            format!("a receive from {source} with {tag} on group {:?}", self.name)
        };
        self.matcher.borrow().receives().take(most).map(describe).collect()
    }

    /// Drops the receives of forgotten handles, once no message can come.
    pub(super) fn clear(&self) {
        drop((self.matcher.take(), self.leftovers.take()));
    }

    /// Has `receiver` dispose of the messages that are unreceived at the close.
    pub fn on_leftover(&self, receiver: Rc<dyn Receiver>) {
        self.leftovers.replace(Some(receiver));
    }

    /// Keeps the communicators from being freed, without keeping the close from beginning.
    pub fn hold(self: &Rc<Self>) -> Hold {
        self.holds.set(self.holds.get() + 1);
        Hold(Rc::clone(self))
    }
}

impl fmt::Debug for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wire").field("name", &self.name).field("rank", &self.rank()).finish()
    }
}

/// A transfer that will still use a wire. It must be dropped when the transfer ends, not when its
/// handle does, or the close never finishes.
#[derive(Debug)]
pub struct Hold(Rc<Wire>);

impl Deref for Hold {
    type Target = Rc<Wire>;

    fn deref(&self) -> &Rc<Wire> {
        &self.0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holds.set(self.0.holds.get() - 1);
    }
}
