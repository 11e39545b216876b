//! Creating groups over a parent.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::engine::agreement::Call;
use crate::engine::close::Channel;
use crate::operation::Operation;
use crate::rank_list::RankList;
use crate::{Error, Group, Members, members};

/// How many ranks a group of a [`partition`](Group::partition) takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Share {
    /// This many.
    Ranks(usize),
    /// All that the other groups leave, which must be one at least.
    Rest,
}

/// The name of a new group, and its members as ranks of the parent.
type Roster = (String, Vec<usize>);

impl Group {
    /// Creates groups from the next ranks that no earlier partition of this group has assigned, by
    /// `MPI_Comm_split`. Collective.
    ///
    /// Ranks stay assigned for as long as this group lives. To deal them out anew, partition a
    /// [`subgroup`](Self::subgroup) of all of them.
    ///
    /// ```no_run
    /// # fn roles(world: &rankwire_group::Group) -> anyhow::Result<()> {
    /// use rankwire_group::Share;
    ///
    /// let [source, writers] =
    ///     world.partition([("source", Share::Ranks(1)), ("writers", Share::Rest)])?;
    /// if writers.is_member() {
    ///     writers.barrier()?;
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If a name is taken, there are too few ranks, or more than one group takes the rest.
    pub fn partition<const N: usize>(
        &self,
        shares: [(&str, Share); N],
    ) -> Result<[Self; N], Error> {
        let mut operation = Operation::begin(self, "partition")?;
        let assigned = &operation.channel().assigned;
        let ranges = deal(&shares, assigned.get()..self.size());
        let check = ranges.as_ref().map_err(Clone::clone).and_then(|_| {
            let mut names = BTreeSet::new();
            shares.iter().try_for_each(|&(name, _)| match names.insert(name) {
                true => members::check_unused(name),
                false => Err(format!("the name {name:?} is given twice")),
            })
        });
        agree(&mut operation, &format!("{shares:?}"), check)?;
        let ranges = ranges.unwrap_or_default();
        let end = ranges.last().map_or(assigned.get(), |last| last.end);
        let rosters =
            shares.iter().zip(ranges).map(|(share, range)| (share.0.into(), range.collect()));
        let groups = self.found(&mut operation, rosters.collect())?;
        assigned.set(end);
        Ok(std::array::from_fn(|index| groups[index].clone()))
    }

    /// Creates a group of these ranks of this group, in this order, by `MPI_Comm_split`.
    /// Collective, with the same list on every member. It may overlap other groups.
    ///
    /// # Errors
    ///
    /// If the name is taken, or a rank is out of range or listed twice.
    pub fn subgroup(
        &self,
        name: &str,
        ranks: impl IntoIterator<Item = usize>,
    ) -> Result<Self, Error> {
        // A longer list is wrong anyway, and may be endless.
        let ranks: Vec<usize> = ranks.into_iter().take(self.size() + 1).collect();
        let mut operation = Operation::begin(self, "subgroup")?;
        let mut listed = vec![false; self.size()];
        let check = ranks.iter().try_for_each(|&rank| match listed.get_mut(rank) {
            None => Err(format!("there is no rank {rank} in a group of {}", self.size())),
            Some(true) => Err(format!("rank {rank} is listed twice")),
            Some(seen) => {
                *seen = true;
                Ok(())
            }
        });
        let detail = format!("{name:?}, {:#}", RankList(&ranks));
        agree(&mut operation, &detail, check.and_then(|()| members::check_unused(name)))?;
        Ok(self.found(&mut operation, vec![(name.to_owned(), ranks)])?.remove(0))
    }

