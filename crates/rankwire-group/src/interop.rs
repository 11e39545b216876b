//! Living beside the `mpi` crate.

use mpi::topology::{Communicator, SimpleCommunicator};

use crate::engine::agreement::Call;
use crate::engine::close::{self, Channel};
use crate::engine::progress;
use crate::ffi::Comm;
use crate::operation::Operation;
use crate::{Error, ErrorKind, Group, Members};

impl Group {
    /// A group on a duplicate of a communicator of the `mpi` crate, by `MPI_Comm_idup`. Collective
    /// over that communicator.
    ///
    /// The name appears in errors and traces, and is not registered. Messages of the two never
    /// meet. Whoever started MPI also ends it, and the group is closed just before that.
    ///
    /// A rank that sits in a blocking call of the `mpi` crate does not advance the receives that
    /// it has pending here, so their senders can wait for ever. Finish those first.
    ///
    /// # Errors
    ///
    /// If MPI is not running, was started by another thread, or this is an intercommunicator.
    pub fn adopt(name: &str, communicator: &(impl Communicator + ?Sized)) -> Result<Self, Error> {
        let adopt = || -> Result<Self, ErrorKind> {
            close::attach()?;
            if progress::is_stepping() {
                return Err(ErrorKind::Reentered);
            }
            let comm = Comm::adopt(communicator)?;
            let world_ranks = comm.world_ranks();
            let channel = Channel::open(name, comm)?;
            Ok(Self::new(Members::new(name, world_ranks?), Some(channel)))
        };
        adopt().map_err(|kind| Error::new(format_args!("group {name:?}, adopt"), kind))
    }

    /// A duplicate of this group's communicator for the `mpi` crate, by `MPI_Comm_dup`. Collective.
    ///
    /// Drop it before MPI ends, as that crate demands. See [`adopt`](Self::adopt) on blocking calls.
    pub fn to_communicator(&self) -> Result<SimpleCommunicator, Error> {
        let mut operation = Operation::begin(self, "to_communicator")?;
        operation.trace(&"()", 0);
        operation.agree(Call::default(), Ok(0))?;
        operation.check(operation.wire().comm.lend())
    }
}
