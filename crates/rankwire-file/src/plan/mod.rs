//! Who sends which bytes to whom, and in what order. Nothing here uses MPI or a disk.
//!
//! A *window* is the part of a domain between two multiples of the buffer size, and a *round* is an
//! aggregator's work on one window. A *share* is what one rank has in one window.
//!
//! Members announce only their first share of each domain. Every share then announces the next, so
//! an aggregator always knows its next round and who is in it, and nobody waits for an empty one.

mod crowd;
mod domains;
mod order;
mod part;
#[cfg(test)]
mod tests;

pub(crate) use crowd::Crowd;
pub(crate) use domains::{Domains, Settings};
pub(crate) use order::{Itinerary, Round, Schedule};
pub(crate) use part::{Part, Share};
