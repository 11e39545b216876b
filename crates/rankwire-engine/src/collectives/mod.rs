//! Collectives on slices and vectors. Each is an agreement and then the ordinary MPI call.

mod all_to_all;
mod broadcast;
mod entry;
mod gather;
mod reduce;
mod scatter;
