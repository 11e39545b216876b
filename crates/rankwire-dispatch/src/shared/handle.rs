//! The handle that any thread may use.

use std::any::{Any, type_name};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rankwire_codec::hooks::Framing;
use rankwire_codec::{Decode, Encode};
use rankwire_engine::{Envelope, SendMode, Source, Tag, check_address};

use super::call::{Call, Connection, Verb};
use super::job::{Job, Origin, Outgoing, Request, lock};
use super::pending::SharedPending;
use super::probed::ProbedMessage;
use crate::error::{Error, ErrorKind};
use crate::transfer::link::{Encoded, erase_lifetime};

/// So many small sends may have returned to their threads before MPI is done with them.
const MOST_UNATTENDED: usize = 256;

/// The messages of a [`Dispatcher`](crate::Dispatcher), for any thread or task, while that is in
/// [`serve`](crate::Dispatcher::serve). Clones are the same handle.
///
/// A blocking call blocks only its own thread. The calls of one thread take effect in their order, so
/// its messages to one rank arrive in the order sent. A value is encoded on the thread that sends it,
/// and decoded on MPI's.
///
/// # Errors
///
/// Besides those that a method lists: a rank or a tag is out of range, or
/// [`ErrorKind::NotServed`].
#[derive(Clone)]
pub struct SharedDispatcher(pub(super) Arc<Connection>);

impl SharedDispatcher {
    /// This process's rank in the group, from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of members.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// As [`Dispatcher::send`](crate::Dispatcher::send).
    ///
    /// # Errors
    ///
    /// If the value cannot be encoded.
    pub fn send<T: Encode + ?Sized>(&self, dest: usize, tag: u32, value: &T) -> Result<(), Error> {
        let connection = &*self.0;
        if dest == self.rank() {
            let copying = Framing { lend_from: usize::MAX, ..connection.framing };
            // SAFETY: no array is that long, so the result borrows nothing.
            let copy = unsafe { self.encode(dest, tag, value, &copying) }?;
            self.wait_for_room(dest)?;
            return connection.push(Verb::Send, Job::Post(copy));
        }
        // SAFETY: `ask` outlasts the send. Of a value without a body, only the head is read, which
        // is a copy.
        let mut outgoing = unsafe { self.encode(dest, tag, value, &connection.framing) }?;
        if outgoing.value.body_left() > 0
            || connection.is_bounded
            || Arc::strong_count(&connection.unattended) > MOST_UNATTENDED
        {
            return connection.ask(Verb::Send, Request::Send(outgoing)).map(drop);
        }
        outgoing.value.clear();
        outgoing.owner = Some(connection.unattended.clone());
        connection.push(Verb::Send, Job::Post(outgoing))
    }

    /// [`send`](Self::send) that returns only when a receive has matched the message.
    pub fn ssend<T: Encode + ?Sized>(&self, dest: usize, tag: u32, value: &T) -> Result<(), Error> {
        // SAFETY: `ask` outlasts the send.
        let outgoing = unsafe { self.encode(dest, tag, value, &self.0.framing) }?;
        let request = Request::Send(Outgoing { mode: SendMode::Synchronous, ..outgoing });
        self.0.ask(Verb::Send, request).map(drop)
    }

