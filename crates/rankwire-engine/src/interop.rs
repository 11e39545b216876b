//! Living beside the `mpi` crate.

use mpi::topology::{Communicator, SimpleCommunicator};

use crate::channel::close::{self, OpenChannel};
use crate::channel::reuse;
use crate::error::{Error, ErrorKind};
use crate::ffi::comm::Comm;
use crate::handle::Handle;
use crate::members::Members;
use crate::operation::Operation;
use crate::process;
use crate::progress::wait::wait;
use crate::protocol::proposal::Call;

impl Handle {
    /// A group with the members of a communicator of the `mpi` crate. Collective over them.
    pub fn adopt(name: &str, communicator: &(impl Communicator + ?Sized)) -> Result<Self, Error> {
        let adopt = || -> Result<Self, ErrorKind> {
            close::attach()?;
            if process::with(|process| process.refuses_calls.get()) {
                return Err(ErrorKind::Reentered);
            }
            let comm = Comm::adopt(communicator)?;
            let members = Members::new(name, comm.world_ranks()?);
            let spare = reuse::take_spare(&members, &"adopt");
            let barrier = comm.start_barrier()?;
            wait(&"adopt", |_| barrier.test().then_some(()));
            let Some(pair) = spare else { return Self::on_new(members, comm) };
            let channel = OpenChannel::on(pair, name);
            comm.free().map(|()| Self::new(members, Some(channel)))
        };
        adopt().map_err(|kind| Error::new(format_args!("group {name:?}, adopt"), kind))
    }

    /// A duplicate of the group's communicator for the `mpi` crate. Collective.
    pub fn to_communicator(&self) -> Result<SimpleCommunicator, Error> {
        let mut operation = Operation::begin(self, "to_communicator")?;
        operation.trace(&"()", 0);
        operation.agree(Call::default(), Ok(0))?;
        operation.check(operation.comm().lend())
    }
}
