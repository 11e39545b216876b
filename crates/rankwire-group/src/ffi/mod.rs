//! The door to MPI. Every call of this crate is made here, and every return code is checked.

mod collective;
mod comm;
mod direct;
#[cfg(feature = "mpi-0_8")]
mod foreign;
mod message;
mod process;
mod span;

pub(crate) use collective::{Counts, Reduction};
pub(crate) use comm::Comm;
pub(crate) use direct::DirectReceive;
pub(crate) use message::Matched;
pub use message::Request;
pub(crate) use process::{abort, finalize, initialize, tag_bound, world_rank, world_size};
pub use process::{library_version, processor_name};
pub use span::Span;
