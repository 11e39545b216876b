//! The way in and out for messages whose size the receiver does not know.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use rankwire_layout::{Element, Shape};

use super::background::send_empty;
use super::message::Message;
use crate::address::{Envelope, Source, Tag};
use crate::error::ErrorKind;
use crate::ffi::comm::Comm;
use crate::ffi::message::{Matched, SendMode};
use crate::ffi::request::{Request, Status};
use crate::ffi::span::Span;
use crate::lifecycle::failure::OrFail;
use crate::process;
use crate::progress::scheduler::{Priority, Task, first_few};
use crate::progress::stall::Waited;
use crate::progress::wait::{schedule, uninterrupted};
use crate::protocol::ledger::{Ledger, Senders, Signal};
use crate::protocol::matcher::{Matcher, Posted, fits};
use crate::protocol::type_code::{TypeCode, TypeCodes};

/// Unclaimed messages that one step takes from one mailbox, so that a flood starves no other work.
const UNCLAIMED_PER_STEP: usize = 64;

/// Something that waits for a message.
pub trait Receiver {
    /// Takes the message, within a step: it must not block.
    fn matched(self: Rc<Self>, message: Message);
}

/// What came of asking MPI for one message.
enum Pulled {
    Nothing,
    /// A posted receive has it.
    Claimed,
    /// It is queued, or was a signal.
    Unclaimed,
    /// It is the one that the caller wants.
    Wanted(Message),
}

/// The receives that are posted on a channel, and the messages that nobody has taken.
///
/// It drains a wildcard `MPI_Improbe`, so a message's size is known before it is received, and
/// gives each message to the earliest receive that fits.
pub struct Mailbox {
    group: String,
    pub(super) comm: Rc<Comm>,
    pub(super) codes: TypeCodes,
    pub(super) matcher: RefCell<Matcher<Rc<dyn Receiver>, Message>>,
    pub(super) ledger: RefCell<Ledger>,
    /// Whether the scheduler has it.
    listening: Cell<bool>,
    pub(super) direct_receives: Cell<u32>,
    arrivals: Cell<u64>,
    leftovers: RefCell<Option<Rc<dyn Receiver>>>,
}

impl Mailbox {
    pub(super) fn new(group: &str, comm: Rc<Comm>, tag_bound: u32) -> Self {
        Self {
            group: group.to_owned(),
            ledger: RefCell::new(Ledger::new(comm.rank, comm.size)),
            comm,
            codes: TypeCodes::new(tag_bound),
            matcher: RefCell::default(),
            listening: Cell::new(false),
            direct_receives: Cell::new(0),
            arrivals: Cell::new(0),
            leftovers: RefCell::new(None),
        }
    }

