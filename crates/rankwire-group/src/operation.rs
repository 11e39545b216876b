//! One call on a group: its checks, its agreement, its waits, its trace and its errors.

use std::fmt;
use std::rc::Rc;

use crate::engine::agreement::{Agreement, Call, Proposal};
use crate::engine::close::Channel;
use crate::engine::wire::Wire;
use crate::engine::{Message, progress};
use crate::group::Mode;
use crate::{Envelope, Error, ErrorKind, Group, MAX_TAG, Source, Tag};

/// Where an error happened.
pub(crate) struct Place<'a> {
    pub(crate) group: &'a Group,
    pub(crate) operation: &'static str,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "group {:?}, {}", self.group.name(), self.operation)?;
        self.group.label.iter().try_for_each(|label| write!(f, " ({label})"))
    }
}

/// A call in progress on a member of an open group. It prints as what it waits for.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    group: &'a Group,
    channel: &'a Channel,
    name: &'static str,
    /// In a collective, this is the root.
    peer: Option<(Source, Tag)>,
    is_collective: bool,
}

impl<'a> Operation<'a> {
    /// Checks that this rank is a member, that MPI runs, and that no other call is in progress.
    #[inline]
    pub fn begin(group: &'a Group, name: &'static str) -> Result<Self, Error> {
        let kind = match &group.channel {
            None => ErrorKind::NotMember,
            Some(channel) if channel.wire.is_closing() => ErrorKind::Ended,
            Some(_) if progress::is_stepping() => ErrorKind::Reentered,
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

    /// Checks that the group has this rank.
    #[inline]
    pub fn check_rank(&self, rank: usize) -> Result<(), Error> {
        let size = self.wire().size();
        if rank < size { Ok(()) } else { Err(self.error(ErrorKind::InvalidRank { rank, size })) }
    }

    /// The group's wire.
    #[inline]
    pub fn wire(&self) -> &'a Rc<Wire> {
        &self.channel.wire
    }

    /// This operation, to be taken up again by a later call.
    pub(crate) fn suspend(&self) -> Suspended {
        Suspended { group: self.group.clone(), name: self.name, peer: self.peer() }
    }

    pub(crate) fn channel(&self) -> &'a Channel {
        self.channel
    }

    /// The peer and the tag that [`Self::with`] noted.
    #[inline]
    pub fn peer(&self) -> (Source, Tag) {
        self.peer.unwrap_or((Source::Any, Tag::Any))
    }

