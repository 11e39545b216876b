//! Who sends which bytes to whom, and in what order. Nothing here uses MPI or a disk.
//!
//! A *window* is the part of a domain between two multiples of the buffer size, and a *round* is an
//! aggregator's work on one window. A *share* is what one rank has in one window.
//!
//! At the start, a rank announces only its first share of each domain. The descriptor of each share
//! announces the next one. So an aggregator always knows its next round and the ranks in it, and
//! skips the windows that no rank accesses.

mod domains;
mod interleave;
mod part;
mod schedule;
mod settings;
#[cfg(test)]
mod tests;

pub(crate) use domains::Domains;
pub(crate) use interleave::InterleavedRanks;
pub(crate) use part::{FilePart, Share};
pub(crate) use schedule::{AggregatorSchedule, ClientSchedule, RoundSummary, ScheduledShare};
pub(crate) use settings::Settings;