    pub(super) fn group(&self) -> &str {
        &self.group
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

    /// The code that messages of this type carry.
    #[inline]
    pub fn code_of(&self, shape: &Shape) -> TypeCode {
        self.codes.of(shape)
    }

    /// Starts to send `data` without its padding, by `MPI_Isend`. `dest` and `tag` are in range.
    ///
    /// # Safety
    ///
    /// `data` stays valid and unchanged until the request is done.
    #[inline(always)]
    pub unsafe fn start_send<T: Element>(
        &self,
        dest: usize,
        tag: u32,
        code: TypeCode,
        data: *const [T],
    ) -> Result<Request, ErrorKind> {
        let span = Span::elements(data.cast::<T>(), data.len())?;
        let signal = self.ledger.borrow_mut().signal_before(dest, data.len() * T::SHAPE.data_size);
        if let Some(signal) = signal {
            self.signal(dest, signal);
        }
        // SAFETY: by the caller's promise.
        let request =
            unsafe { self.comm.start_send(dest, code.join(tag), &span, SendMode::Standard) }?;
        self.ledger.borrow_mut().sent(dest);
        process::note_activity();
        Ok(request)
    }

    /// Posts a receive. If its message is here, the receiver gets it at once, and this is `None`.
    pub fn post(
        self: &Rc<Self>,
        source: Source,
        tag: Tag,
        receiver: Rc<dyn Receiver>,
    ) -> Option<Posted> {
        if let Some(message) = self.take_queued(source, tag) {
            uninterrupted(|| receiver.matched(message));
            return None;
        }
        if !self.listening.replace(true) {
            schedule(Priority::Listening, self.clone());
        }
        Some(self.matcher.borrow_mut().post(source, tag, receiver))
    }

    /// Takes a receive back, unless it has been matched.
    pub fn withdraw(&self, posted: Posted) {
        // The receiver may hold a user's value, whose drop must not find the matcher borrowed.
        let receiver = self.matcher.borrow_mut().withdraw(posted);
        drop(receiver);
    }

    /// Takes the earliest message that fits and that no posted receive takes, if one has come. It
    /// may run receivers, so it belongs within a wait.
    #[inline]
    pub fn try_match(&self, source: Source, tag: Tag) -> Option<Message> {
        if let Some(message) = self.take_queued(source, tag) {
            return Some(message);
        }
        for _ in 0..UNCLAIMED_PER_STEP {
            match self.pull(|sender, sent| fits(source, tag, sender, sent)) {
                Pulled::Nothing => break,
                Pulled::Wanted(message) => return Some(message),
                Pulled::Claimed | Pulled::Unclaimed => {}
            }
        }
        None
    }

    /// The envelope of the earliest message that fits and that no posted receive takes.
    pub fn peek(&self, source: Source, tag: Tag) -> Option<Envelope> {
        // The first probe can miss a message that has arrived.
        let mut misses = 0;
        loop {
            let found = self.peek_queued(source, tag);
            if found.is_some() || misses == 2 {
                return found;
            }
            let pulled = uninterrupted(|| self.pull(|_, _| false));
            misses += usize::from(matches!(pulled, Pulled::Nothing));
        }
    }

    pub(crate) fn peek_queued(&self, source: Source, tag: Tag) -> Option<Envelope> {
        self.matcher.borrow_mut().peek(source, tag).map(|queued| queued.envelope())
    }

    /// Takes the earliest fitting message among those that have left MPI's queue.
    #[inline]
    pub fn take_queued(&self, source: Source, tag: Tag) -> Option<Message> {
        let message = self.matcher.borrow_mut().take(source, tag)?;
        Some(self.hand_out(message))
    }

    /// Shows `look` the message that [`take_queued`](Self::take_queued) would take. It must not use
    /// the mailbox.
    pub fn with_queued<R>(
        &self,
        source: Source,
        tag: Tag,
        look: impl FnOnce(&mut Message) -> R,
    ) -> Option<R> {
        self.matcher.borrow_mut().peek(source, tag).map(look)
    }

    /// Gives back a message that a receive has taken. It goes to the earliest posted receive that
    /// fits, or else to its old place in the queue.
    pub fn put_back(&self, message: Message) {
        let (source, tag) = (message.envelope().source(), message.envelope().tag());
        let receiver = self.matcher.borrow_mut().claim(source, tag);
        match receiver {
            Some(receiver) => uninterrupted(|| receiver.matched(message)),
            None => self.matcher.borrow_mut().requeue(source, tag, message, |own| own.arrival),
        }
    }

    /// Takes up to `most` messages out of MPI's queue. It may run receivers, like `try_match`.
    pub fn drain(&self, most: usize) {
        (0..most).find(|_| matches!(self.pull(|_, _| false), Pulled::Nothing));
    }

    /// Moves one message from MPI to its posted receive, to a caller that `wants` its source and
    /// tag, or to the queue.
    #[inline]
    fn pull(&self, wants: impl FnOnce(usize, u32) -> bool) -> Pulled {
        let Some(matched) = self.comm.match_any().or_fail() else { return Pulled::Nothing };
        if self.count_match(matched.status) {
            drop(Message { matched, arrival: 0, is_synchronous: false }.discard());
            return Pulled::Unclaimed;
        }
        let message = self.admit(matched);
        let (source, tag) = (message.envelope().source(), message.envelope().tag());
        let receiver = self.matcher.borrow_mut().claim(source, tag);
        match receiver {
            Some(receiver) => {
                receiver.matched(self.hand_out(message));
                Pulled::Claimed
            }
            None if wants(source, tag) => Pulled::Wanted(self.hand_out(message)),
            None => {
                self.matcher.borrow_mut().queue(source, tag, message);
                Pulled::Unclaimed
            }
        }
    }

    /// Gives a message that has left MPI's queue its place in the order of arrival.
    #[inline]
    pub(super) fn admit(&self, matched: Matched) -> Message {
        let is_synchronous = self.ledger.borrow_mut().take_synchronous(matched.status.source);
        Message { matched, arrival: self.arrivals.replace(self.arrivals.get() + 1), is_synchronous }
    }

    /// Every message passes through here on its way to a receive.
    #[inline]
    pub(super) fn hand_out(&self, mut message: Message) -> Message {
        if std::mem::take(&mut message.is_synchronous) {
            self.signal(message.envelope().source(), Signal::Taken);
        }
        message
    }

    /// Has `dest` say when a receive takes the next message to it. [`is_taken`](Self::is_taken) must
    /// then be asked until it has. It is only for a mailbox of plain messages: a receive that names
    /// its tag to MPI would overtake the signal.
    pub fn announce_synchronous(&self, dest: usize) -> Result<(), ErrorKind> {
        if !self.codes.has_signals() {
            let reason = "the tags of this MPI are too short for a synchronous send";
            return Err(ErrorKind::InvalidArgument(reason.into()));
        }
        self.signal(dest, Signal::Synchronous);
        Ok(())
    }

    /// Whether the synchronous message has been taken. It may run receivers, like `try_match`.
    pub fn is_taken(&self) -> bool {
        self.drain(1);
        self.ledger.borrow_mut().take_acknowledgement()
    }

    /// Enters a message that has left MPI's queue in the ledger, and says whether it is a signal.
    #[inline]
    pub(super) fn count_match(&self, Status { source, tag, .. }: Status) -> bool {
        let (mut ledger, (code, tag)) = (self.ledger.borrow_mut(), TypeCode::split(tag));
        if code == TypeCode::SIGNAL {
            ledger.heard(source, Signal::ALL[tag as usize]);
            return true;
        }
        ledger.matched(source);
        process::note_activity();
        false
    }

    /// Whether no further message can come from `source`. Ask again and again: the first call after
    /// half a second only puts the question to the peer.
    #[inline]
    pub fn is_deserted(&self, source: Source, waited: Waited) -> bool {
        waited != Waited::Briefly && self.have_senders_left(source, waited)
    }

    #[cold]
    fn have_senders_left(&self, source: Source, waited: Waited) -> bool {
        // Between two polls, the program can still send to this rank itself. That is ruled out
        // only for a receive from anyone, on a rank that has long done nothing but poll.
        let own_send_is_ruled_out = match source {
            _ if waited == Waited::Blocked => true,
            Source::Any => waited == Waited::Polling && self.size() > 1,
            Source::Rank(rank) => rank != self.rank(),
        };
        if !own_send_is_ruled_out {
            return false;
        }
        let senders = self.ledger.borrow_mut().senders(source);
        if let Senders::Ask(peer) = senders {
            self.signal(peer, Signal::Ask);
        }
        senders == Senders::AllGone
    }

    pub(super) fn signal(&self, peer: usize, signal: Signal) {
        if self.codes.has_signals() {
            send_empty(&self.comm, peer, TypeCode::SIGNAL.join(signal as u32));
            self.ledger.borrow_mut().sent(peer);
        }
    }

    /// Has `receiver` dispose of the messages that are unreceived at the close.
    pub fn on_leftover(&self, receiver: Rc<dyn Receiver>) {
        self.leftovers.replace(Some(receiver));
    }

    /// Disposes of one message that nobody will receive, and returns its envelope.
    pub(super) fn discard_leftover(&self) -> Option<Envelope> {
        let message = self.try_match(Source::Any, Tag::Any)?;
        let (envelope, receiver) = (message.envelope(), self.leftovers.borrow().clone());
        match receiver {
            Some(receiver) => receiver.matched(message),
            None => drop(message.discard()),
        }
        Some(envelope)
    }

    /// Drops the receives of forgotten handles, once no message can come.
    pub(super) fn clear(&self) {
        drop((self.matcher.take(), self.leftovers.take()));
    }

    /// Keeps the channel's close from ending, but not from beginning.
    pub fn hold(self: &Rc<Self>) -> Hold {
        self.ledger.borrow_mut().hold();
        Hold(Rc::clone(self))
    }
}

/// While receives are posted, the scheduler matches arriving messages with them.
impl Task for Mailbox {
    /// Claimed messages have no quota, as the posted receives bound them. Left inside MPI, they
    /// would slow down every receive on the side communicator: MPICH 4 searches them all each time.
    fn advance(&self) -> bool {
        let mut unclaimed = 0;
        while unclaimed < UNCLAIMED_PER_STEP {
            if !self.matcher.borrow().has_receives() {
                self.listening.set(false);
                return true;
            }
            match self.pull(|_, _| false) {
                Pulled::Nothing => break,
                Pulled::Claimed => {}
                Pulled::Unclaimed | Pulled::Wanted(_) => unclaimed += 1,
            }
        }
        false
    }

    fn needs_progress(&self) -> Option<String> {
        let describe = |(source, tag): (Source, Tag)| {
            format!("a receive from {source} with {tag} on group {:?}", self.group)
        };
        first_few(self.matcher.borrow().receives().map(describe))
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mailbox").field("group", &self.group).field("rank", &self.rank()).finish()
    }
}

/// A transfer that will still use a channel. It must be dropped when the transfer ends, not when
/// its handle does, or the close never finishes.
#[derive(Debug)]
pub struct Hold(Rc<Mailbox>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.ledger.borrow_mut().release();
    }
}
