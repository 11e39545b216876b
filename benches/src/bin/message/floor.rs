//! Messages as a C program sends them: sizes known, buffers reused, and nothing checked.

use std::ffi::c_int;

use anyhow::Result;
use mpi::topology::SimpleCommunicator;
use mpi::traits::AsRaw;
use rankwire_datatype::{call, ffi};
use rankwire_group::Group;

/// How a receive waits. Which is faster depends on the MPI.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Blocking,
    Polling,
}

/// The two peers give slices of the same lengths.
pub struct Floor {
    communicator: SimpleCommunicator,
    peer: c_int,
    wait: Wait,
}

impl Floor {
    pub fn new(group: &Group, peer: usize, wait: Wait) -> Result<Self> {
        Ok(Self { communicator: group.to_communicator()?, peer: peer as c_int, wait })
    }

    pub fn send(&self, data: &[u8]) -> Result<()> {
        let (count, data, comm) = (data.len() as c_int, data.as_ptr().cast(), self.raw());
        // SAFETY: the slice holds `count` bytes.
        Ok(unsafe { call!(MPI_Send(data, count, ffi::RANKWIRE_BYTE, self.peer, 0, comm)) }?)
    }

    pub fn receive(&self, data: &mut [u8]) -> Result<()> {
        if self.wait == Wait::Polling {
            return self.receive_all([data]);
        }
        let (count, data, comm) = (data.len() as c_int, data.as_mut_ptr().cast(), self.raw());
        // SAFETY: the slice has room for the peer's.
        Ok(unsafe {
            let (byte, status) = (ffi::RANKWIRE_BYTE, ffi::RSMPI_STATUS_IGNORE);
            call!(MPI_Recv(data, count, byte, self.peer, 0, comm, status))
        }?)
    }

    /// Several messages in flight at once.
    pub fn send_all<const N: usize>(&self, parts: [&[u8]; N]) -> Result<()> {
        self.all(parts, |part, request| {
            let (count, data) = (part.len() as c_int, part.as_ptr().cast());
            // SAFETY: the slice holds `count` bytes, and outlives the wait.
            Ok(unsafe {
                call!(MPI_Isend(data, count, ffi::RANKWIRE_BYTE, self.peer, 0, self.raw(), request))
            }?)
        })
    }

    pub fn receive_all<const N: usize>(&self, parts: [&mut [u8]; N]) -> Result<()> {
        self.all(parts, |part, request| {
            let (count, data) = (part.len() as c_int, part.as_mut_ptr().cast());
            // SAFETY: the slice has room for the peer's, and outlives the wait.
            Ok(unsafe {
                call!(MPI_Irecv(data, count, ffi::RANKWIRE_BYTE, self.peer, 0, self.raw(), request))
            }?)
        })
    }

    fn all<P, const N: usize>(
        &self,
        parts: [P; N],
        start: impl Fn(P, &mut ffi::MPI_Request) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: a constant.
        let mut requests = [unsafe { ffi::RSMPI_REQUEST_NULL }; N];
        let started = parts
            .into_iter()
            .zip(&mut requests)
            .try_for_each(|(part, request)| start(part, request));
        if self.wait == Wait::Polling {
            for request in &mut requests {
                let mut done = 0;
                while done == 0 {
                    // SAFETY: the request is active or null.
                    unsafe { call!(MPI_Test(request, &mut done, ffi::RSMPI_STATUS_IGNORE)) }?;
                }
            }
        } else {
            // SAFETY: each request is active or null.
            unsafe {
                call!(MPI_Waitall(N as c_int, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE))
            }?;
        }
        started
    }

    fn raw(&self) -> ffi::MPI_Comm {
        self.communicator.as_raw()
    }
}
