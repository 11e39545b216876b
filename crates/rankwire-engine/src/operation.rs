//! One call on a group: its checks, its agreement, its waits, its trace and its errors.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use crate::address::{Envelope, MAX_TAG, Source, Tag};
use crate::channel::close::OpenChannel;
use crate::channel::mailbox::Mailbox;
use crate::channel::message::Message;
use crate::channel::reuse;
use crate::channel::side::SideComm;
use crate::error::{Error, ErrorKind};
use crate::ffi::comm::Comm;
use crate::ffi::request::Request;
use crate::handle::{Checking, Handle};
use crate::process;
use crate::progress::stall::Waited;
use crate::progress::wait::{self, uninterrupted};
use crate::protocol::proposal::{Call, LocalError, Proposal, Totals};

/// An error that [`Operation::share`] can make every member's.
pub trait SharedError: Sized {
    /// What the other members are told.
    fn text(&self) -> String;

    /// Its kind, as a number that [`from_report`](Self::from_report) understands.
    fn code(&self) -> u32 {
        0
    }

    /// The error of a member whose agreement has failed with `report`. If that is because members
    /// had errors, `code` is that of the lowest of them. `own` is this member's, if it had one.
    fn from_report(report: Error, code: Option<u32>, own: Option<Self>) -> Self;
}

/// A call in progress on a member of an open group. It prints as what it waits for.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    group: &'a Handle,
    channel: &'a OpenChannel,
    name: &'static str,
    /// In a collective, this is the root.
    peer: Option<(Source, Tag)>,
    is_collective: bool,
}

impl<'a> Operation<'a> {
    /// Checks that this rank is a member, that MPI runs, and that no other call is in progress.
    #[inline]
    pub fn begin(group: &'a impl AsRef<Handle>, name: &'static str) -> Result<Self, Error> {
        let group = group.as_ref();
        let kind = match &group.channel {
            None => ErrorKind::NotMember,
            Some(channel) if channel.is_closing() => ErrorKind::Ended,
            Some(_) if process::with(|process| process.refuses_calls.get()) => ErrorKind::Reentered,
            Some(channel) => {
                return Ok(Self { group, channel, name, peer: None, is_collective: false });
            }
        };
        Err(group.error(name, kind))
    }

    /// Checks the peer and the tag of a send or a receive, and notes them for reports.
    #[inline]
    pub fn with(self, peer: impl Into<Source>, tag: impl Into<Tag>) -> Result<Self, Error> {
        let (peer, tag) = (peer.into(), tag.into());
        if let Source::Rank(rank) = peer {
            self.check_rank(rank)?;
        }
        match tag {
            Tag::Only(tag) if tag > MAX_TAG => Err(self.error(ErrorKind::InvalidTag(tag))),
            _ => Ok(Self { peer: Some((peer, tag)), ..self }),
        }
    }

    #[inline]
    fn check_rank(&self, rank: usize) -> Result<(), Error> {
        let size = self.size();
        if rank < size { Ok(()) } else { Err(self.error(ErrorKind::InvalidRank { rank, size })) }
    }

    /// This process's rank.
    #[inline]
    pub fn rank(&self) -> usize {
        self.mailbox().rank()
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.mailbox().size()
    }

