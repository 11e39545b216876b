//! HDF5 files and series on real MPI, checked from outside with h5py, netCDF4-python and xarray.

mod attributes;
mod datasets;
mod foreign;
mod refusals;
mod restarts;
mod sample;
mod series;
mod support;
mod traits;
