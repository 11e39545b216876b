//! Which message may move when. Nothing here calls MPI.
//!
//! MPI searches its queues from the front, so their length must not grow with the number of pending
//! messages. Heads leave them at once, through the matcher. Bodies are kept out of them: only a few
//! to each destination follow their heads unasked, and the others wait until the receiver, having
//! matched the head, calls for them. It calls for a few at a time.

mod outbox;
mod ticket;
mod turns;

pub(crate) use outbox::{Cleared, Outbox};
pub(crate) use ticket::Ticket;
pub(crate) use turns::Turns;

/// The bodies between two ranks that may be on their way unasked, and also those on call.
const BODIES_AT_ONCE: usize = 16;

#[cfg(test)]
mod tests;
