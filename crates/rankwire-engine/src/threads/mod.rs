//! MPI's thread as a server of other threads. They push jobs onto a queue, and wait for replies.
//!
//! The queue and the reply are all that the threads share. `tests/interleavings.rs` builds their
//! files on `loom`, with a `sync` of its own.

pub(crate) mod diagnostic;
mod pace;
pub(crate) mod queue;
pub(crate) mod reply;
pub(crate) mod serve;
mod sync;
