//! Reusing the communicators of closed channels, and freeing those that pile up.
//!
//! `MPI_Comm_free` may wait for the other members, so a close, which runs in the background, cannot
//! call it. And Intel MPI on libfabric never gives back a communicator on which a matched receive
//! has run. So a closed channel's pair waits for the next channel of the same members.

use std::fmt::Display;
use std::rc::Rc;

use super::pool::Pair;
use super::state::Channel;
use crate::error::ErrorKind;
use crate::ffi::comm::Comm;
use crate::lifecycle::failure::OrFail;
use crate::members::Members;
use crate::process;
use crate::progress::wait::wait;
use crate::protocol::proposal::{Call, Proposal, Totals};

/// A rank with more spare pairs than this has its next collective free them. MPICH has 1,023 in all.
const MOST_SPARE: usize = 128;
/// So many are kept then for the members of that collective's group.
pub(crate) const KEPT: usize = 64;

/// The pairs of `members` whose channels all of them have dropped. All must be in this call.
fn dropped_by_all(members: &[usize], awaited: &dyn Display) -> Vec<Rc<Pair>> {
    let pairs = process::with(|process| process.pool.borrow().by_members.get(members).cloned());
    let Some(pairs) = pairs else { return Vec::new() };
    let mut dropped: Vec<u8> = pairs.iter().map(|pair| pair.close().is_some().into()).collect();
    // SAFETY: all members have the same pairs, and the wait ends only when the request is done.
    let request = unsafe { pairs[0].side.start_and(&raw mut dropped[..]) }.or_fail();
    wait(awaited, |_| request.test().then_some(()));
    pairs.into_iter().zip(dropped).filter(|&(_, all)| all == 1).map(|(pair, _)| pair).collect()
}

/// Finishes the close on a pair that all members have dropped, and takes the pair.
fn claim(pair: &Pair, awaited: &dyn Display) {
    if let Some(close) = process::with(|process| process.pool.borrow_mut().claim(pair)) {
        wait(awaited, |_| close.advance().then_some(()));
    }
}

/// A new pair around `main`, a communicator of `members`. Collective over them.
pub(crate) fn new_pair(main: Comm, members: &Members) -> Result<Rc<Pair>, ErrorKind> {
    process::with(|process| {
        process.pool.borrow().pair_around(main, members.world_ranks(), &process.shared_memory)
    })
}

/// A pair for a new channel of `members`, if they have a spare one. All must be in this call.
///
/// Other members may still be closing its last channel, so a barrier must come before any message.
pub(crate) fn take_spare(members: &Members, awaited: &dyn Display) -> Option<Rc<Pair>> {
    let pair = dropped_by_all(members.world_ranks(), awaited).into_iter().next()?;
    claim(&pair, awaited);
    Some(pair)
}

/// Whether this rank has too many spare pairs, and has dropped a channel since `channel` last tried
/// to free them.
#[inline]
pub(crate) fn wants_reclaim(channel: &Channel) -> bool {
    let drops = process::with(|process| process.pool.borrow().drops_if_over(MOST_SPARE));
    drops.is_some_and(|drops| channel.reclaimed_at.replace(drops) != drops)
}

/// What to add to the error of a creation that MPI has refused.
pub(crate) fn remedy() -> &'static str {
    match process::with(|process| process.pool.borrow().drops_if_over(MOST_SPARE)) {
        Some(_) => "; dropped groups keep communicators until a collective of all their members",
        None => "",
    }
}

/// Frees the spare pairs whose members all belong to `group`, except `kept` of the group's own.
/// All members of `group`, whose channel this is, must be in this call.
#[cold]
pub(crate) fn reclaim(channel: &Channel, group: &Members, kept: usize, awaited: &dyn Display) {
    let lists: Vec<Vec<usize>> = process::with(|process| {
        let is_within = |list: &&Vec<usize>| list.iter().all(|&rank| group.contains(rank));
        process.pool.borrow().by_members.keys().filter(is_within).cloned().collect()
    });
    let mut surplus: Vec<Rc<Pair>> = Vec::new();
    for list in lists {
        let kept = if list == group.world_ranks() { kept } else { 0 };
        surplus.extend(dropped_by_all(&list, awaited).into_iter().skip(kept));
    }
    surplus.iter().for_each(|pair| claim(pair, awaited));
    // A free may block, so no member may still need this one to finish a close.
    let barrier = Proposal::new("reclaim", Call::default(), Ok(Totals::default()));
    channel.agree(&barrier, awaited).map_err(|rejection| rejection.kind).or_fail();
    surplus.iter().try_for_each(|pair| pair.free()).or_fail();
    process::with(|process| process.pool.borrow_mut().remove_freed());
}
