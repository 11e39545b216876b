//! One file shared by a group of MPI ranks, with collective I/O.
