//! MPI's thread as a server of other threads. They push jobs onto a queue, and wait for replies.
//!
//! The queue and the reply are all that the threads share. Their tests run under `loom`:
//!
//! ```text
//! RUSTFLAGS="--cfg loom" cargo test -p rankwire-engine --lib --target-dir target/loom threads::
//! ```

pub(crate) mod queue;
pub(crate) mod reply;
pub(crate) mod serve;
mod sync;

#[cfg(all(test, loom))]
mod tests;
