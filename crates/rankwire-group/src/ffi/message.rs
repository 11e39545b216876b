//! Point-to-point calls, and the requests of all non-blocking calls.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use rankwire_datatype::{MpiError, call, ffi};

use super::{Comm, Span};
use crate::ErrorKind;
use crate::failure::{OrFail, fail};

/// A non-blocking MPI call. Whoever starts one tests it until it is done.
#[derive(Debug, Default)]
#[must_use]
pub struct Request {
    raw: Cell<Option<ffi::MPI_Request>>,
    thread_bound: PhantomData<*const ()>,
}

impl Request {
    #[inline]
    pub(super) fn start(
        call: impl FnOnce(&mut ffi::MPI_Request) -> Result<(), MpiError>,
    ) -> Result<Self, ErrorKind> {
        // SAFETY: a constant.
        let mut raw = unsafe { ffi::RSMPI_REQUEST_NULL };
        call(&mut raw)?;
        Ok(Self { raw: Cell::new(Some(raw)), thread_bound: PhantomData })
    }

    /// Whether the call is done. The default request is.
    ///
    /// A failure ends the job, since nobody can tell whether MPI still uses the memory.
    #[inline]
    pub fn test(&self) -> bool {
        let Some(mut raw) = self.raw.get() else { return true };
        let mut done = 0;
        // SAFETY: the request is active, and MPI does not end before all requests are done.
        let tested = unsafe { call!(MPI_Test(&mut raw, &mut done, ffi::RSMPI_STATUS_IGNORE)) };
        if let Err(error) = tested {
            fail(&error);
        }
        if done != 0 {
            self.raw.set(None);
        }
        done != 0
    }
}

/// `MPI_Test`, except that a receive which is done leaves the network alone. MPICH's own test takes
/// in more messages each time, so a faster sender is never held back and they pile up without bound.
///
/// # Safety
///
/// `request` is an active receive, and `status` may be written or is `MPI_STATUS_IGNORE`.
#[inline]
pub(super) unsafe fn test_receive(
    request: &mut ffi::MPI_Request,
    status: *mut ffi::MPI_Status,
) -> Result<bool, ErrorKind> {
    let mut done = 0;
    // SAFETY: by the caller's promise.
    unsafe {
        call!(MPI_Request_get_status(*request, &mut done, ffi::RSMPI_STATUS_IGNORE))?;
        if done != 0 {
            call!(MPI_Wait(request, status))?;
        }
    }
    Ok(done != 0)
}

/// A message that a matched probe has taken out of MPI's queue.
#[derive(Debug)]
pub(crate) struct Matched {
    /// A stand-in has none.
    raw: Option<ffi::MPI_Message>,
    pub(crate) source: usize,
    pub(crate) tag: u32,
    pub(crate) size: usize,
    thread_bound: PhantomData<*const ()>,
}

impl Matched {
    /// Moves the message out, and leaves a stand-in whose receive does nothing.
    pub(crate) fn open(&mut self) -> Self {
        Self { raw: self.raw.take(), ..*self }
    }

    pub(crate) fn is_stand_in(&self) -> bool {
        self.raw.is_none()
    }

    /// `MPI_Imrecv`.
    ///
    /// # Safety
    ///
    /// `span` holds `self.size` bytes of data, and is left to MPI until the request is done.
    #[inline]
    pub(crate) unsafe fn start_receive(self, span: &Span) -> Result<Request, ErrorKind> {
        let Some(mut raw) = self.raw else { return Ok(Request::default()) };
        // SAFETY: the message is received once, as this call consumes it.
        let request = Request::start(|request| unsafe {
            call!(MPI_Imrecv(span.address, span.count, span.datatype.raw(), &mut raw, request))
        })?;
        // SAFETY: the receive is active, and its request is forgotten if it is done.
        request.raw.set(request.raw.get().and_then(|mut raw| unsafe {
            (!test_receive(&mut raw, ffi::RSMPI_STATUS_IGNORE).or_fail()).then_some(raw)
        }));
        Ok(request)
    }

