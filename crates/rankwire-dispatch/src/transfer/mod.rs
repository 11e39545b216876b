//! Heads and bodies on their way: the state machines that the scheduler drives.

pub(crate) mod endpoint;
pub(crate) mod head;
pub(crate) mod link;
mod matching;
mod parts;
mod pool;
pub(crate) mod receiving;
pub(crate) mod sending;
pub(crate) mod target;
