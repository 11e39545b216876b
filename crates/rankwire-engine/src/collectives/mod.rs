//! Collectives on slices and vectors. Each is an agreement that carries small data along, and then
//! for larger data the ordinary MPI call. A file has one operation, in its blocking and pending form.

mod all_to_all;
mod broadcast;
mod collective;
pub(crate) mod detached;
mod gather;
pub(crate) mod pending;
mod reduce;
mod scatter;
