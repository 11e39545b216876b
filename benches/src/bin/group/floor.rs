//! The collectives as a C program calls them: sizes known, in place, and nothing checked.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use mpi::topology::SimpleCommunicator;
use mpi::traits::AsRaw;
use rankwire_datatype::{call, ffi};
use rankwire_group::Group;

/// All ranks call each method together, with slices of one length.
pub struct Floor {
    communicator: SimpleCommunicator,
    ranks: usize,
}

impl Floor {
    pub fn new(group: &Group) -> Result<Self> {
        Ok(Self { communicator: group.to_communicator()?, ranks: group.size() })
    }

    pub fn sum(&self, data: &mut [f64]) -> Result<()> {
        let (count, data, comm) = (data.len() as c_int, data.as_mut_ptr().cast(), self.raw());
        // SAFETY: the slice holds `count` doubles on every rank.
        Ok(unsafe {
            let (place, double) = (ffi::RANKWIRE_IN_PLACE, ffi::RSMPI_DOUBLE);
            call!(MPI_Allreduce(place, data, count, double, ffi::RSMPI_SUM, comm))
        }?)
    }

    pub fn barrier(&self) -> Result<()> {
        // SAFETY: the communicator is live.
        Ok(unsafe { call!(MPI_Barrier(self.raw())) }?)
    }

    pub fn broadcast(&self, root: usize, data: &mut [f64]) -> Result<()> {
        let (count, data) = (data.len() as c_int, data.as_mut_ptr().cast());
        // SAFETY: the slice holds `count` doubles on every rank.
        Ok(unsafe { call!(MPI_Bcast(data, count, ffi::RSMPI_DOUBLE, root as c_int, self.raw())) }?)
    }

    pub fn all_gather(&self, own: &[f64], all: &mut [f64]) -> Result<()> {
        ensure!(all.len() == own.len() * self.ranks, "no room for every share");
        let (count, own, all) = (own.len() as c_int, own.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: every rank gives `count` doubles, and has room for all.
        Ok(unsafe {
            let double = ffi::RSMPI_DOUBLE;
            call!(MPI_Allgather(own, count, double, all, count, double, self.raw()))
        }?)
    }

    fn raw(&self) -> ffi::MPI_Comm {
        self.communicator.as_raw()
    }
}
