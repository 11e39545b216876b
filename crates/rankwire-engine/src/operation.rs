//! One call on a group: its checks, its waits and its errors.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::address::{Envelope, MAX_TAG, Source, Tag};
use crate::channel::close::OpenChannel;
use crate::channel::mailbox::Mailbox;
use crate::channel::message::Message;
use crate::channel::side::SideComm;
use crate::error::{Error, ErrorKind};
use crate::ffi::comm::Comm;
use crate::ffi::request::Request;
use crate::handle::Handle;
use crate::process;
use crate::progress::stall::Waited;
use crate::progress::wait;

/// Checks that a peer is in a group of `size`, and that a tag is in range.
#[inline]
pub fn check_address(size: usize, peer: Source, tag: Tag) -> Result<(), ErrorKind> {
    match (peer, tag) {
        (Source::Rank(rank), _) if rank >= size => Err(ErrorKind::InvalidRank { rank, size }),
        (_, Tag::Only(tag)) if tag > MAX_TAG => Err(ErrorKind::InvalidTag(tag)),
        _ => Ok(()),
    }
}

/// A call in progress on a member of an open group. It prints as what it waits for.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub(crate) group: &'a Handle,
    pub(crate) channel: &'a OpenChannel,
    pub(crate) name: &'static str,
    /// In a collective, this is the root.
    pub(crate) peer: Option<(Source, Tag)>,
    pub(crate) is_collective: bool,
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
        self.check(check_address(self.size(), peer, tag))?;
        Ok(Self { peer: Some((peer, tag)), ..self })
    }

    #[inline]
    pub(crate) fn check_rank(&self, rank: usize) -> Result<(), Error> {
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
            is_collective: self.is_collective,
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

    /// Advances pending work once.
    #[inline]
    pub fn step(&self) {
        wait::step(false);
    }

    /// Advances pending work until `check` gives a result.
    ///
    /// `check` runs [`uninterrupted`](crate::uninterrupted), and must not block. It is told what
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

    /// [`poll`](Self::poll) for a future on MPI's thread. MPI wakes nobody, so a future that is
    /// pending wakes itself.
    pub fn poll_future<R>(
        &self,
        context: &mut Context<'_>,
        check: impl FnOnce(Waited) -> Option<R>,
    ) -> Poll<R> {
        let result = wait::spin(self, check);
        if result.is_none() {
            context.waker().wake_by_ref();
        }
        result.map_or(Poll::Pending, Poll::Ready)
    }

    /// [`wait`](Self::wait) for at most `timeout`.
    pub fn wait_timeout<R>(
        &self,
        timeout: Duration,
        check: impl FnMut(Waited) -> Option<R>,
    ) -> Option<R> {
        wait::wait_timeout(self, timeout, check)
    }

    /// Waits for at most `timeout` until `find` finds a message for this operation's peer and tag.
    ///
    /// # Errors
    ///
    /// If none can come.
    pub fn probe_timeout(
        &self,
        timeout: Duration,
        find: impl Fn(Source, Tag) -> Option<Envelope>,
    ) -> Result<Option<Envelope>, Error> {
        let (mailbox, (source, tag)) = (self.mailbox(), self.peer());
        let found = self.wait_timeout(timeout, |waited| {
            let is_deserted = || {
                mailbox.peek_queued(source, tag).is_none() && mailbox.is_deserted(source, waited)
            };
            find(source, tag).map(Ok).or_else(|| is_deserted().then_some(Err(source)))
        });
        self.check(found.transpose().map_err(ErrorKind::Deserted))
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
        let message = self.wait_for(Mailbox::try_match)?;
        if !message.is_ready() {
            self.wait(|_| message.is_ready().then_some(()));
        }
        Ok(message)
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
}

/// An operation that is pending between two calls. It keeps its group open.
#[derive(Debug)]
pub struct Suspended {
    group: Handle,
    name: &'static str,
    peer: (Source, Tag),
    is_collective: bool,
    deserted_after: Cell<Option<Waited>>,
}

impl Suspended {
    /// Takes the operation up again, with the checks of [`Operation::begin`].
    #[inline]
    pub fn resume(&self) -> Result<Operation<'_>, Error> {
        let (peer, is_collective) =
            ((!self.is_collective).then_some(self.peer), self.is_collective);
        Ok(Operation { peer, is_collective, ..Operation::begin(&self.group, self.name)? })
    }

    /// Whether `check` gives something in one poll. If the operation cannot be resumed, the answer
    /// is whether it `was_done` before.
    pub fn is_over(&self, was_done: bool, check: impl FnOnce(Waited) -> Option<()>) -> bool {
        self.resume().map_or(was_done, |operation| operation.poll(check).is_some())
    }

    /// Whether `check` gives something within `timeout`, or the operation cannot be resumed.
    pub fn is_over_within(
        &self,
        timeout: Duration,
        check: impl FnMut(Waited) -> Option<()>,
    ) -> bool {
        self.resume().ok().is_none_or(|operation| operation.wait_timeout(timeout, check).is_some())
    }

    /// [`Operation::poll_future`]. It is ready, too, if the operation cannot be resumed.
    pub fn poll_future(
        &self,
        context: &mut Context<'_>,
        check: impl FnOnce(Waited) -> Option<()>,
    ) -> Poll<()> {
        self.resume().map_or(Poll::Ready(()), |operation| operation.poll_future(context, check))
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
