//! A receive that may have wildcards, and can be taken back.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use rankwire_datatype::{call, ffi};

use super::message::test_receive;
use super::{Comm, Span};
use crate::ErrorKind;

/// A message's source, its MPI tag and its size.
type Status = (usize, u32, usize);

/// An `MPI_Irecv`. Whoever starts one polls it until it gives a result, and no longer.
#[derive(Debug)]
#[must_use]
pub(crate) struct DirectReceive {
    raw: ffi::MPI_Request,
    cancelling: bool,
}

impl DirectReceive {
    /// `None` is any source, or any tag.
    ///
    /// # Safety
    ///
    /// `room` is at most `i32::MAX` bytes, and left to MPI until the receive gives a result. No
    /// message that fits is longer.
    #[inline]
    pub(crate) unsafe fn start(
        comm: &Comm,
        source: Option<usize>,
        tag: Option<u32>,
        room: &Span,
    ) -> Result<Self, ErrorKind> {
        let (comm, datatype) = (comm.raw()?, room.datatype.raw());
        // SAFETY: by the caller's promise.
        unsafe {
            let source = source.map_or(ffi::RSMPI_ANY_SOURCE, |source| source as c_int);
            let tag = tag.map_or(ffi::RSMPI_ANY_TAG, |tag| tag as c_int);
            let mut raw = ffi::RSMPI_REQUEST_NULL;
            call!(MPI_Irecv(room.address, room.count, datatype, source, tag, comm, &mut raw))?;
            Ok(Self { raw, cancelling: false })
        }
    }

    /// Tests it, and then asks MPI to `cancel` it. The result is `None` if that came in time.
    #[inline]
    pub(crate) fn poll(&mut self, cancel: bool) -> Result<Option<Option<Status>>, ErrorKind> {
        let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed();
        let (mut cancelled, mut size) = (0, 0);
        // SAFETY: the request is active until it is found done, and a status is integers.
        unsafe {
            if !test_receive(&mut self.raw, status.as_mut_ptr())? {
                if cancel && !std::mem::replace(&mut self.cancelling, true) {
                    call!(MPI_Cancel(&mut self.raw))?;
                }
                return Ok(None);
            }
            let status = status.assume_init_ref();
            if self.cancelling {
                call!(MPI_Test_cancelled(status, &mut cancelled))?;
            }
            if cancelled != 0 {
                return Ok(Some(None));
            }
            call!(MPI_Get_count(status, ffi::RANKWIRE_BYTE, &mut size))?;
            Ok(Some(Some((status.MPI_SOURCE as usize, status.MPI_TAG as u32, size as usize))))
        }
    }
}
