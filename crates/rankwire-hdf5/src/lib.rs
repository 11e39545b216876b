//! HDF5 files and time series, written and read by all ranks of a group.
//!
//! A [`Series`] holds the steps of a simulation. With no further work it opens in h5py, xarray,
//! netCDF4-python, ParaView's reader and the openPMD tools.
//!
//! ```
//! use rankwire_hdf5::layout::{Selection, Slicer};
//! use rankwire_hdf5::{Hdf5File, Series};
//!
//! # fn main() -> std::process::ExitCode {
//! rankwire_hdf5::group::run(|world| -> anyhow::Result<()> {
//! #   let folder = tempfile::tempdir()?;
//! #   let path = folder.path().join("run.h5");
//!     let shape = [32, 48, 64];
//!     let block = Slicer::balanced(shape, world.size())?.block(world.rank()?);
//!     let part = Selection::subarray::<f64>(shape, block)?.with_ghosts(1)?;
//!     let mut rho = vec![1.2; part.memory_len()];
//!     let positions = vec![[0.5, 1.5, 2.5]; 100];
//!
//!     let mut series = Series::create(world, &path)?;
//!     let mut step = series.step(0.0)?;
//!     step.field("rho", &part, &rho).unit("kg/m3").write()?;
//!     step.particles("electrons").column("position", &positions).write()?;
//!     step.finish()?;
//!     series.close()?;
//!
//!     Hdf5File::open(world, &path)?.read_record_all("rho", 0, &part, &mut rho)?;
//!     Ok(())
//! })
//! # }
//! ```
//!
//! An [`Hdf5File`] is any HDF5 or NetCDF-4 file: groups, attributes and datasets by their paths.
//!
//! # How it works
//!
//! Rank 0 has the HDF5 library write the metadata and reserve the space. All ranks then move the
//! data with the collective engine of `rankwire-file`, which takes its options from the environment.
//! So a serial HDF5 is enough. Data that is compressed, or needs converting, is read by the library
//! on each rank.
//!
//! The metadata changes in atomic commits, through a journal. If a kill interrupts one, other
//! programs may need [`repair`] before they can open the file. This crate does not.
//!
//! # Building
//!
//! It links the system's HDF5, of version 1.10.3 or later, or the one that `HDF5_DIR` names. A
//! parallel HDF5 must be for the MPI that the program uses, or opening a file fails.

#![deny(unsafe_code)]

mod agreement;
mod definition;
mod element;
mod error;
mod ffi;
mod file;
mod metadata;
mod series;
mod session;
mod slabs;
mod store;
mod survey;
mod transfer;

pub use definition::Definition;
pub use error::{Error, ErrorKind};
pub use file::{Hdf5File, repair};
pub use metadata::catalog::Entry;
pub use rankwire_group as group;
pub use rankwire_layout as layout;
pub use series::{Axis, Field, Particles, Series, SeriesOptions, Step};
