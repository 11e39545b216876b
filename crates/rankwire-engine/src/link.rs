//! A plain link to programs that do not use rankwire.

use std::fmt;
use std::rc::Rc;

use rankwire_datatype::lifetime::ensure_running;
use rankwire_layout::Element;

use crate::address::{Envelope, Source, Tag};
use crate::error::{Error, ErrorKind, refusal};
use crate::ffi::parent::{Claimed, Parent};
use crate::ffi::query;
use crate::ffi::request::{Request, Status};
use crate::ffi::span::{Span, restore_padding};
use crate::lifecycle::failure::{self, OrFail, abort_on_panic};
use crate::process;
use crate::progress::wait::{poll, wait};
use crate::trace::{Event, Peer, Scope};

/// Unreceived messages that get a warning of their own.
const MOST_WARNINGS: usize = 3;

/// A communicator that other programs use too. It has no mailbox, no signals and no close: each call
/// is one MPI message under the caller's tag.
#[derive(Clone, Debug)]
pub struct LinkHandle {
    name: Rc<str>,
    parent: Parent,
    tag_bound: u32,
}

crate::stays_on_mpi_thread!(LinkHandle);

impl LinkHandle {
    pub(crate) fn new(name: &str, parent: Parent) -> Result<Self, ErrorKind> {
        Ok(Self { name: name.into(), parent, tag_bound: query::tag_bound()? })
    }

    /// A link on a communicator of the `mpi` crate. Not collective.
    #[cfg(feature = "mpi-0_8")]
    pub fn adopt(
        name: &str,
        communicator: Rc<impl mpi::topology::Communicator + 'static>,
    ) -> Result<Self, Error> {
        let adopt = || -> Result<Self, ErrorKind> {
            crate::channel::close::attach()?;
            crate::trace::read_switch()?;
            Self::new(name, Parent::adopt(communicator)?)
        };
        adopt().map_err(|kind| Error::new(format_args!("link {name:?}, adopt"), kind))
    }

    /// This process's rank.
    pub fn rank(&self) -> usize {
        self.parent.rank
    }

    /// The number of ranks that can be addressed.
    pub fn size(&self) -> usize {
        self.parent.size
    }

    /// Checks that MPI runs, that no other call is in progress, and the peer and the tag.
    #[inline]
    pub fn begin(
        &self,
        name: &'static str,
        peer: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<LinkCall<'_>, Error> {
        let call = LinkCall { link: self, name, peer: peer.into(), tag: tag.into() };
        ensure_running().map_err(|cause| call.error(cause.into()))?;
        let (size, highest) = (self.size(), self.tag_bound);
        Err(call.error(match (call.peer, call.tag) {
            _ if process::with(|process| process.refuses_calls.get()) => ErrorKind::Reentered,
            (Source::Rank(rank), _) if rank >= size => ErrorKind::InvalidRank { rank, size },
            // A send would wait for this rank's own later receive.
            (Source::Rank(rank), _) if rank == self.rank() && !self.parent.is_inter => {
                ErrorKind::InvalidArgument(format!("rank {rank} is this rank itself"))
            }
            (_, Tag::Only(tag)) if tag > highest => ErrorKind::InvalidArgument(format!(
                "tag {tag} is above the highest tag of this MPI, {highest}"
            )),
            _ => return Ok(call),
        }))
    }

    /// Discards the messages that have arrived, with a warning, so that their senders finish.
    pub(crate) fn discard_leftovers(&self) {
        let call = LinkCall { link: self, name: "finish", peer: Source::Any, tag: Tag::Any };
        let warn = |what: fmt::Arguments<'_>| {
            let name = &self.name;
            failure::warn(&format_args!("link {name:?} discards {what} that nobody received"));
        };
        let claim = || self.parent.claim(Source::Any, Tag::Any).or_fail();
        let mut count: usize = 0;
        // The first probe can miss a message that has arrived.
        while let Some(message) = claim().or_else(claim) {
            let Status { source, tag, .. } = message.status;
            // SAFETY: it has just been claimed.
            unsafe { call.discard(message) };
            count += 1;
            if count <= MOST_WARNINGS {
                warn(format_args!("a message from rank {source} with tag {tag}"));
            }
        }
        if count > MOST_WARNINGS {
            warn(format_args!("{} more messages", count - MOST_WARNINGS));
        }
    }
}

/// A call in progress on a link. It prints as what it waits for.
#[derive(Clone, Copy, Debug)]
pub struct LinkCall<'a> {
    link: &'a LinkHandle,
    name: &'static str,
    peer: Source,
    tag: Tag,
}

