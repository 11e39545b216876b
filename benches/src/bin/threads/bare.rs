//! Bare MPI calls from any thread.

use std::ffi::c_int;

use anyhow::Result;
use mpi::topology::SimpleCommunicator;
use mpi::traits::AsRaw;
use rankwire_datatype::{call, ffi};
use rankwire_group::Group;

/// How a thread waits. Where threads outnumber cores, one that spins inside MPI starves the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Blocking,
    Yielding,
}

/// Both ends of a stream give slices of the same length.
pub struct Bare {
    communicator: SimpleCommunicator,
    peer: c_int,
    wait: Wait,
}

// SAFETY: the suite runs under `MPI_THREAD_MULTIPLE`, and threads only read the handle.
unsafe impl Sync for Bare {}

impl Bare {
    pub fn new(group: &Group, peer: usize, wait: Wait) -> Result<Self> {
        Ok(Self { communicator: group.to_communicator()?, peer: peer as c_int, wait })
    }

    pub fn send(&self, tag: u32, data: &[u64]) -> Result<()> {
        let (count, data) = (size_of_val(data) as c_int, data.as_ptr().cast());
        let (tag, comm) = (tag as c_int, self.communicator.as_raw());
        // SAFETY: the slice holds `count` bytes, and outlives the request.
        unsafe {
            let (byte, mut request) = (ffi::RANKWIRE_BYTE, ffi::RSMPI_REQUEST_NULL);
            match self.wait {
                Wait::Blocking => call!(MPI_Send(data, count, byte, self.peer, tag, comm)),
                Wait::Yielding => {
                    call!(MPI_Isend(data, count, byte, self.peer, tag, comm, &mut request))
                }
            }?;
            self.finish(request)
        }
    }

    pub fn receive(&self, tag: u32, data: &mut [u64]) -> Result<()> {
        let (count, data) = (size_of_val(data) as c_int, data.as_mut_ptr().cast());
        let (tag, comm) = (tag as c_int, self.communicator.as_raw());
        // SAFETY: the slice has room for the peer's, and outlives the request.
        unsafe {
            let (byte, mut request) = (ffi::RANKWIRE_BYTE, ffi::RSMPI_REQUEST_NULL);
            match self.wait {
                Wait::Blocking => call!(MPI_Recv(
                    data,
                    count,
                    byte,
                    self.peer,
                    tag,
                    comm,
                    ffi::RSMPI_STATUS_IGNORE
                )),
                Wait::Yielding => {
                    call!(MPI_Irecv(data, count, byte, self.peer, tag, comm, &mut request))
                }
            }?;
            self.finish(request)
        }
    }

    /// # Safety
    ///
    /// The request is active, unless the calls block.
    unsafe fn finish(&self, mut request: ffi::MPI_Request) -> Result<()> {
        let mut done = c_int::from(self.wait == Wait::Blocking);
        while done == 0 {
            // SAFETY: by the caller's promise.
            unsafe { call!(MPI_Test(&mut request, &mut done, ffi::RSMPI_STATUS_IGNORE)) }?;
            if done == 0 {
                std::thread::yield_now();
            }
        }
        Ok(())
    }
}
