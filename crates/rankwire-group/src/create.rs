//! Creating groups over a parent.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rankwire_engine::{Call, Error, Handle, Operation, RankList, Roster};

use crate::group::Group;

/// How many ranks a group of a [`partition`](Group::partition) takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Share {
    /// This many.
    Ranks(usize),
    /// All that the other groups leave, which must be one at least.
    Rest,
}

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
        let assigned = operation.assigned().get();
        let ranges = deal(&shares, assigned..self.size());
        let check = ranges.as_ref().map_err(Clone::clone).and_then(|_| {
            let mut names = BTreeSet::new();
            shares.iter().try_for_each(|&(name, _)| match names.insert(name) {
                true => Handle::check_unused(name),
                false => Err(format!("the name {name:?} is given twice")),
            })
        });
        agree(&mut operation, &format!("{shares:?}"), check)?;
        let ranges = ranges.unwrap_or_default();
        let end = ranges.last().map_or(assigned, |last| last.end);
        let roster = |(&(name, _), ranks): (&(&str, Share), Range<usize>)| Roster {
            name: name.to_owned(),
            ranks: ranks.collect(),
        };
        let rosters: Vec<Roster> = shares.iter().zip(ranges).map(roster).collect();
        // SAFETY: all members have agreed on the shares, and have assigned the same ranks before.
        let groups = unsafe { operation.split(&rosters) }?;
        operation.assigned().set(end);
        Ok(std::array::from_fn(|index| groups[index].clone().into()))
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
        agree(&mut operation, &detail, check.and_then(|()| Handle::check_unused(name)))?;
        // SAFETY: all members have agreed on the name and the ranks.
        Ok(unsafe { operation.split(&[Roster { name: name.to_owned(), ranks }]) }?.remove(0).into())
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
        agree(&mut operation, &format!("{name:?}"), Handle::check_unused(name))?;
        let choice = [usize::from(colour.is_some()), colour.unwrap_or(0), key];
        // SAFETY: all members have just agreed on this call, and each gives one element.
        let choices = Self::from(unsafe { operation.agreed() }).all_gather(&[choice])?;
        let mut by_colour: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (rank, &[_, colour, _]) in
            choices.iter().enumerate().filter(|(_, choice)| choice[0] == 1)
        {
            by_colour.entry(colour).or_default().push(rank);
        }
        let rosters = by_colour.into_iter().map(|(colour, mut ranks)| {
            ranks.sort_by_key(|&rank| choices[rank][2]);
            Roster { name: format!("{name}/{colour}"), ranks }
        });
        // SAFETY: all members have agreed on the name, and have gathered the same choices.
        let groups = unsafe { operation.split(&Vec::from_iter(rosters)) }?;
        Ok(groups
            .into_iter()
            .find(|group| group.rank().is_some())
            .unwrap_or_else(Handle::none)
            .into())
    }
}

fn agree(
    operation: &mut Operation<'_>,
    detail: &str,
    check: Result<(), String>,
) -> Result<(), Error> {
    let offer = check.as_ref().map(|()| 0).map_err(String::as_str);
    operation.agree(Call::detailed(detail), offer)?;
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
