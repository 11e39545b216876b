//! Communicators of the `mpi` crate.

use std::ffi::c_int;

use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::traits::FromRaw;
use rankwire_datatype::lifetime::ensure_running;
use rankwire_datatype::{call, ffi};

use super::comm::Comm;
use super::request::Request;
use crate::error::ErrorKind;
use crate::progress::wait::wait;

impl Comm {
    /// A duplicate of `foreign`, by `MPI_Comm_idup`, so that pending work advances. Collective.
    pub(crate) fn adopt(foreign: &(impl Communicator + ?Sized)) -> Result<Self, ErrorKind> {
        ensure_running()?;
        let (foreign, mut inter) = (foreign.as_raw(), 0);
        // SAFETY: MPI is running, and the handle is live while it is borrowed.
        unsafe { call!(MPI_Comm_test_inter(foreign, &mut inter)) }?;
        if inter != 0 {
            return Err(ErrorKind::InvalidArgument("an intercommunicator is no group".to_owned()));
        }
        Self::create(|new| {
            // SAFETY: as above, and `new` outlives the wait.
            let request =
                Request::start(|request| unsafe { call!(MPI_Comm_idup(foreign, new, request)) })?;
            wait(&"adopt", |_| request.test().then_some(()));
            Ok(())
        })
    }

    /// A duplicate for the `mpi` crate. Collective.
    pub(crate) fn lend(&self) -> Result<SimpleCommunicator, ErrorKind> {
        let raw = self.duplicate()?.raw()?;
        // SAFETY: the duplicate is a live intracommunicator that nobody else owns. That crate
        // discards return codes, so its errors must be fatal.
        unsafe {
            call!(MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_ARE_FATAL))?;
            Ok(SimpleCommunicator::from_raw(raw))
        }
    }

    /// The rank in `MPI_COMM_WORLD` of each member.
    pub(crate) fn world_ranks(&self) -> Result<Vec<usize>, ErrorKind> {
        let (comm, size) = (self.raw()?, self.size as c_int);
        let ranks: Vec<c_int> = (0..size).collect();
        let mut translated = ranks.clone();
        // SAFETY: both arrays hold `size` entries, and each group is freed once.
        unsafe {
            let (mut own, mut world) = (ffi::RSMPI_GROUP_NULL, ffi::RSMPI_GROUP_NULL);
            call!(MPI_Comm_group(comm, &mut own))?;
            call!(MPI_Comm_group(ffi::RSMPI_COMM_WORLD, &mut world))?;
            call!(MPI_Group_translate_ranks(
                own,
                size,
                ranks.as_ptr(),
                world,
                translated.as_mut_ptr()
            ))?;
            call!(MPI_Group_free(&mut own))?;
            call!(MPI_Group_free(&mut world))?;
        }
        let outside =
            |_| ErrorKind::InvalidArgument("a member is not in MPI_COMM_WORLD".to_owned());
        translated.into_iter().map(|rank| usize::try_from(rank).map_err(outside)).collect()
    }
}