    /// The group's mailbox.
    #[inline]
    pub fn mailbox(&self) -> &'a Rc<Mailbox> {
        &self.channel.mailbox
    }

    /// The group's side communicator.
    #[inline]
    pub fn side(&self) -> &'a SideComm {
        &self.channel.side
    }

    pub(crate) fn group(&self) -> &'a Handle {
        self.group
    }

    pub(crate) fn channel(&self) -> &'a OpenChannel {
        self.channel
    }

    #[inline]
    pub(crate) fn comm(&self) -> &'a Comm {
        &self.channel.pair.main
    }

    /// This operation, to be taken up again by a later call.
    pub fn suspend(&self) -> Suspended {
        Suspended {
            group: self.group.clone(),
            name: self.name,
            peer: self.peer(),
            deserted_after: Cell::new(None),
        }
    }

    /// The peer and the tag that [`with`](Self::with) noted.
    #[inline]
    pub fn peer(&self) -> (Source, Tag) {
        self.peer.unwrap_or((Source::Any, Tag::Any))
    }

    /// The group, the name and the label, as an error begins with them.
    pub fn place(&self) -> impl fmt::Display + 'a {
        self.group.place(self.name)
    }

    /// An error of this operation.
    #[cold]
    pub fn error(&self, kind: ErrorKind) -> Error {
        self.group.error(self.name, kind)
    }

    /// Makes a cause an error of this operation.
    #[inline]
    pub fn check<T>(&self, result: Result<T, ErrorKind>) -> Result<T, Error> {
        result.map_err(|kind| self.error(kind))
    }

    /// Emits the operation's `tracing` event.
    #[inline]
    pub fn trace(&self, element: &dyn fmt::Display, bytes: usize) {
        if tracing::level_enabled!(tracing::Level::DEBUG) {
            // A subscriber is a user's code, and this may be the middle of a collective.
            uninterrupted(|| self.emit(element, bytes));
        }
    }

    /// Emits the event of a receive, with the sender and the tag that it got.
    #[inline]
    pub fn trace_received(&self, element: &dyn fmt::Display, envelope: Envelope) {
        let peer = Some((envelope.source().into(), envelope.tag().into()));
        Self { peer, ..*self }.trace(element, envelope.size());
    }

    #[cold]
    fn emit(&self, element: &dyn fmt::Display, bytes: usize) {
        let (peer, tag) = self.peer();
        tracing::debug!(
            target: "rankwire",
            group = self.group.members().name(),
            operation = self.name,
            peer = if let Source::Rank(rank) = peer { Some(rank) } else { None },
            tag = if let Tag::Only(tag) = tag { Some(tag) } else { None },
            element = %element,
            bytes,
            label = self.group.label.as_deref(),
        );
    }

    /// Advances pending work once.
    #[inline]
    pub fn step(&self) {
        wait::step(false);
    }

    /// Advances pending work until `check` gives a result.
    ///
    /// `check` runs [`uninterrupted`], and must not block. It is told what
    /// [`Mailbox::is_deserted`] needs to know.
    #[inline]
    pub fn wait<R>(&self, check: impl FnMut(Waited) -> Option<R>) -> R {
        wait::wait(self, check)
    }

    /// Waits until `request` is done.
    #[inline]
    pub fn finish(&self, request: &Request) {
        if !request.test() {
            self.wait(|_| request.test().then_some(()));
        }
    }

    /// One turn of [`wait`](Self::wait), for a program that polls. The watchdog counts it likewise.
    pub fn poll<R>(&self, check: impl FnOnce(Waited) -> Option<R>) -> Option<R> {
        wait::poll(self, check)
    }

    /// Waits until `find` finds a message for this operation's peer and tag, or none can come.
    #[inline]
    fn wait_for<R>(&self, find: impl Fn(&Mailbox, Source, Tag) -> Option<R>) -> Result<R, Error> {
        let (mailbox, (source, tag)) = (self.mailbox(), self.peer());
        let found = self.wait(|waited| match find(mailbox, source, tag) {
            None => mailbox.is_deserted(source, waited).then_some(None),
            found => Some(found),
        });
        found.ok_or_else(|| self.error(ErrorKind::Deserted(source)))
    }

    /// Waits for a message for this operation's peer and tag, and takes it.
    #[inline]
    pub fn match_message(&self) -> Result<Message, Error> {
        self.wait_for(Mailbox::try_match)
    }

    /// [`match_message`](Self::match_message) for a receive that wants the bytes at once. A short
    /// message comes sooner this way.
    #[inline]
    pub fn receive_message(&self) -> Result<Message, Error> {
        let (source, tag) = self.peer();
        self.mailbox().match_directly(source, tag, self).map_or_else(|| self.match_message(), Ok)
    }

    /// Waits for a message for this operation's peer and tag, and leaves it queued.
    pub fn probe(&self) -> Result<Envelope, Error> {
        self.wait_for(Mailbox::peek)
    }

    /// Tries to have MPI receive the message for this operation's peer and tag straight into `room`,
    /// which is faster. If this gives nothing, [`match_message`](Self::match_message) must follow.
    ///
    /// # Safety
    ///
    /// Every message of the mailbox is untyped, and no longer than `room`.
    #[inline(always)]
    pub unsafe fn receive_directly(&self, room: &mut [u8]) -> Option<Envelope> {
        let (source, tag) = self.peer();
        // SAFETY: by the caller's promise.
        unsafe { self.mailbox().receive_directly(source, tag, room, self) }
    }

    /// The agreement that begins a collective, on any handle. Each member offers a number, or says
    /// why it cannot take part. All get the largest number, or the same error.
    #[inline]
    pub fn agree(&mut self, call: Call<'_>, offer: Result<u64, &str>) -> Result<u64, Error> {
        let terms = offer.map(|largest| Totals { largest, ..Totals::default() });
        let terms = terms.map_err(|text| LocalError { text, code: 0 });
        self.propose(call, terms).map(|totals| totals.largest).map_err(|(report, _)| report)
    }

    /// Returns this member's `outcome` if all make the same `call` and all have succeeded, and else
    /// an error on every member. It is one agreement, on any handle.
    pub fn share<T, E: SharedError>(
        &mut self,
        call: Call<'_>,
        outcome: Result<T, E>,
    ) -> Result<T, E> {
        let own = outcome.as_ref().err().map(|error| (error.text(), error.code()));
        let error = own.as_ref().map(|(text, code)| LocalError { text, code: *code });
        match self.propose(call, error.map_or(Ok(Totals::default()), Err)) {
            Ok(_) => outcome,
            Err((report, code)) => Err(E::from_report(report, code, outcome.err())),
        }
    }

    /// An agreement. Its error comes with the code of the lowest member that had one.
    #[inline]
    pub(crate) fn propose(
        &mut self,
        call: Call<'_>,
        terms: Result<Totals, LocalError<'_>>,
    ) -> Result<Totals, (Error, Option<u32>)> {
        // A user's code that has run since the beginning may have ended MPI.
        if self.channel.is_closing() {
            return Err((self.error(ErrorKind::Ended), None));
        }
        self.peer = call.root.map(|root| (Source::Rank(root), Tag::Any));
        self.is_collective = true;
        let terms =
            terms.map(|terms| Totals { reclaim: reuse::wants_reclaim(self.channel), ..terms });
        let verdict = self.channel.agree(&Proposal { operation: self.name, call, terms }, self);
        let totals = verdict.map_err(|rejection| {
            // The error must read the same on members that are in different operations.
            let name = if rejection.same_operation { self.name } else { "collective" };
            (self.group.error(name, rejection.kind), rejection.code)
        })?;
        if totals.reclaim {
            reuse::reclaim(self.channel, self.group.members(), reuse::KEPT, self);
        }
        call.root.map_or(Ok(()), |root| self.check_rank(root)).map_err(|error| (error, None))?;
        Ok(totals)
    }

    /// Begins a collective as the handle's mode asks. The largest offer is known only if the
    /// members have agreed.
    #[inline]
    pub(crate) fn enter(
        &mut self,
        call: Call<'_>,
        offer: Result<u64, &str>,
    ) -> Result<Option<u64>, Error> {
        match self.group.mode {
            Checking::Checked => return self.agree(call, offer).map(Some),
            Checking::Unchecked => {
                if let Some(pending) = wait::needing_progress() {
                    return Err(self.error(ErrorKind::Busy(pending)));
                }
                process::note_activity();
            }
            Checking::Agreed => {}
        }
        if let Some(root) = call.root {
            self.check_rank(root)?;
            self.peer = Some((Source::Rank(root), Tag::Any));
        }
        offer.map(|_| None).map_err(|cause| self.error(ErrorKind::InvalidArgument(cause.into())))
    }

    /// The group, with collectives that are bare MPI calls: the steps of a larger collective.
    ///
    /// # Safety
    ///
    /// As for [`Handle::unchecked`]. To keep from hanging, all members must come to these calls
    /// straight from an agreement, with no wait in between.
    pub unsafe fn agreed(&self) -> Handle {
        let mut group = self.group.clone();
        group.mode = Checking::Agreed;
        group
    }
}

