//! A channel: the two communicators of a group, with its mailbox and its queue of collectives.

mod background;
mod carrier;
pub(crate) mod close;
mod direct;
pub(crate) mod mailbox;
pub(crate) mod message;
mod pending;
pub(crate) mod placement;
pub(crate) mod pool;
pub(crate) mod queue;
pub(crate) mod reuse;
pub(crate) mod side;
pub(crate) mod state;
