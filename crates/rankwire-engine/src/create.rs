//! Creating groups over a parent, and finding out where its members run.

use std::cell::Cell;
use std::rc::Rc;

use crate::channel::close::OpenChannel;
use crate::channel::pool::Pair;
use crate::channel::reuse;
use crate::error::{Error, ErrorKind};
use crate::ffi::comm::{Comm, SplitKey};
use crate::handle::Handle;
use crate::hosts::Hosts;
use crate::members::Members;
use crate::operation::Operation;
use crate::process;
use crate::protocol::proposal::{Call, Payload, Totals, hash};

/// The name of a new group, and its members as ranks of the parent.
#[derive(Clone, Debug)]
pub struct Roster {
    /// Its name.
    pub name: String,
    /// Its members, in order.
    pub ranks: Vec<usize>,
}

impl Operation<'_> {
    /// A private copy of the group, with its name, members and label, whose messages meet no others.
    /// Collective: `detail` must be equal on all members, and `check` must pass on all.
    pub fn duplicate(&mut self, detail: &str, check: Result<(), &str>) -> Result<Handle, Error> {
        self.agree(Call::detailed(detail), check.map(|()| 0))?;
        self.trace(&detail, 0);
        let (parent, comm) = (self.group, self.comm());
        let channel = self.open(Some(parent.members()), |_| comm.duplicate().map(Some))?;
        let mut copy = Handle::new(parent.members().clone(), channel);
        copy.label.clone_from(&parent.label);
        Ok(copy)
    }

    /// Makes and registers disjoint groups. Collective.
    ///
    /// # Safety
    ///
    /// All members have just agreed on this call, and have the same `rosters`.
    pub unsafe fn split(&mut self, rosters: &[Roster]) -> Result<Vec<Handle>, Error> {
        let (world_ranks, comm) = (self.group.members().world_ranks(), self.comm());
        let members_of = |Roster { name, ranks }: &Roster| {
            Members::new(name, ranks.iter().map(|&rank| world_ranks[rank]).collect())
        };
        let all: Vec<Members> = rosters.iter().map(members_of).collect();
        let own = rosters.iter().enumerate().find_map(|(colour, roster)| {
            Some(SplitKey { colour, key: roster.ranks.iter().position(|&rank| rank == comm.rank)? })
        });
        let split = |wanted: bool| comm.split(own.filter(|_| wanted));
        let mut channel = self.open(own.map(|own| &all[own.colour]), split)?;
        let groups = all.into_iter().enumerate().map(|(colour, members)| {
            process::with(|process| process.registry.borrow_mut().register(&members));
            Handle::new(members, channel.take_if(|_| own.is_some_and(|own| own.colour == colour)))
        });
        Ok(groups.collect())
    }

    /// A channel for the `members` of the group that this rank will belong to, if any. It runs on their
    /// spare communicators if they have some. If any group lacks those, all ranks call `make`, whose
    /// argument says whether this rank's group is such a one.
    fn open(
        &mut self,
        members: Option<&Members>,
        make: impl Fn(bool) -> Result<Option<Comm>, ErrorKind>,
    ) -> Result<Option<Rc<OpenChannel>>, Error> {
        let on_spare = |members: &Members| {
            reuse::take_spare(members, self).map(|pair| OpenChannel::on(pair, members.name()))
        };
        let mut channel = members.and_then(on_spare);
        let lacking = members.filter(|_| channel.is_none());
        let largest = process::with(|process| process.last_serial.get());
        let terms = Totals { largest, sum: lacking.is_some().into(), reclaim: false };
        // This is also the barrier that spare communicators need.
        let totals = self
            .propose(Call::default(), Ok(terms), Payload::Nothing)
            .map_err(|(report, _)| report)?;
        if totals.sum > 0 {
            let pair = |(comm, members): (Comm, &Members)| reuse::new_pair(comm, members);
            let make = || make(lacking.is_some())?.zip(lacking).map(pair).transpose();
            let made = self.agree_on_pair(make()).or_else(|_| {
                // MPI may have run out of communicators while spare ones wait for other members.
                reuse::reclaim(self.channel, self.group.members(), 0, self);
                self.agree_on_pair(make())
            })?;
            if let Some((pair, members)) = made.zip(lacking) {
                process::with(|process| {
                    process.pool.borrow_mut().add(members.world_ranks(), pair.clone())
                });
                channel = Some(OpenChannel::on(pair, members.name()));
            }
        }
        process::with(|process| process.last_serial.set(totals.largest + 1));
        Ok(channel.inspect(|channel| channel.serial.set(totals.largest + 1)))
    }

    /// The members of one group can run out of communicators while the other ranks do not.
    fn agree_on_pair(
        &mut self,
        made: Result<Option<Rc<Pair>>, ErrorKind>,
    ) -> Result<Option<Rc<Pair>>, Error> {
        let cause = made.as_ref().err().map(|cause| format!("{cause}{}", reuse::remedy()));
        let agreed = self.agree(Call::default(), cause.as_deref().map_or(Ok(0), Err));
        match (agreed, made) {
            (Err(report), Ok(Some(pair))) => self.check(pair.free()).and(Err(report)),
            (agreed, made) => agreed.and_then(|_| self.check(made)),
        }
    }

    /// A number for the group that is the same on all its members. It differs for any two groups
    /// that share a member and come from [`duplicate`](Self::duplicate) or [`split`](Self::split).
    pub fn serial(&self) -> u64 {
        self.channel.serial.get()
    }

    /// How many of the group's ranks partitions have assigned.
    pub fn assigned(&self) -> &Cell<usize> {
        &self.channel.assigned
    }

    /// Where the members run. Hosts without a name count as one.
    pub fn hosts(&self) -> Rc<Hosts> {
        Rc::clone(&self.channel.pair.placement.hosts)
    }

    /// Where the members run, if this one runs on the host `name`. Collective.
    pub fn hosts_as(&mut self, name: &str) -> Result<Rc<Hosts>, Error> {
        self.agree(Call::detailed("hosts"), Ok(0))?;
        // SAFETY: all members have just agreed on this call, and each gives one number.
        let all = self.check(unsafe { self.comm().all_gather(hash(0, name)) })?;
        Ok(Rc::new(Hosts::new(all)))
    }
}
