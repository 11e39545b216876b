//! The requests of non-blocking calls.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use rankwire_datatype::{MpiError, call, ffi};

use crate::error::ErrorKind;
use crate::lifecycle::failure::OrFail;

/// A message's source, its MPI tag and its size in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Status {
    pub(crate) source: usize,
    pub(crate) tag: u32,
    pub(crate) size: usize,
}

impl Status {
    #[inline(always)]
    pub(super) fn read(status: &ffi::MPI_Status) -> Result<Self, MpiError> {
        let mut count = 0;
        // SAFETY: MPI is running, since it has just filled the status.
        unsafe {
            call!(MPI_Get_count(status, ffi::RANKWIRE_BYTE, &mut count))?;
            let mut size = ffi::MPI_Count::from(count);
            if count == ffi::RSMPI_UNDEFINED {
                call!(MPI_Get_elements_x(status, ffi::RANKWIRE_BYTE, &mut size))?;
            }
            let (source, tag) = (status.MPI_SOURCE as usize, status.MPI_TAG as u32);
            Ok(Self { source, tag, size: size as usize })
        }
    }
}

/// A non-blocking MPI call. Whoever starts one tests it until it is done. `Request::default()`
/// stands for no call, and is done.
///
/// If a test fails, the job ends, since nobody can tell whether MPI still uses the memory.
#[derive(Debug, Default)]
#[must_use]
pub struct Request {
    raw: Cell<Option<ffi::MPI_Request>>,
    thread_bound: PhantomData<*const ()>,
}

impl Request {
    #[inline(always)]
    pub(super) fn start(
        call: impl FnOnce(&mut ffi::MPI_Request) -> Result<(), MpiError>,
    ) -> Result<Self, ErrorKind> {
        // SAFETY: a constant.
        let mut raw = unsafe { ffi::RSMPI_REQUEST_NULL };
        call(&mut raw)?;
        Ok(Self { raw: Cell::new(Some(raw)), thread_bound: PhantomData })
    }

    /// Whether the call is done.
    #[inline]
    pub fn test(&self) -> bool {
        // SAFETY: a constant.
        self.test_into(unsafe { ffi::RSMPI_STATUS_IGNORE })
    }

    /// `MPI_Test`, which fills `status` on the one call that finds the request done.
    #[inline]
    fn test_into(&self, status: *mut ffi::MPI_Status) -> bool {
        let Some(mut raw) = self.raw.get() else { return true };
        let mut done = 0;
        // SAFETY: the request is active, and MPI does not end before all requests are done.
        unsafe { call!(MPI_Test(&mut raw, &mut done, status)) }.or_fail();
        if done != 0 {
            self.raw.set(None);
        }
        done != 0
    }

    /// Tests a receive, and gives the size of its message on the one call that finds it done.
    pub fn test_size(&self) -> Option<usize> {
        self.test_receive().map(|status| Status::read(&status).or_fail().size)
    }

    /// Like `MPI_Test`, except that a receive which is done leaves the network alone. MPICH's own
    /// test takes in more messages each time, so those of a faster sender would pile up.
    #[inline]
    pub(super) fn test_receive(&self) -> Option<ffi::MPI_Status> {
        let (mut raw, mut done) = (self.raw.get()?, 0);
        let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed();
        // SAFETY: the request is active until it is forgotten here, and a status is integers.
        unsafe {
            call!(MPI_Request_get_status(raw, &mut done, ffi::RSMPI_STATUS_IGNORE)).or_fail();
            if done == 0 {
                return None;
            }
            call!(MPI_Wait(&mut raw, status.as_mut_ptr())).or_fail();
            self.raw.set(None);
            Some(status.assume_init())
        }
    }
}

/// A receive that can be taken back.
pub(crate) struct Cancellable {
    request: Request,
    /// MPI writes it in place. A copy so soon after would stall the processor on every message.
    status: ffi::MPI_Status,
    has_waited: bool,
    cancelling: bool,
}

impl std::fmt::Debug for Cancellable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.request.fmt(f)
    }
}

impl Cancellable {
    #[inline]
    pub(crate) fn new(receive: Request) -> Self {
        // SAFETY: a status is integers.
        let status = unsafe { std::mem::zeroed() };
        Self { request: receive, status, has_waited: false, cancelling: false }
    }

    /// Whether it is done. If not, asks MPI to `cancel` it.
    #[inline]
    pub(crate) fn poll(&mut self, cancel: bool) -> bool {
        // A receive that has had to wait has no backlog behind it, and can take the faster test.
        let is_done = match std::mem::replace(&mut self.has_waited, true) {
            false => self.request.test_receive().map(|status| self.status = status).is_some(),
            true => self.request.test_into(&mut self.status),
        };
        if cancel
            && let Some(mut raw) = self.request.raw.get()
            && !std::mem::replace(&mut self.cancelling, true)
        {
            // SAFETY: the request is active.
            unsafe { call!(MPI_Cancel(&mut raw)) }.or_fail();
        }
        is_done
    }

    /// The message of a receive that is done, unless it was cancelled in time.
    #[inline(always)]
    pub(crate) fn outcome(&self) -> Option<Status> {
        let mut cancelled = 0;
        if self.cancelling {
            // SAFETY: MPI has filled the status.
            unsafe { call!(MPI_Test_cancelled(&self.status, &mut cancelled)) }.or_fail();
        }
        if cancelled == 0 { Some(Status::read(&self.status).or_fail()) } else { None }
    }
}
