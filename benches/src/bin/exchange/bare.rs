//! The MPI calls of the peers: sizes known, nothing checked, and nothing allocated.

use std::cell::RefCell;
use std::ffi::c_int;

use anyhow::Result;
use mpi::topology::SimpleCommunicator;
use mpi::traits::AsRaw;
use rankwire_datatype::{call, ffi};
use rankwire_group::Group;
use rankwire_layout::Plain;

pub struct Bare {
    pub communicator: SimpleCommunicator,
    pub rank: usize,
    pub size: usize,
    /// The neighbours in a ring.
    pub previous: usize,
    pub next: usize,
    requests: RefCell<Vec<ffi::MPI_Request>>,
}

impl Bare {
    pub fn new(group: &Group) -> Result<Self> {
        let (communicator, rank, size) = (group.to_communicator()?, group.rank()?, group.size());
        let (previous, next) = ((rank + size - 1) % size, (rank + 1) % size);
        Ok(Self { communicator, rank, size, previous, next, requests: RefCell::default() })
    }

    /// `MPI_Irecv` for each room, `MPI_Isend` for each part, and then `MPI_Waitall`. Each receive is
    /// as long as its message.
    pub fn all_at_once<'a, T: Plain>(
        &self,
        sends: impl IntoIterator<Item = (usize, &'a [T])>,
        receives: impl IntoIterator<Item = (usize, &'a mut [T])>,
    ) -> Result<()> {
        let (mut requests, comm) = (self.requests.borrow_mut(), self.communicator.as_raw());
        requests.clear();
        // SAFETY: the slices are borrowed until all requests are done, and an error ends the job.
        unsafe {
            let (byte, mut request) = (ffi::RANKWIRE_BYTE, ffi::RSMPI_REQUEST_NULL);
            for (source, room) in receives {
                let (size, room) = (size_of_val(room) as c_int, room.as_mut_ptr().cast());
                call!(MPI_Irecv(room, size, byte, source as c_int, 0, comm, &mut request))?;
                requests.push(request);
            }
            for (dest, part) in sends {
                let (size, part) = (size_of_val(part) as c_int, part.as_ptr().cast());
                call!(MPI_Isend(part, size, byte, dest as c_int, 0, comm, &mut request))?;
                requests.push(request);
            }
            let count = requests.len() as c_int;
            Ok(call!(MPI_Waitall(count, requests.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE))?)
        }
    }

    /// `MPI_Sendrecv`. The receive is as long as its message.
    pub fn send_recv(&self, send: (usize, &[f64]), receive: (usize, &mut [f64])) -> Result<()> {
        let ((dest, part), (source, room)) = (send, receive);
        let ([dest, source, sent, received], comm) = (
            [dest, source, part.len(), room.len()].map(|n| n as c_int),
            self.communicator.as_raw(),
        );
        let (part, room) = (part.as_ptr().cast(), room.as_mut_ptr().cast());
        // SAFETY: each count is that of its slice.
        Ok(unsafe {
            let (item, status) = (ffi::RSMPI_DOUBLE, ffi::RSMPI_STATUS_IGNORE);
            call!(MPI_Sendrecv(
                part, sent, item, dest, 0, room, received, item, source, 0, comm, status
            ))
        }?)
    }
}
