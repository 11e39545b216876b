//! Living beside the `mpi` crate.

use mpi::topology::{Communicator, SimpleCommunicator};
use rankwire_engine::{Error, Handle};

use crate::group::Group;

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
        Handle::adopt(name, communicator).map(Self::from)
    }

    /// A duplicate of this group's communicator for the `mpi` crate, by `MPI_Comm_dup`. Collective.
    ///
    /// Drop it before MPI ends, as that crate demands. See [`adopt`](Self::adopt) on blocking calls.
    pub fn to_communicator(&self) -> Result<SimpleCommunicator, Error> {
        self.as_ref().to_communicator()
    }
}