    /// Creates a group for each colour, named `name/colour`, by `MPI_Comm_split`. Collective.
    ///
    /// Members are ordered by `key`, and then by their rank here. A rank gets the group of its
    /// colour, or `none` if it gives no colour. It can [`lookup`](Self::lookup) all of them.
    ///
    /// # Errors
    ///
    /// If the name is taken.
    pub fn split(
        &self,
        name: &str,
        colour: impl Into<Option<usize>>,
        key: usize,
    ) -> Result<Self, Error> {
        let colour: Option<usize> = colour.into();
        let mut operation = Operation::begin(self, "split")?;
        agree(&mut operation, &format!("{name:?}"), members::check_unused(name))?;
        let choice = [usize::from(colour.is_some()), colour.unwrap_or(0), key];
        // SAFETY: all members have just agreed on this call, and each gives one element.
        let choices = unsafe { operation.agreed() }.all_gather(&[choice])?;
        let mut by_colour: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (rank, &[_, colour, _]) in
            choices.iter().enumerate().filter(|(_, choice)| choice[0] == 1)
        {
            by_colour.entry(colour).or_default().push(rank);
        }
        let rosters = by_colour.into_iter().map(|(colour, mut ranks)| {
            ranks.sort_by_key(|&rank| choices[rank][2]);
            (format!("{name}/{colour}"), ranks)
        });
        let groups = self.found(&mut operation, rosters.collect())?;
        Ok(groups.into_iter().find(Self::is_member).unwrap_or_else(|| self.none_group()))
    }

    /// Makes and registers disjoint groups that all members have agreed on.
    fn found(
        &self,
        operation: &mut Operation<'_>,
        rosters: Vec<Roster>,
    ) -> Result<Vec<Self>, Error> {
        let wire = operation.wire();
        let own = rosters.iter().find_map(|(name, ranks)| {
            // The colour is the first member's rank, which always fits an `int`.
            ranks.iter().position(|&rank| rank == wire.rank()).map(|key| (name, (ranks[0], key)))
        });
        let opened = wire.comm.split(own.map(|(_, place)| place)).and_then(|comm| {
            comm.zip(own).map(|(comm, (name, _))| Channel::open(name, comm)).transpose()
        });
        // The members of one group can run out of communicators while the other ranks do not.
        let failure = opened.as_ref().err().map(ToString::to_string);
        operation.agree(Call::default(), failure.as_deref().map_or(Ok(0), Err))?;

        let (mut channel, world_ranks) = (operation.check(opened)?, self.members().world_ranks());
        let groups = rosters.into_iter().map(|(name, ranks)| {
            let members =
                Members::new(&name, ranks.iter().map(|&rank| world_ranks[rank]).collect());
            members::register(&members);
            Self::new(members, channel.take_if(|_| ranks.contains(&wire.rank())))
        });
        Ok(groups.collect())
    }
}

fn agree(
    operation: &mut Operation<'_>,
    detail: &str,
    check: Result<(), String>,
) -> Result<(), Error> {
    let offer = check.as_ref().map(|()| 0).map_err(String::as_str);
    operation.agree(Call { detail, ..Call::default() }, offer)?;
    operation.trace(&detail, 0);
    Ok(())
}

/// The ranks of each share, taken in order from `free`.
fn deal(shares: &[(&str, Share)], free: Range<usize>) -> Result<Vec<Range<usize>>, String> {
    let rests = shares.iter().filter(|(_, share)| *share == Share::Rest).count();
    if rests > 1 {
        return Err("only one group can take the rest of the ranks".to_owned());
    }
    let least = |share: Share| if let Share::Ranks(count) = share { count } else { 1 };
    let needed = shares.iter().map(|&(_, share)| least(share)).fold(0, usize::saturating_add);
    let Some(spare) = free.len().checked_sub(needed) else {
        let hint = match free.start {
            0 => "",
            _ => " after earlier partitions; partition a new `subgroup` to assign ranks again",
        };
        let free = free.len();
        return Err(format!(
            "too few ranks: the groups need {needed}, with {free} unassigned{hint}"
        ));
    };
    let mut end = free.start;
    let next = |&(_, share): &(&str, Share)| {
        let start = end;
        end += least(share) + if share == Share::Rest { spare } else { 0 };
        start..end
    };
    Ok(shares.iter().map(next).collect())
}

/// A private twin of `group`, with its name, members and label. Collective: `detail` must be equal
/// on all members, and `check` must pass on all.
pub fn duplicate(
    group: &Group,
    name: &'static str,
    (detail, check): (&str, Result<(), String>),
) -> Result<Group, Error> {
    let mut operation = Operation::begin(group, name)?;
    agree(&mut operation, detail, check)?;
    let parent = &operation.wire().comm;
    let channel = parent.duplicate().and_then(|comm| Channel::open(group.name(), comm));
    let mut twin = Group::new(group.members().clone(), Some(operation.check(channel)?));
    twin.label.clone_from(&group.label);
    Ok(twin)
}
