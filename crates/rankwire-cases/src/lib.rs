//! What the benchmarks measure: layouts, payloads and access patterns, with the checks of results.
//!
//! `cargo bench` runs these cases under criterion, from this package's `benches`. The suites of
//! `rankwire-benches` run the same cases beside MPI's own ways. Nothing here needs MPI.

#![forbid(unsafe_code)]

pub mod layouts;
pub mod packing;
pub mod patterns;
pub mod payloads;
pub mod testbed;