/// An operation that is pending between two calls. It keeps its group open.
#[derive(Debug)]
pub struct Suspended {
    group: Handle,
    name: &'static str,
    peer: (Source, Tag),
    deserted_after: Cell<Option<Waited>>,
}

impl Suspended {
    /// Takes the operation up again, with the checks of [`Operation::begin`].
    #[inline]
    pub fn resume(&self) -> Result<Operation<'_>, Error> {
        Ok(Operation { peer: Some(self.peer), ..Operation::begin(&self.group, self.name)? })
    }

    /// [`Mailbox::is_deserted`] for its peer. Once a poll has found that out, a wait knows it at once.
    pub fn is_deserted(&self, waited: Waited) -> bool {
        let waited = self.deserted_after.get().unwrap_or(waited);
        let mut channel = self.group.channel.iter();
        let is_deserted = channel.any(|channel| channel.mailbox.is_deserted(self.peer.0, waited));
        // What holds while a wait blocks does not hold after it: the program may send to itself.
        self.deserted_after.set((is_deserted && waited != Waited::Blocked).then_some(waited));
        is_deserted
    }

    /// Its peer and its tag.
    pub fn peer(&self) -> (Source, Tag) {
        self.peer
    }
}

impl fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place().fmt(f)?;
        match (self.peer, self.is_collective) {
            (None, false) => Ok(()),
            (Some((peer, tag)), false) => {
                write!(f, ", for {peer}, {tag}")?;
                self.mailbox().peek_queued(Source::Any, Tag::Any).map_or(Ok(()), |other| {
                    let (source, tag) = (other.source(), other.tag());
                    write!(f, "; a message from rank {source} with tag {tag} waits to be received")
                })
            }
            (None, true) => write!(f, ", for other members"),
            (Some((root, _)), true) => write!(f, " with {root} as its root, for other members"),
        }
    }
}
