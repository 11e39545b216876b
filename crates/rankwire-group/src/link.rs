//! A plain link to programs that do not use rankwire.

use rankwire_engine::{Envelope, Error, LinkCall, LinkHandle, Source, Tag, room};
use rankwire_layout::Element;

/// Plain MPI messages to and from the other programs of a job, such as one in C or Python.
///
/// It comes from [`run_linked`](crate::run_linked), [`Runtime::start_linked`](crate::Runtime::start_linked)
/// or `adopt`.
/// Each call is one MPI message on the communicator that the programs share, with the ranks and the
/// tag as given. There are no agreements and no other traffic, so the peer uses `MPI_Send` and
/// `MPI_Recv`. Tags go up to this MPI's `MPI_TAG_UB`.
///
/// An element travels as the bytes of its fields, without padding. That matches the peer's numeric
/// and struct datatypes, if all hosts store numbers alike.
///
/// Waits advance the pending work of all groups, and are under the
/// [watchdog](crate::Group::set_stall_report). Unlike a group, a link cannot tell that a message has
/// another type of a fitting size, or that its peer has finished.
///
/// It stays on the thread that started MPI, [as a group does](crate::Group#threads).
///
/// # Errors
///
/// Besides those that a method lists: a rank or a tag is out of range, the peer is this rank itself,
/// or MPI has ended.
#[derive(Clone, Debug)]
pub struct Link(pub(crate) LinkHandle);

impl Link {
    /// A link on a communicator of the `mpi` crate, for a program that has started MPI itself. It
    /// makes no duplicate and sends nothing, so the other programs have no call to match.
    ///
    /// The name appears in errors and traces. The link keeps the communicator alive, and leaves its
    /// error handler as it is. On an intercommunicator, the peers are the ranks of the other side.
    ///
    /// # Errors
    ///
    /// If MPI is not running, was started by another thread, or a `RANKWIRE_*` variable has a bad value.
    #[cfg(feature = "mpi-0_8")]
    pub fn adopt(
        name: &str,
        communicator: std::rc::Rc<impl mpi::topology::Communicator + 'static>,
    ) -> Result<Self, Error> {
        LinkHandle::adopt(name, communicator).map(Self)
    }

    /// This process's rank on the link.
    pub fn rank(&self) -> usize {
        self.0.rank()
    }

    /// The number of ranks on the link, those of this program included. On an intercommunicator, the
    /// number on the other side.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// Sends `data` to the rank `dest`. It may return before the message is received, or only then.
    pub fn send<T: Element>(&self, dest: usize, tag: u32, data: &[T]) -> Result<(), Error> {
        self.0.begin("send", dest, tag)?.send(data, || ())
    }

    /// Receives a message into the start of `buffer`. [`Envelope::count`] says how many elements came.
    ///
    /// # Errors
    ///
    /// If the message is longer than `buffer`, or is no whole number of elements. It is then
    /// discarded, and `buffer` is untouched.
    pub fn recv_into<T: Element>(
        &self,
        buffer: &mut [T],
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        fill(&self.0.begin("recv_into", source, tag)?, buffer)
    }

    /// Receives a message of any length.
    ///
    /// # Errors
    ///
    /// If the message is no whole number of elements. It is then discarded.
    pub fn recv_vec<T: Element>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(Vec<T>, Envelope), Error> {
        let (call, mut vector) = (self.0.begin("recv_vec", source, tag)?, Vec::new());
        // SAFETY: the room is the vector's, and a receive that succeeds has written all its elements.
        unsafe {
            let envelope = call.receive(|len| Ok(room(&mut vector, len)))?;
            vector.set_len(envelope.count::<T>());
            Ok((vector, envelope))
        }
    }

    /// Sends `data` to `dest` and receives from `source` into `buffer` at the same time, as
    /// `MPI_Sendrecv` does. So the peer may send first or receive first.
    ///
    /// The arguments are those of [`send`](Self::send), then those of [`recv_into`](Self::recv_into).
    ///
    /// # Errors
    ///
    /// As for [`recv_into`](Self::recv_into). The send is finished all the same.
    pub fn send_recv<T: Element, U: Element>(
        &self,
        dest: usize,
        tag: u32,
        data: &[T],
        buffer: &mut [U],
        source: impl Into<Source>,
        recv_tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        let sending = self.0.begin("send_recv", dest, tag)?;
        let receiving = self.0.begin("send_recv", source, recv_tag)?;
        sending.send(data, || fill(&receiving, buffer))?
    }

    /// Waits for a message, and leaves it to be received. The next receive with its source and tag
    /// gets that very message.
    pub fn probe(&self, source: impl Into<Source>, tag: impl Into<Tag>) -> Result<Envelope, Error> {
        self.0.begin("probe", source, tag)?.probe()
    }

    /// [`probe`](Self::probe) without waiting.
    pub fn try_probe(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Envelope>, Error> {
        self.0.begin("try_probe", source, tag)?.try_probe()
    }
}

#[inline]
fn fill<T: Element>(call: &LinkCall<'_>, buffer: &mut [T]) -> Result<Envelope, Error> {
    let most = buffer.len();
    let place = |len: usize| match buffer.get_mut(..len) {
        Some(start) => Ok(&raw mut *start),
        None => Err(format!("has {len} elements, but the buffer holds {most}")),
    };
    // SAFETY: the room is part of `buffer`, which is borrowed until this returns.
    unsafe { call.receive(place) }
}
