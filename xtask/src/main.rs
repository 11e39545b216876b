//! Builds, tests and launches rankwire under each MPI.

fn main() {}