    /// As [`Dispatcher::isend`](crate::Dispatcher::isend). The result hands the value back.
    ///
    /// Under a [bound on the backlog](crate::Options::with_backlog), it blocks this thread while the
    /// sends to `dest` whose handles have been dropped are over that bound.
    ///
    /// # Errors
    ///
    /// If the value cannot be encoded.
    pub fn isend<T: Encode + Send + 'static>(
        &self,
        dest: usize,
        tag: u32,
        value: T,
    ) -> Result<SharedPending<T>, Error> {
        // The value may hold its arrays inline, so it must reach the heap before it lends them.
        let own = Arc::new(Mutex::new(vec![value]));
        // SAFETY: the send shares the value until it is finished, and only then is it touched again.
        let outgoing = unsafe { self.encode(dest, tag, &lock(&own)[0], &self.0.framing) }?;
        self.wait_for_room(dest)?;
        let owner: Option<Arc<dyn Any + Send + Sync>> = Some(own.clone());
        let call = Call::start(&self.0, Verb::Send, Request::Send(Outgoing { owner, ..outgoing }))?;
        Ok(SharedPending::new(call, move |_, _| Ok(lock(&own).swap_remove(0))))
    }

    /// As [`Dispatcher::recv`](crate::Dispatcher::recv). Of several threads that wait for the same
    /// messages, the first to ask gets the first.
    ///
    /// # Errors
    ///
    /// If the message is refused, or `source` is another rank that has left. A receive from any rank
    /// goes on waiting when all others have left, since a thread of this one can still send.
    pub fn recv<T: Decode + Send>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(T, Envelope), Error> {
        self.0.receive(self.origin(source.into(), tag.into())?)
    }

    /// As [`Dispatcher::recv_into`](crate::Dispatcher::recv_into).
    pub fn recv_into<T: Decode + Send>(
        &self,
        value: &mut T,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        self.0.receive_into(self.origin(source.into(), tag.into())?, value)
    }

    /// [`recv`](Self::recv) for at most `timeout`, which may be zero. If it gives `None`, nothing is
    /// lost: a message that has begun to arrive goes on doing so, and is the next receive's.
    pub fn recv_timeout<T: Decode + Send + 'static>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
        timeout: Duration,
    ) -> Result<Option<(T, Envelope)>, Error> {
        self.irecv(source, tag)?.within(timeout)
    }

    /// [`recv`](Self::recv) without blocking.
    pub fn irecv<T: Decode + Send + 'static>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<SharedPending<(T, Envelope)>, Error> {
        self.0.start_receive(self.origin(source.into(), tag.into())?, None)
    }

    /// [`irecv`](Self::irecv) into a value whose allocations are reused.
    pub fn irecv_into<T: Decode + Send + 'static>(
        &self,
        value: T,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<SharedPending<(T, Envelope)>, Error> {
        self.0.start_receive(self.origin(source.into(), tag.into())?, Some(value))
    }

    /// Waits for a message, and hands it out, so that no other thread receives it meanwhile. Probes
    /// take their turn among receives.
    ///
    /// ```no_run
    /// # fn one(shared: &rankwire_dispatch::SharedDispatcher) -> anyhow::Result<()> {
    /// use rankwire_dispatch::group::{Source, Tag};
    ///
    /// const NAME: u32 = 1;
    /// let message = shared.probe(Source::Any, Tag::Any)?;
    /// match message.envelope().tag() {
    ///     NAME => println!("{}", message.recv::<String>()?.0),
    ///     _ => println!("{:?}", message.recv::<Vec<f64>>()?.0),
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If `source` is another rank that has left.
    pub fn probe(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<ProbedMessage, Error> {
        self.iprobe(source, tag)?.wait()
    }

    /// [`probe`](Self::probe) for at most `timeout`.
    pub fn probe_timeout(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
        timeout: Duration,
    ) -> Result<Option<ProbedMessage>, Error> {
        self.iprobe(source, tag)?.within(timeout)
    }

    /// [`probe`](Self::probe) among the messages that have arrived.
    pub fn try_probe(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<ProbedMessage>, Error> {
        self.probe_timeout(source, tag, Duration::ZERO)
    }

    /// Starts a [`probe`](Self::probe), to be waited for or awaited. Unlike `MPI_Iprobe`, it stays
    /// pending until a message comes.
    pub fn iprobe(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<SharedPending<ProbedMessage>, Error> {
        let (source, tag) = (source.into(), tag.into());
        self.check(Verb::Probe, source, tag)?;
        let call = Call::start(&self.0, Verb::Probe, Request::Probe(source, tag))?;
        Ok(SharedPending::new(call, |probe, envelope| {
            Ok(ProbedMessage { envelope: probe.connection.envelope(Verb::Probe, envelope)?, probe })
        }))
    }

    fn check(&self, verb: Verb, peer: Source, tag: Tag) -> Result<(), Error> {
        check_address(self.size(), peer, tag)
            .map_err(|kind| Error::new(self.0.place(verb), ErrorKind::Group(kind)))
    }

    fn origin(&self, source: Source, tag: Tag) -> Result<Origin, Error> {
        self.check(Verb::Recv, source, tag).map(|()| Origin::Mailbox(source, tag))
    }

    fn wait_for_room(&self, dest: usize) -> Result<(), Error> {
        if self.0.is_bounded {
            self.0.ask(Verb::Send, Request::Room(dest)).map(drop)
        } else {
            Ok(())
        }
    }

    /// # Safety
    ///
    /// The arrays that `value` lends stay valid and unchanged until the send is finished.
    unsafe fn encode<T: Encode + ?Sized>(
        &self,
        dest: usize,
        tag: u32,
        value: &T,
        framing: &Framing,
    ) -> Result<Outgoing, Error> {
        self.check(Verb::Send, dest.into(), tag.into())?;
        let mut encoded = Encoded::default();
        encoded
            .encode(value, framing)
            .map_err(|cause| Error::new(self.0.place(Verb::Send), ErrorKind::Encode(cause)))?;
        // SAFETY: by the caller's promise.
        let value = unsafe { erase_lifetime(encoded) };
        Ok(Outgoing {
            dest,
            tag,
            mode: SendMode::Standard,
            value,
            owner: None,
            type_name: type_name::<T>(),
        })
    }
}

impl fmt::Debug for SharedDispatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedDispatcher")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .finish()
    }
}