impl LinkCall<'_> {
    /// Sends `data` to the call's one peer and tag, and runs `meanwhile` before it waits for that.
    #[inline]
    pub fn send<T: Element, R>(
        &self,
        data: &[T],
        meanwhile: impl FnOnce() -> R,
    ) -> Result<R, Error> {
        let (Source::Rank(dest), Tag::Only(tag)) = (self.peer, self.tag) else {
            let problem = "a send needs one rank and one tag".to_owned();
            return Err(self.error(ErrorKind::InvalidArgument(problem)));
        };
        self.trace(Peer::To(dest, tag), T::SHAPE, data.len() * T::SHAPE.data_size);
        let span = Span::elements(data.as_ptr(), data.len()).map_err(|kind| self.error(kind))?;
        abort_on_panic(|| {
            // SAFETY: nothing returns or unwinds from here before the request is done.
            let request = unsafe { self.link.parent.start_send(dest, tag, &span) };
            let request = request.map_err(|kind| self.error(kind))?;
            let result = meanwhile();
            self.finish(&request);
            Ok(result)
        })
    }

    /// Receives the next message that fits the call. `place` gets its number of elements, and gives
    /// room for them, or the reason to discard it.
    ///
    /// # Safety
    ///
    /// `place` makes no receive, and its room may be written until this returns.
    #[inline]
    pub unsafe fn receive<T: Element>(
        &self,
        place: impl FnOnce(usize) -> Result<*mut [T], String>,
    ) -> Result<Envelope, Error> {
        let parent = &self.link.parent;
        let message = wait(self, |_| parent.claim(self.peer, self.tag).transpose());
        let message = message.map_err(|kind| self.error(kind))?;
        let envelope = envelope_of(message.status);
        let room = match envelope.size() % T::SHAPE.data_size {
            0 => place(envelope.count::<T>()),
            _ => Err(format!("is no whole number of {}", T::SHAPE)),
        };
        // SAFETY: the message is the last thing that the wait did. There is room for it, and the next
        // wait neither returns nor unwinds before that is filled.
        unsafe {
            let elements = match room {
                Ok(elements) => elements,
                Err(reason) => {
                    self.discard(message);
                    return Err(self.error(refusal(envelope, reason)));
                }
            };
            self.finish(&parent.start_receive(message, elements.cast()).or_fail());
            restore_padding(elements);
        }
        Ok(self.received(T::SHAPE, envelope))
    }

    /// Waits for a message that fits the call, and leaves it queued.
    pub fn probe(&self) -> Result<Envelope, Error> {
        self.probed(wait(self, |_| self.link.parent.peek(self.peer, self.tag).transpose()))
    }

    /// One turn of [`probe`](Self::probe).
    pub fn try_probe(&self) -> Result<Option<Envelope>, Error> {
        let found = poll(self, |_| self.link.parent.peek(self.peer, self.tag).transpose());
        found.map(|found| self.probed(found)).transpose()
    }

    fn probed(&self, found: Result<Status, ErrorKind>) -> Result<Envelope, Error> {
        let status = found.map_err(|kind| self.error(kind))?;
        Ok(self.received(&"u8", envelope_of(status)))
    }

    /// # Safety
    ///
    /// This thread has made no receive since it claimed `message`.
    #[cold]
    unsafe fn discard(&self, message: Claimed) {
        let mut room: Vec<u8> = Vec::with_capacity(message.status.size);
        // SAFETY: by the caller's promise. The wait neither returns nor unwinds before the end.
        let request = unsafe { self.link.parent.start_receive(message, room.as_mut_ptr()) };
        self.finish(&request.or_fail());
    }

    #[inline]
    fn finish(&self, request: &Request) {
        if !request.test() {
            wait(self, |_| request.test().then_some(()));
        }
        process::note_activity();
    }

    #[inline]
    fn received(&self, element: &dyn fmt::Display, envelope: Envelope) -> Envelope {
        self.trace(Peer::From(envelope.source(), envelope.tag()), element, envelope.size());
        envelope
    }

    #[inline]
    fn trace(&self, peer: Peer, element: &dyn fmt::Display, bytes: usize) {
        if Event::is_wanted() {
            let scope = Scope::Link(&self.link.name);
            Event { scope, operation: self.name, label: None, peer, element, bytes }.emit();
        }
    }

    #[cold]
    fn error(&self, kind: ErrorKind) -> Error {
        Error::new(format_args!("link {:?}, {}", self.link.name, self.name), kind)
    }
}

impl fmt::Display for LinkCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { link, name, peer, tag } = self;
        write!(f, "link {:?}, {name}, for {peer}, {tag}", link.name)
    }
}

#[inline]
fn envelope_of(Status { source, tag, size }: Status) -> Envelope {
    Envelope::new(source, tag, size)
}