    /// The group, the name and the label, as an error begins with them.
    pub fn place(&self) -> impl fmt::Display + 'a {
        Place { group: self.group, operation: self.name }
    }

    /// An error of this operation.
    #[cold]
    pub fn error(&self, kind: ErrorKind) -> Error {
        self.group.error(self.name, kind)
    }

    /// An error that reads the same on members that are in different operations.
    pub(crate) fn error_of_all(&self, kind: ErrorKind) -> Error {
        self.group.error("collective", kind)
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
            progress::as_step(|| self.emit(element, bytes));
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
            group = self.group.name(),
            operation = self.name,
            peer = if let Source::Rank(rank) = peer { Some(rank) } else { None },
            tag = if let Tag::Only(tag) = tag { Some(tag) } else { None },
            element = %element,
            bytes,
            label = self.group.label.as_deref(),
        );
    }

    /// Runs the progress loop until `poll` gives a result.
    ///
    /// `poll` runs as a part of a step: it cannot begin an operation, and its panic ends the job.
    /// It is told when the wait has become long enough to ask [`Wire::is_deserted`].
    #[inline]
    pub fn wait<R>(&self, poll: impl FnMut(bool) -> Option<R>) -> R {
        progress::wait(self, poll)
    }

    /// Posts a receive for this operation's peer and tag, and waits for its message.
    #[inline]
    pub fn match_message(&self) -> Result<Message, Error> {
        let (wire, (source, tag)) = (self.wire(), self.peer());
        let slot = wire.post_slot(source, tag);
        self.check(self.wait(|long| wire.poll_slot(&slot, long)))
    }

    /// Waits until a message for this operation's peer and tag is queued, and leaves it there.
    pub fn probe(&self) -> Result<Envelope, Error> {
        let (wire, (source, tag)) = (self.wire(), self.peer());
        self.check(self.wait(|long| match wire.peek(source, tag) {
            Some(envelope) => Some(Ok(envelope)),
            None => (long && wire.is_deserted(source)).then_some(Err(ErrorKind::Deserted(source))),
        }))
    }

    /// The agreement that begins a collective, on any handle. Each member offers a number, or says
    /// why it cannot take part. All get the largest number, or the same error.
    #[inline]
    pub fn agree(&mut self, call: Call<'_>, offer: Result<u64, &str>) -> Result<u64, Error> {
        // A user's code that has run since the beginning may have ended MPI.
        if self.wire().is_closing() {
            return Err(self.error(ErrorKind::Ended));
        }
        self.peer = call.root.map(|root| (Source::Rank(root), Tag::Any));
        self.is_collective = true;
        // An agreement of one rank never waits, and closes must not pile up behind such calls.
        if progress::has_tasks() {
            progress::step();
        }
        let (wire, proposal) = (self.wire(), Proposal { operation: self.name, call, offer });
        // SAFETY: operations do not nest, the wire is not closing, and the wait cannot unwind.
        let mut agreement = unsafe { Agreement::start(wire, &proposal) };
        match self.wait(|_| agreement.poll(wire, &proposal)) {
            Ok(largest) => call.root.map_or(Ok(()), |root| self.check_rank(root)).map(|()| largest),
            Err(discord) if discord.same_operation => Err(self.error(discord.kind)),
            Err(discord) => Err(self.error_of_all(discord.kind)),
        }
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
            Mode::Checked => return self.agree(call, offer).map(Some),
            Mode::Unchecked => {
                if let Some(pending) = progress::dependants() {
                    return Err(self.error(ErrorKind::Busy(pending)));
                }
            }
            Mode::Agreed => {}
        }
        if let Some(root) = call.root {
            self.check_rank(root)?;
            self.peer = Some((Source::Rank(root), Tag::Any));
        }
        offer.map(|_| None).map_err(|cause| self.error(ErrorKind::InvalidArgument(cause.into())))
    }

    /// A bare `MPI_Bcast`, which unlike a call on [`Self::agreed`] may be made within a step.
    ///
    /// # Safety
    ///
    /// As for [`Self::agreed`].
    pub unsafe fn broadcast_bytes(&self, root: usize, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: by the caller's promise.
        self.check(unsafe { self.wire().comm.broadcast(root, bytes.as_mut_ptr(), bytes.len()) })
    }

    /// The group, with collectives that are bare MPI calls: the steps of a larger collective.
    ///
    /// # Safety
    ///
    /// As for [`Group::unchecked`]. To keep from hanging, all members must come to these calls
    /// straight from an agreement, with no wait in between.
    pub unsafe fn agreed(&self) -> Group {
        let mut group = self.group.clone();
        group.mode = Mode::Agreed;
        group
    }
}

/// An operation that is pending between two calls. It keeps its group open.
#[derive(Debug)]
pub(crate) struct Suspended {
    group: Group,
    name: &'static str,
    peer: (Source, Tag),
}

impl Suspended {
    pub(crate) fn resume(&self) -> Result<Operation<'_>, Error> {
        Operation::begin(&self.group, self.name)?.with(self.peer.0, self.peer.1)
    }
}

impl fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place().fmt(f)?;
        match (self.peer, self.is_collective) {
            (None, false) => Ok(()),
            (Some((peer, tag)), false) => {
                write!(f, ", for {peer}, {tag}")?;
                self.wire().first_queued().map_or(Ok(()), |other| {
                    let (source, tag) = (other.source(), other.tag());
                    write!(f, "; a message from rank {source} with tag {tag} waits to be received")
                })
            }
            (None, true) => write!(f, ", for other members"),
            (Some((root, _)), true) => write!(f, " with {root} as its root, for other members"),
        }
    }
}
