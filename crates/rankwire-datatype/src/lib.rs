//! Rust types and layouts as MPI datatypes.
