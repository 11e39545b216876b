//! Who is in a group, and the registry of that by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::ErrorKind;

pub(crate) const ALL: &str = "all";
pub(crate) const SELF: &str = "self";
pub(crate) const NONE: &str = "none";

/// The name and the members of a group, as world ranks: their ranks in `all`.
///
/// Every rank of a group's parent has this, member or not. It holds no communicator, is cheap to
/// clone, and may be sent to other threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Members(Arc<Table>);

#[derive(Debug, PartialEq, Eq)]
struct Table {
    name: String,
    world_ranks: Vec<usize>,
    /// The group's ranks, sorted by their world rank.
    sorted: Vec<usize>,
}

impl Members {
    pub(crate) fn new(name: &str, world_ranks: Vec<usize>) -> Self {
        let mut sorted: Vec<usize> = (0..world_ranks.len()).collect();
        sorted.sort_by_key(|&rank| world_ranks[rank]);
        Self(Arc::new(Table { name: name.to_owned(), world_ranks, sorted }))
    }

    /// The name of the group.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.world_ranks.len()
    }

    /// The world rank of each member, in the order of their ranks in the group.
    pub fn world_ranks(&self) -> &[usize] {
        &self.0.world_ranks
    }

    /// Whether this world rank is a member.
    pub fn contains(&self, world_rank: usize) -> bool {
        self.group_rank(world_rank).is_some()
    }

    /// The world rank of a rank of the group, if the group has that rank.
    pub fn world_rank(&self, group_rank: usize) -> Option<usize> {
        self.0.world_ranks.get(group_rank).copied()
    }

    /// The rank in the group of a world rank, if that is a member.
    pub fn group_rank(&self, world_rank: usize) -> Option<usize> {
        let Table { world_ranks, sorted, .. } = &*self.0;
        let found = sorted.binary_search_by_key(&world_rank, |&rank| world_ranks[rank]);
        found.ok().map(|index| sorted[index])
    }
}

/// The groups that a process knows by name.
#[derive(Debug)]
pub(crate) struct Registry(BTreeMap<String, Members>);

impl Registry {
    pub(crate) const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(crate) fn register(&mut self, members: &Members) {
        self.0.insert(members.name().to_owned(), members.clone());
    }

    pub(crate) fn lookup(&self, name: &str) -> Result<Members, ErrorKind> {
        self.0.get(name).cloned().ok_or_else(|| ErrorKind::UnknownName(name.to_owned()))
    }

    /// `name` if it is known, and the groups of a split under that name.
    fn family(&self, name: &str) -> Vec<String> {
        let is_colour = |rest: &str| rest.parse::<usize>().is_ok();
        let belongs = |known: &&String| {
            let rest = known.strip_prefix(name);
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.strip_prefix('/').is_some_and(is_colour)
            })
        };
        let similar = self.0.range(name.to_owned()..format!("{name}0")).map(|(known, _)| known);
        similar.filter(belongs).cloned().collect()
    }

    pub(crate) fn check_unused(&self, name: &str) -> Result<(), String> {
        let hint = match name {
            ALL | SELF | NONE => "",
            _ if self.family(name).is_empty() => return Ok(()),
            _ => "; `unregister` frees the name",
        };
        Err(format!("there is already a group named {name:?}{hint}"))
    }

    pub(crate) fn unregister(&mut self, name: &str) -> Result<(), ErrorKind> {
        let family = self.family(name);
        family.iter().for_each(|known| drop(self.0.remove(known)));
        if family.is_empty() { Err(ErrorKind::UnknownName(name.to_owned())) } else { Ok(()) }
    }
}
