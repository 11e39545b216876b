//! Messages on a communicator that other programs use too.
//!
//! A receive learns the size first, as Open MPI overruns a short buffer. It does so by a plain probe,
//! since the peer may send synchronously, which Open MPI 4 on libfabric never completes for a matched
//! receive. Only where another thread could take the probed message is the probe a matched one.

use std::any::Any;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::rc::Rc;

use rankwire_datatype::lifetime::ensure_running;
use rankwire_datatype::{call, ffi};

use super::request::{Request, Status};
use super::span::Span;
use crate::address::{Source, Tag};
use crate::error::ErrorKind;

/// A communicator that is not ours. It keeps its error handler, and we never free it.
#[derive(Clone, Debug)]
pub(crate) struct Parent {
    raw: ffi::MPI_Comm,
    pub(crate) rank: usize,
    /// The number of ranks that can be addressed: on an intercommunicator, those of the other side.
    pub(crate) size: usize,
    pub(crate) is_inter: bool,
    /// Whether other threads may be in MPI at the same time as this one.
    is_contended: bool,
    _owner: Option<Rc<dyn Any>>,
}

/// A message that has arrived, and that nobody else can receive.
#[derive(Debug)]
#[must_use]
pub(crate) struct Claimed {
    pub(crate) status: Status,
    matched: Option<ffi::MPI_Message>,
}

impl Parent {
    /// `MPI_COMM_WORLD` itself.
    pub(crate) fn world() -> Result<Self, ErrorKind> {
        // SAFETY: the world is live while MPI runs.
        unsafe { Self::new(ffi::RSMPI_COMM_WORLD, None) }
    }

    /// # Safety
    ///
    /// `raw` is live for as long as `owner` is and MPI runs.
    pub(super) unsafe fn new(
        raw: ffi::MPI_Comm,
        owner: Option<Rc<dyn Any>>,
    ) -> Result<Self, ErrorKind> {
        ensure_running()?;
        let (mut rank, mut size, mut inter, mut threading) = (0, 0, 0, 0);
        // SAFETY: MPI is running, so the communicator is live.
        let is_contended = unsafe {
            call!(MPI_Comm_rank(raw, &mut rank))?;
            call!(MPI_Comm_test_inter(raw, &mut inter))?;
            match inter {
                0 => call!(MPI_Comm_size(raw, &mut size))?,
                _ => call!(MPI_Comm_remote_size(raw, &mut size))?,
            }
            call!(MPI_Query_thread(&mut threading))?;
            threading == ffi::RSMPI_THREAD_MULTIPLE
        };
        let (rank, size) = (rank as usize, size as usize);
        Ok(Self { raw, rank, size, is_inter: inter != 0, is_contended, _owner: owner })
    }

    #[inline]
    fn raw(&self) -> Result<ffi::MPI_Comm, ErrorKind> {
        ensure_running()?;
        Ok(self.raw)
    }

    /// `MPI_Isend`.
    ///
    /// # Safety
    ///
    /// `span` stays valid and unchanged until the request is done.
    #[inline]
    pub(crate) unsafe fn start_send(
        &self,
        dest: usize,
        tag: u32,
        span: &Span,
    ) -> Result<Request, ErrorKind> {
        let (comm, dest, tag) = (self.raw()?, dest as c_int, tag as c_int);
        // SAFETY: by the caller's promise.
        Request::start(|request| unsafe {
            call!(MPI_Isend(
                span.address,
                span.count,
                span.datatype.raw(),
                dest,
                tag,
                comm,
                request
            ))
        })
    }

    /// `MPI_Iprobe`: the next message that fits, if it has come.
    #[inline]
    pub(crate) fn peek(&self, source: Source, tag: Tag) -> Result<Option<Status>, ErrorKind> {
        self.probe(source, tag, None)
    }

    /// Like [`peek`](Self::peek), for a message that will be received.
    #[inline]
    pub(crate) fn claim(&self, source: Source, tag: Tag) -> Result<Option<Claimed>, ErrorKind> {
        // SAFETY: a constant.
        let mut matched = self.is_contended.then_some(unsafe { ffi::RSMPI_MESSAGE_NULL });
        Ok(self.probe(source, tag, matched.as_mut())?.map(|status| Claimed { status, matched }))
    }

    #[inline]
    fn probe(
        &self,
        source: Source,
        tag: Tag,
        matched: Option<&mut ffi::MPI_Message>,
    ) -> Result<Option<Status>, ErrorKind> {
        let (comm, mut found) = (self.raw()?, 0);
        let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed();
        // SAFETY: the communicator is live, and a status is integers.
        unsafe {
            let source = match source {
                Source::Any => ffi::RSMPI_ANY_SOURCE,
                Source::Rank(rank) => rank as c_int,
            };
            let tag = if let Tag::Only(tag) = tag { tag as c_int } else { ffi::RSMPI_ANY_TAG };
            let out = status.as_mut_ptr();
            match matched {
                Some(message) => call!(MPI_Improbe(source, tag, comm, &mut found, message, out))?,
                None => call!(MPI_Iprobe(source, tag, comm, &mut found, out))?,
            }
            Ok(if found == 0 { None } else { Some(Status::read(status.assume_init_ref())?) })
        }
    }

    /// Starts to receive the bytes of `message`.
    ///
    /// # Safety
    ///
    /// This thread has made no receive since it claimed `message` on this communicator. `start` has
    /// room for its bytes, and is left to MPI until the request is done.
    #[inline]
    pub(crate) unsafe fn start_receive(
        &self,
        Claimed { status, matched }: Claimed,
        start: *mut u8,
    ) -> Result<Request, ErrorKind> {
        let (comm, span) = (self.raw()?, Span::bytes(start, status.size));
        let (address, count, item) = (span.address, span.count, span.datatype.raw());
        let (source, tag) = (status.source as c_int, status.tag as c_int);
        // SAFETY: by the caller's promise. Messages of one source and tag keep their order, so the
        // plain receive gets the probed one.
        Request::start(|request| unsafe {
            match matched {
                Some(mut raw) => call!(MPI_Imrecv(address, count, item, &mut raw, request)),
                None => call!(MPI_Irecv(address, count, item, source, tag, comm, request)),
            }
        })
    }
}