    /// `MPI_Mrecv`, which may block until the sender calls MPI.
    ///
    /// # Safety
    ///
    /// `span` holds `self.size` bytes of data, and may be written.
    #[inline]
    pub(crate) unsafe fn receive(self, span: &Span) -> Result<(), ErrorKind> {
        let Some(mut raw) = self.raw else { return Ok(()) };
        let (datatype, message) = (span.datatype.raw(), &mut raw);
        // SAFETY: the message is received once, as this call consumes it.
        Ok(unsafe {
            call!(MPI_Mrecv(span.address, span.count, datatype, message, ffi::RSMPI_STATUS_IGNORE))
        }?)
    }
}

impl Comm {
    /// `MPI_Improbe` for one source and tag, or for any.
    #[inline]
    pub(crate) fn probe(&self, only: Option<(usize, u32)>) -> Result<Option<Matched>, ErrorKind> {
        let comm = self.raw()?;
        let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed();
        let (mut found, mut count) = (0, 0);
        // SAFETY: the communicator is live, and a status is integers.
        unsafe {
            let mut raw = ffi::RSMPI_MESSAGE_NULL;
            let any = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG);
            let (source, tag) = only.map_or(any, |(source, tag)| (source as c_int, tag as c_int));
            call!(MPI_Improbe(source, tag, comm, &mut found, &mut raw, status.as_mut_ptr()))?;
            if found == 0 {
                return Ok(None);
            }
            let status = status.assume_init_ref();
            call!(MPI_Get_count(status, ffi::RANKWIRE_BYTE, &mut count))?;
            let mut size = ffi::MPI_Count::from(count);
            if count == ffi::RSMPI_UNDEFINED {
                call!(MPI_Get_elements_x(status, ffi::RANKWIRE_BYTE, &mut size))?;
            }
            let (source, tag) = (status.MPI_SOURCE as usize, status.MPI_TAG as u32);
            Ok(Some(Matched {
                raw: Some(raw),
                source,
                tag,
                size: size as usize,
                thread_bound: PhantomData,
            }))
        }
    }

    /// `MPI_Isend`, or `MPI_Issend` if `synchronous`.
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
        synchronous: bool,
    ) -> Result<Request, ErrorKind> {
        let (comm, dest, tag) = (self.raw()?, dest as c_int, tag as c_int);
        let datatype = span.datatype.raw();
        // SAFETY: by the caller's promise.
        Request::start(|request| unsafe {
            if synchronous {
                call!(MPI_Issend(span.address, span.count, datatype, dest, tag, comm, request))
            } else {
                call!(MPI_Isend(span.address, span.count, datatype, dest, tag, comm, request))
            }
        })
    }

    /// Sends an empty message that nobody waits for.
    pub(crate) fn signal(&self, dest: usize, tag: u32) -> Result<(), ErrorKind> {
        // SAFETY: no memory is involved, and the request is freed once.
        unsafe {
            let request = self.start_send(dest, tag, &Span::bytes(std::ptr::null(), 0)?, false)?;
            if let Some(mut raw) = request.raw.take() {
                call!(MPI_Request_free(&mut raw))?;
            }
        }
        Ok(())
    }

    /// `MPI_Irecv`.
    ///
    /// # Safety
    ///
    /// `span` is left to MPI until the request is done, and the message is no longer than it.
    #[inline]
    pub(crate) unsafe fn start_receive(
        &self,
        source: usize,
        tag: u32,
        span: &Span,
    ) -> Result<Request, ErrorKind> {
        let (comm, source, tag) = (self.raw()?, source as c_int, tag as c_int);
        let datatype = span.datatype.raw();
        // SAFETY: by the caller's promise.
        Request::start(|request| unsafe {
            call!(MPI_Irecv(span.address, span.count, datatype, source, tag, comm, request))
        })
    }
}
