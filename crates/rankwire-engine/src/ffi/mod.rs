//! The door to MPI. Every call of the engine is made here, and every return code is checked.

pub(crate) mod alarm;
pub(crate) mod collective;
pub(crate) mod comm;
pub(crate) mod faults;
#[cfg(feature = "mpi-0_8")]
mod foreign;
pub(crate) mod library;
pub(crate) mod message;
pub(crate) mod operator;
pub(crate) mod padding;
pub(crate) mod parent;
pub(crate) mod query;
pub(crate) mod request;
pub(crate) mod span;
