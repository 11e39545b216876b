//! What the client and the aggregator of one exchange have in common.

use std::fmt::Display;

use rankwire_engine::{Operation, fail};
use rankwire_sieve::hooks::Direction;

use crate::plan::{Domains, FilePart};

/// The most shares that a client or an aggregator has in flight.
pub(super) const SHARES_IN_FLIGHT: usize = 32;
/// No further share starts once those in flight would fill this many collective buffers. With two,
/// the next round arrives while the current one is served.
const BUFFERS_IN_FLIGHT: u64 = 2;

/// The parameters of one two-phase read or write.
pub(crate) struct ExchangeContext<'a> {
    pub(crate) operation: Operation<'a>,
    pub(crate) direction: Direction,
    /// The rank of the aggregator of each file domain.
    pub(crate) aggregators: &'a [usize],
    pub(crate) domains: Domains,
    /// This rank's bytes of the file.
    pub(crate) part: &'a FilePart,
}

impl ExchangeContext<'_> {
    pub(super) fn rank(&self) -> usize {
        self.operation.rank()
    }

    /// Whether another share may start while `shares` shares, of `bytes` in total, are in flight.
    pub(super) fn has_room(&self, shares: usize, bytes: u64) -> bool {
        shares < SHARES_IN_FLIGHT && bytes < BUFFERS_IN_FLIGHT * self.domains.buffer()
    }
}

/// Ends the job on a failure of MPI or of the protocol, after which peers would wait for ever.
pub(super) fn or_fail<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|cause| fail(&format_args!("collective I/O: {cause}")))
}
