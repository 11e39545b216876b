//! Scattered file reads and writes in few system calls.
