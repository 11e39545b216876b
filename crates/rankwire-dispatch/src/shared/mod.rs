//! A dispatcher for many threads. They encode their values, and pass jobs to MPI's thread.
//!
//! ```text
//! any thread                         MPI's thread, in `serve`
//!   |------- Start: a receive --------->|  posts it
//!   |<------ reply: the envelope -------|  the value has arrived in the thread's target
//! takes the reply, and the value        |  keeps the message as it came
//!   |------- Forget ------------------->|  lets go of it; had the reply not been taken, puts it back
//! ```
//!
//! A blocking call cannot be given up, so it needs no `Forget`.

mod call;
mod handle;
mod job;
mod pending;
mod probed;
mod probing;
mod serve;
mod server;

pub use handle::SharedDispatcher;
pub use pending::SharedPending;
pub use probed::ProbedMessage;
