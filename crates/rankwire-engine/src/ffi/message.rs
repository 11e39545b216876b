//! Point-to-point calls.
//!
//! Open MPI on libfabric neither unpacks a derived datatype nor acknowledges a synchronous send in
//! a matched receive. So [`Matched`] is only ever received as bytes, and synchronous sends go only
//! to communicators on which nobody makes a matched probe.

use std::any::Any;
use std::ffi::c_int;
use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::rc::Rc;

use rankwire_datatype::{call, ffi};

use super::comm::Comm;
use super::request::{Request, Status};
use super::span::Span;
use crate::error::ErrorKind;

/// When a send is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// When MPI has no more use for its memory.
    Standard,
    /// When its receive has begun, too.
    Synchronous,
}

/// The memory of a message whose receive has begun, and which is to be received again.
///
/// # Safety
///
/// What [`bytes`](Self::bytes) gives holds the whole message for as long as this lives.
pub unsafe trait Parked: Any {
    /// The start of the message, once all of it is here.
    fn bytes(&self) -> Option<*const u8>;
}

impl fmt::Debug for dyn Parked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parked").finish_non_exhaustive()
    }
}

/// A message that has left MPI's queue.
#[derive(Debug)]
pub(crate) struct Matched {
    content: Content,
    pub(crate) status: Status,
    thread_bound: PhantomData<*const ()>,
}

#[derive(Debug)]
enum Content {
    /// A matched probe has found it, and MPI has its bytes.
    InMpi(ffi::MPI_Message),
    Received(Vec<u8>),
    Parked(Rc<dyn Parked>),
}

impl Matched {
    /// A message whose `bytes` are here already.
    #[inline]
    pub(crate) fn received(status: Status, bytes: Vec<u8>) -> Self {
        Self { content: Content::Received(bytes), status, thread_bound: PhantomData }
    }

    pub(crate) fn in_memory_of(status: Status, parked: Rc<dyn Parked>) -> Self {
        Self { content: Content::Parked(parked), status, thread_bound: PhantomData }
    }

    #[inline]
    pub(crate) fn parked(&self) -> Option<&dyn Parked> {
        if let Content::Parked(parked) = &self.content { Some(&**parked) } else { None }
    }

    /// `MPI_Imrecv`, which unlike `MPI_Mrecv` cannot block, whatever the eager limit is set to. Bytes
    /// that are here already are copied, and their vector goes to `recycle`.
    ///
    /// # Safety
    ///
    /// `start` has room for the message's bytes, and is left to MPI until the request is done.
    #[inline]
    pub(crate) unsafe fn start_receive(
        self,
        start: *mut u8,
        recycle: impl FnOnce(Vec<u8>),
    ) -> Result<Request, ErrorKind> {
        let mut raw = match self.content {
            Content::InMpi(raw) => raw,
            Content::Received(bytes) => {
                // SAFETY: by the caller's promise.
                unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
                recycle(bytes);
                return Ok(Request::default());
            }
            Content::Parked(parked) => {
                let early = || ErrorKind::InvalidArgument("a parked message is not here".into());
                // SAFETY: by the caller's promise, and that of `Parked`.
                unsafe {
                    start.copy_from_nonoverlapping(
                        parked.bytes().ok_or_else(early)?,
                        self.status.size,
                    );
                }
                return Ok(Request::default());
            }
        };
        let span = Span::bytes(start, self.status.size);
        // SAFETY: the message is received once, as this call consumes it.
        let request = Request::start(|request| unsafe {
            call!(MPI_Imrecv(span.address, span.count, span.datatype.raw(), &mut raw, request))
        })?;
        request.test_receive();
        Ok(request)
    }
}

impl Comm {
    /// `MPI_Improbe` for any source and any tag.
    #[inline]
    pub(crate) fn match_any(&self) -> Result<Option<Matched>, ErrorKind> {
        let (comm, mut found) = (self.raw()?, 0);
        let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed();
        // SAFETY: the communicator is live, and a status is integers.
        unsafe {
            let (source, tag) = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG);
            let mut raw = ffi::RSMPI_MESSAGE_NULL;
            call!(MPI_Improbe(source, tag, comm, &mut found, &mut raw, status.as_mut_ptr()))?;
            if found == 0 {
                return Ok(None);
            }
            let status = Status::read(status.assume_init_ref())?;
            Ok(Some(Matched { content: Content::InMpi(raw), status, thread_bound: PhantomData }))
        }
    }

    /// The size of the next message from `source` with `tag`, if it has come.
    pub(crate) fn probe(&self, source: usize, tag: u32) -> Result<Option<usize>, ErrorKind> {
        Ok(self.probe_status(Some(source), tag)?.map(|status| status.size))
    }

    /// `MPI_Iprobe`. `None` is any source.
    pub(crate) fn probe_status(
        &self,
        source: Option<usize>,
        tag: u32,
    ) -> Result<Option<Status>, ErrorKind> {
        let (comm, mut found) = (self.raw()?, 0);
        let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed();
        // SAFETY: the communicator is live, and a status is integers.
        unsafe {
            let source = source.map_or(ffi::RSMPI_ANY_SOURCE, |source| source as c_int);
            call!(MPI_Iprobe(source, tag as c_int, comm, &mut found, status.as_mut_ptr()))?;
            Ok(if found == 0 { None } else { Some(Status::read(status.assume_init_ref())?) })
        }
    }

    /// `MPI_Isend` or `MPI_Issend`.
    ///
    /// # Safety
    ///
    /// `span` stays valid and unchanged until the request is done.
    #[inline(always)]
    pub(crate) unsafe fn start_send(
        &self,
        dest: usize,
        tag: u32,
        span: &Span,
        mode: SendMode,
    ) -> Result<Request, ErrorKind> {
        let (comm, dest, tag) = (self.raw()?, dest as c_int, tag as c_int);
        let (address, count, item) = (span.address, span.count, span.datatype.raw());
        // SAFETY: by the caller's promise.
        Request::start(|request| unsafe {
            match mode {
                SendMode::Standard => {
                    call!(MPI_Isend(address, count, item, dest, tag, comm, request))
                }
                SendMode::Synchronous => {
                    call!(MPI_Issend(address, count, item, dest, tag, comm, request))
                }
            }
        })
    }

    /// Starts to send an empty message.
    pub(crate) fn start_empty(&self, dest: usize, tag: u32) -> Result<Request, ErrorKind> {
        // SAFETY: no memory is involved.
        unsafe { self.start_send(dest, tag, &Span::bytes(std::ptr::null(), 0), SendMode::Standard) }
    }

    /// `MPI_Irecv` of bytes. `None` is any source, or any tag.
    ///
    /// # Safety
    ///
    /// `room` is left to MPI until the request is done, and the message is no longer than it.
    #[inline(always)]
    pub(crate) unsafe fn start_receive(
        &self,
        source: Option<usize>,
        tag: Option<u32>,
        room: *mut [u8],
    ) -> Result<Request, ErrorKind> {
        let (comm, span) = (self.raw()?, Span::bytes(room.cast(), room.len()));
        // SAFETY: by the caller's promise.
        Request::start(|request| unsafe {
            let source = source.map_or(ffi::RSMPI_ANY_SOURCE, |source| source as c_int);
            let tag = tag.map_or(ffi::RSMPI_ANY_TAG, |tag| tag as c_int);
            call!(MPI_Irecv(
                span.address,
                span.count,
                span.datatype.raw(),
                source,
                tag,
                comm,
                request
            ))
        })
    }
}
