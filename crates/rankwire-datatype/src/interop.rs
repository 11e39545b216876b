//! Using a [`Datatype`] with the `mpi` crate.

use mpi::raw::AsRaw;

use crate::{Datatype, ffi};

// SAFETY: the handle is a committed datatype for as long as `self` lives and MPI runs. Once MPI
// has ended it has been freed, and the null datatype is given out in its place.
unsafe impl AsRaw for Datatype {
    type Raw = ffi::MPI_Datatype;

    fn as_raw(&self) -> Self::Raw {
        // SAFETY: a constant.
        crate::lifetime::ensure_running()
            .map_or(unsafe { ffi::RSMPI_DATATYPE_NULL }, |()| self.raw())
    }
}

impl mpi::datatype::Datatype for Datatype {}

impl mpi::datatype::UncommittedDatatype for Datatype {
    type DuplicatedDatatype = mpi::datatype::UserDatatype;
}
