//! Tests on several MPI ranks under plain cargo test.
