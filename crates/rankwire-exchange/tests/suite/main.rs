//! Plans on real MPI, against models in which every rank computes the whole result.

mod exchanges;
mod ghosts;
mod halo;
mod migration;
mod remap;
mod support;
