//! Whether the locks of the members reach each other.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use rankwire_engine::Hosts;
use rankwire_group::{Group, Op};
use rankwire_sieve::{Lock, SievedFile};

use crate::agreement::{ROOT, agree};
use crate::error::Error;

/// The probe locks a byte in the second half of the largest file, where no write will wait for it.
const PROBE_AREA: u64 = 1 << 62;

/// The result of testing the root's lock from the other members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Probe {
    /// Whether the root got its lock. If not, the probe shows nothing.
    pub(crate) held: bool,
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

    let (held, looks) = (spot[0] > 0, rank != ROOT && (local || hosts.local_ranks()[rank] == 0));
    let mut is_locked = |offset: u64| access.is_locked_by_another(byte(offset)).ok();
    let missed = held && looks && is_locked(spot[0]) != Some(true);
    let misled = held && looks && !local && is_locked(spot[0] + 1) != Some(false);
    let mut doubts = [u8::from(!held || missed || misled)];
    group.all_reduce(&mut doubts, Op::Max)?;
    agree(group, name, access.finish())?;
    let locks_work = doubts == [0];
    Ok(Probe {
        held,
        locks_work,
        global: local || (hosts.count() > 1 && locks_work),
        other_file: local && missed,
    })
}
