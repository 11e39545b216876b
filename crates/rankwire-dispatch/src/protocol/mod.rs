//! Which message may move when. Nothing here calls MPI.
//!
//! A value over the threshold travels in two phases: a head to the receiver's mailbox, and a body on
//! the side communicator, under the head's ticket.
//!
//! MPI searches its queues from the front, so their length must not grow with the number of pending
//! messages. Heads leave them at once, through the matcher. Of the bodies to one destination, only
//! the first few hundred parts are *eager*, and follow their heads at once. Later bodies take a
//! *rendezvous*: they wait for a clear-to-send, which the receiver grants to a few at a time.
//!
//! ```text
//! sender                                        receiver
//!   |------ head, ticket 1, eager ---------------->|  matched; the value is sized
//!   |------ parts under tag 1 -------------------->|  straight into the value
//!   |       the last is synchronous: ticket 1 is free again
//!   |                                              |
//!   |------ head, ticket 300, rendezvous --------->|  queued until a receive matches it,
//!   |                                              |  and that waits for a grant
//!   |<----- clear-to-send 300 ---------------------|
//!   |------ parts under tag 300 ------------------>|
//! ```
//!
//! A synchronous send of a value without a body takes a rendezvous too, and ends with the
//! clear-to-send.
//!
//! A receiver that refuses a value, or closes, goes through the same steps and discards the parts.

pub(crate) mod backlog;
pub(crate) mod grants;
pub(crate) mod outbox;
pub(crate) mod ticket;

#[cfg(test)]
mod tests;
