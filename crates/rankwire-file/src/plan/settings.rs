//! The tuning of collective I/O for one open file.

use rankwire_engine::Hosts;

use crate::options::Options;

/// Enough to fill a host's link to a parallel file system, and few enough to spare its servers.
const AGGREGATORS_PER_HOST: usize = 4;

/// A file system that has no stripes or blocks of its own to report gives the size of a page.
const PAGE: u64 = 4 << 10;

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
    /// The settings for a file whose file system reports `block_size`, which is 0 if unknown.
    pub(crate) fn for_file(options: &Options, hosts: &Hosts, local: bool, block_size: u64) -> Self {
        let reported = (!local && block_size > PAGE).then_some(block_size);
        Self::new(&Options { stripe: options.stripe.or(reported), ..*options }, hosts, local)
    }

    pub(crate) fn new(options: &Options, hosts: &Hosts, local: bool) -> Self {
        // For a local file, the buffer should fit in the processor's cache. For a remote one, it
        // should be large enough to hide the latency of a request to the server.
        let (per_host, buffer, stripe) = match local {
            true => (usize::MAX, 1 << 20, 4 << 10),
            false => (AGGREGATORS_PER_HOST, 4 << 20, 1 << 20),
        };
        let by_default = || hosts.local_ranks().iter().filter(|&&local| local < per_host).count();
        Self {
            aggregators: spread(hosts, options.aggregators.unwrap_or_else(by_default)),
            buffer: options.buffer.unwrap_or(buffer),
            stripe: options.stripe.unwrap_or(stripe),
            always_exchange: options.always_exchange,
            local,
        }
    }
}

/// Picks at most `count` ranks round-robin over the hosts, and returns them in ascending order.
fn spread(hosts: &Hosts, count: usize) -> Vec<usize> {
    let mut ranks: Vec<usize> = (0..hosts.local_ranks().len()).collect();
    radsort::sort_by_key(&mut ranks, |&rank| hosts.local_ranks()[rank]);
    ranks.truncate(count);
    radsort::sort(&mut ranks);
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aggregators_are_spread_over_hosts_however_ranks_are_placed() {
        let hosts = Hosts::new(b"aaabbcab".map(u64::from));
        assert_eq!(spread(&hosts, 2), [0, 3]);
        assert_eq!(spread(&hosts, 3), [0, 3, 5]);
        assert_eq!(spread(&hosts, 5), [0, 1, 3, 4, 5]);
        assert_eq!(spread(&hosts, 99), [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}
