//! The collectives of a group.

mod blocking;
mod hosts;
mod numbers;
mod pending;
