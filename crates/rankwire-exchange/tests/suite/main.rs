//! Plans on real MPI, against models in which every rank computes the whole result.

mod ghosts;
mod halo;
mod lifetime;
mod migration;
mod remap;
mod support;
