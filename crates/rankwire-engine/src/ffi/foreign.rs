//! Communicators of the `mpi` crate.

use std::rc::Rc;

use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::traits::FromRaw;
use rankwire_datatype::lifetime::ensure_running;
use rankwire_datatype::{call, ffi};

use super::comm::Comm;
use super::parent::Parent;
use super::request::Request;
use crate::error::ErrorKind;
use crate::progress::wait::wait;
use crate::trace;

impl Comm {
    /// A duplicate of `foreign`, by `MPI_Comm_idup`, so that pending work advances. Collective.
    pub(crate) fn adopt(foreign: &(impl Communicator + ?Sized)) -> Result<Self, ErrorKind> {
        ensure_running()?;
        trace::read_switch()?;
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
}

impl Parent {
    /// `foreign` itself, which is kept alive.
    pub(crate) fn adopt(foreign: Rc<impl Communicator + 'static>) -> Result<Self, ErrorKind> {
        // SAFETY: a communicator is live until it is dropped, or MPI ends.
        unsafe { Self::new(foreign.as_raw(), Some(foreign)) }
    }
}
