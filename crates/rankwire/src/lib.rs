//! Structured data between MPI ranks and into shared files.
