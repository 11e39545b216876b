//! Atomic checkpoints that restart on any number of MPI ranks.
