//! Where the members of a group run.

use rustc_hash::FxHashMap;

/// The hosts of a group's members, numbered from 0 in the order of their lowest ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hosts {
    hosts: Vec<usize>,
    local_ranks: Vec<usize>,
    count: usize,
}

impl Hosts {
    /// From one number per member, in rank order, that is equal for those on one host.
    pub fn new(identities: impl IntoIterator<Item = u64>) -> Self {
        let mut seen: FxHashMap<u64, (usize, usize)> = FxHashMap::default();
        let place = |identity: u64| {
            let next_host = seen.len();
            let (host, members) = seen.entry(identity).or_insert((next_host, 0));
            (*host, std::mem::replace(members, *members + 1))
        };
        let (hosts, local_ranks) = identities.into_iter().map(place).unzip();
        Self { hosts, local_ranks, count: seen.len() }
    }

    /// The number of hosts.
    pub fn count(&self) -> usize {
        self.count
    }

    /// For each member, how many lower ranks share its host.
    pub fn local_ranks(&self) -> &[usize] {
        &self.local_ranks
    }

    /// The host of `rank`.
    pub fn of(&self, rank: usize) -> usize {
        self.hosts[rank]
    }

    /// The members on the host of `rank`, itself included.
    pub(crate) fn ranks_with(&self, rank: usize) -> Vec<usize> {
        (0..self.hosts.len()).filter(|&other| self.hosts[other] == self.hosts[rank]).collect()
    }

    /// The lowest member of each host.
    pub(crate) fn lowest_ranks(&self) -> Vec<usize> {
        (0..self.hosts.len()).filter(|&rank| self.local_ranks[rank] == 0).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranks_may_be_dealt_to_hosts_in_any_order() {
        let hosts = super::Hosts::new([7, 7, 3, 7, 9, 3]);
        assert_eq!((hosts.count(), hosts.local_ranks()), (3, &[0, 1, 0, 2, 0, 1][..]));
        assert_eq!([1, 4].map(|rank| hosts.ranks_with(rank)), [vec![0, 1, 3], vec![4]]);
        assert_eq!(hosts.lowest_ranks(), [0, 2, 4]);
    }
}
