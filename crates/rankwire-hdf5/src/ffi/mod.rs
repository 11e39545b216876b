//! All calls to the HDF5 library, behind safe functions.

#![allow(unsafe_code)]

mod attribute;
mod call;
mod dataset;
mod datatype;
mod driver;
mod driver_class;
mod file;
mod linkage;
mod object;
mod space;

pub(crate) use dataset::{Allocation, Dataset, Recipe, Storage};
pub(crate) use file::File;
pub(crate) use object::{Object, Reference};
pub(crate) use space::{Extent, Region, byte_count};
