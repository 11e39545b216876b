//! Rust values of any size between MPI ranks.
