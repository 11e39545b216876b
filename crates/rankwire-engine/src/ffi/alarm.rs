//! The messages in which failing ranks tell rank 0 their causes. Unlike other transfers, these
//! return their errors: ending the job is what they are for.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use rankwire_datatype::{call, ffi};

use super::comm::Comm;
use crate::error::ErrorKind;

const LONGEST_CAUSE: usize = 1 << 20;

/// Starts to send `cause` to rank 0, and returns the test of whether rank 0 has taken it.
pub(crate) fn send_cause(
    alarm: &Comm,
    cause: &str,
) -> Result<impl FnMut() -> Result<bool, ErrorKind>, ErrorKind> {
    let text: &[u8] = cause.as_bytes()[..cause.len().min(LONGEST_CAUSE)].to_vec().leak();
    let (start, len) = (text.as_ptr().cast(), text.len() as c_int);
    // SAFETY: the text is never freed, and a request that is done becomes the null request.
    unsafe {
        let mut request = ffi::RSMPI_REQUEST_NULL;
        call!(MPI_Issend(start, len, ffi::RANKWIRE_BYTE, 0, 0, alarm.raw()?, &mut request))?;
        Ok(move || {
            let mut done = 0;
            call!(MPI_Test(&mut request, &mut done, ffi::RSMPI_STATUS_IGNORE))?;
            Ok(done != 0)
        })
    }
}

/// A rank and its cause, if one has come. The probe is not a matched one, since Open MPI 4 on
/// libfabric would then never complete the synchronous send.
pub(crate) fn next_cause(alarm: &Comm) -> Result<Option<(usize, String)>, ErrorKind> {
    let (comm, mut status) = (alarm.raw()?, MaybeUninit::<ffi::MPI_Status>::zeroed());
    let (mut found, mut len) = (0, 0);
    // SAFETY: a status is integers. A rank sends one cause, so the receive gets the probed message.
    unsafe {
        call!(MPI_Iprobe(ffi::RSMPI_ANY_SOURCE, 0, comm, &mut found, status.as_mut_ptr()))?;
        if found == 0 {
            return Ok(None);
        }
        let (byte, source) = (ffi::RANKWIRE_BYTE, status.assume_init_ref().MPI_SOURCE);
        call!(MPI_Get_count(status.as_ptr(), byte, &mut len))?;
        let mut text = vec![0_u8; len as usize];
        call!(MPI_Recv(text.as_mut_ptr().cast(), len, byte, source, 0, comm, status.as_mut_ptr()))?;
        Ok(Some((source as usize, String::from_utf8_lossy(&text).into_owned())))
    }
}
