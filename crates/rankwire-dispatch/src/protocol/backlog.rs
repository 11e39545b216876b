//! The bound on what a sender has sent and its receiver has not asked for.
//!
//! Both sides add up the same messages, the sender as it sends them and the receiver as its receives
//! match them. Each time that a sum passes a multiple of the bound, a *credit* is due: an empty message
//! from the receiver. So the sender knows how many will come, and posts a receive for each. While two
//! are due, it holds its messages back.

use rustc_hash::FxHashMap;

/// With so many credits due, the backlog is over the bound. With fewer, it is under twice the bound.
pub(super) const MOST_CREDITS_DUE: usize = 2;
/// What a message counts beyond its size, for the memory that MPI keeps for it.
const OVERHEAD: usize = 1 << 10;

/// For each peer, a sum of messages modulo the bound.
#[derive(Debug)]
pub(crate) struct Meter {
    bound: usize,
    sums: FxHashMap<usize, usize>,
}

impl Meter {
    pub(crate) fn new(bound: usize) -> Self {
        Self { bound: bound.clamp(1, isize::MAX as usize), sums: FxHashMap::default() }
    }

    pub(super) fn bound(&self) -> usize {
        self.bound
    }

    /// What a message of `size` bytes counts as.
    pub(super) fn cost(&self, size: usize) -> usize {
        size.saturating_add(OVERHEAD).min(self.bound)
    }

    /// Adds a message, and says whether that makes a credit due.
    pub(crate) fn add(&mut self, peer: usize, size: usize) -> bool {
        let cost = self.cost(size);
        let sum = self.sums.entry(peer).or_default();
        let is_due = *sum + cost >= self.bound;
        *sum = (*sum + cost) % self.bound;
        is_due
    }
}
