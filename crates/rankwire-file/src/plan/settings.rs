//! The tuning of collective I/O for one open file.

use crate::hosts::Hosts;
use crate::options::Options;

/// Enough to fill a host's link to a parallel file system, and few enough to spare its servers.
const AGGREGATORS_PER_HOST: usize = 4;

/// The options, with their defaults filled in. They are the same on every member.
#[derive(Debug)]
pub(crate) struct Settings {
    /// The rank of the aggregator of each file domain.
    pub(crate) aggregators: Vec<usize>,
    /// The size of the collective buffer.
    pub(crate) buffer: usize,
    pub(crate) stripe: u64,
    pub(crate) always_exchange: bool,
    /// Whether the file is on a local file system for every member.
    pub(crate) local: bool,
}

impl Settings {
    pub(crate) fn new(options: &Options, hosts: &Hosts, local: bool) -> Self {
        // For a local file, the buffer should fit in the processor's cache. For a remote one, it
        // should be large enough to hide the latency of a request to the server.
        let (per_host, buffer, stripe) = match local {
            true => (usize::MAX, 1 << 20, 4 << 10),
            false => (AGGREGATORS_PER_HOST, 4 << 20, 1 << 20),
        };
        Self {
            aggregators: hosts
                .spread(options.aggregators.unwrap_or_else(|| hosts.count_at_most(per_host))),
            buffer: options.buffer.unwrap_or(buffer),
            stripe: options.stripe.unwrap_or(stripe),
            always_exchange: options.always_exchange,
            local,
        }
    }
}
