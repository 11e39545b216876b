//! Where the members run, and whether their locks reach each other.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use rankwire_group::{Group, Op};
use rankwire_sieve::{Lock, SievedFile};
use rustc_hash::FxHashMap;

use crate::agreement::{ROOT, agree};
use crate::error::Error;

/// The probe locks a byte in the second half of the largest file, where no write will wait for it.
const PROBE_AREA: u64 = 1 << 62;

/// The hosts of a group's members.
#[derive(Debug)]
pub(crate) struct Hosts {
    /// Each member's rank within its host.
    local_ranks: Vec<usize>,
    count: usize,
}

impl Hosts {
    /// From the name of each member's host, in rank order.
    pub(crate) fn new<'a>(names: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut taken: FxHashMap<&[u8], usize> = FxHashMap::default();
        let next_local_rank = |name| {
            let taken = taken.entry(name).or_default();
            std::mem::replace(taken, *taken + 1)
        };
        Self { local_ranks: names.map(next_local_rank).collect(), count: taken.len() }
    }

    /// The number of members, counting at most `per_host` on each host.
    pub(crate) fn count_at_most(&self, per_host: usize) -> usize {
        self.local_ranks.iter().filter(|&&local_rank| local_rank < per_host).count()
    }

    /// Picks at most `count` ranks round-robin over the hosts, and returns them in ascending order.
    pub(crate) fn spread(&self, count: usize) -> Vec<usize> {
        let mut ranks: Vec<usize> = (0..self.local_ranks.len()).collect();
        radsort::sort_by_key(&mut ranks, |&rank| self.local_ranks[rank]);
        ranks.truncate(count);
        radsort::sort(&mut ranks);
        ranks
    }
}

/// The result of testing the root's lock from the other members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Probe {
    /// Whether every host of the group saw it.
    pub(crate) locks_work: bool,
    /// Whether locks exclude writers on every host.
    pub(crate) global: bool,
    /// Whether this member missed a lock that it would have seen on the same local file.
    pub(crate) other_file: bool,
}

/// Has the root lock one byte, and the others look for that lock. Collective.
///
/// Locks can succeed and yet exclude only one host, so only a conflict proves anything. On a file
/// system that is not `local`, one member of each host looks, to spare the lock server.
pub(crate) fn probe_locks(
    group: &Group,
    name: &'static str,
    file: &mut SievedFile,
    hosts: &Hosts,
    local: bool,
) -> Result<Probe, Error> {
    let rank = group.rank()?;
    let mut access = file.access();
    // Any other lock would mislead the probe or hold it up. Other probes are at other bytes.
    let mut spot = [PROBE_AREA + RandomState::new().hash_one(()) % (PROBE_AREA / 2)];
    let byte = |offset: u64| -> Range<u64> { offset..offset + 1 };
    let locked = rank == ROOT
        && access.is_locked_by_another(byte(spot[0])).is_ok_and(|locked| !locked)
        && access.lock(byte(spot[0]), Lock::Exclusive).unwrap_or(false);
    spot[0] *= u64::from(locked);
    group.broadcast(ROOT, &mut spot)?;

    let (held, looks) = (spot[0] > 0, rank != ROOT && (local || hosts.local_ranks[rank] == 0));
    let mut is_locked = |offset: u64| access.is_locked_by_another(byte(offset)).ok();
    let missed = held && looks && is_locked(spot[0]) != Some(true);
    let misled = held && looks && !local && is_locked(spot[0] + 1) != Some(false);
    let mut doubts = [u8::from(!held || missed || misled)];
    group.all_reduce(&mut doubts, Op::Max)?;
    agree(group, name, access.finish())?;
    let locks_work = doubts == [0];
    Ok(Probe {
        locks_work,
        global: local || (hosts.count > 1 && locks_work),
        other_file: local && missed,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aggregators_are_spread_over_hosts_however_ranks_are_placed() {
        let hosts = Hosts::new(b"aaabbcab".chunks(1));
        assert_eq!(hosts.spread(2), [0, 3]);
        assert_eq!(hosts.spread(3), [0, 3, 5]);
        assert_eq!(hosts.spread(hosts.count_at_most(2)), [0, 1, 3, 4, 5]);
        assert_eq!(hosts.spread(99), [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}
