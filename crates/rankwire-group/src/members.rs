//! Who is in a group, and the registry of that by name.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::ErrorKind;

pub(crate) const ALL: &str = "all";
pub(crate) const SELF: &str = "self";
pub(crate) const NONE: &str = "none";

thread_local! {
    static REGISTRY: RefCell<BTreeMap<String, Members>> = const { RefCell::new(BTreeMap::new()) };
}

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

pub(crate) fn register(members: &Members) {
    REGISTRY.with_borrow_mut(|names| names.insert(members.name().to_owned(), members.clone()));
}

pub(crate) fn lookup(name: &str) -> Result<Members, ErrorKind> {
    let found = REGISTRY.with_borrow(|names| names.get(name).cloned());
    found.ok_or_else(|| ErrorKind::UnknownName(name.to_owned()))
}

/// Whether `known` is `name`, or one of the groups of a split under that name.
fn belongs(known: &str, name: &str) -> bool {
    known.strip_prefix(name).is_some_and(|rest| {
        rest.is_empty()
            || rest.strip_prefix('/').is_some_and(|colour| colour.parse::<usize>().is_ok())
    })
}

fn family(name: &str) -> Vec<String> {
    REGISTRY.with_borrow(|names| {
        let similar = names.range(name.to_owned()..format!("{name}0")).map(|(known, _)| known);
        similar.filter(|known| belongs(known, name)).cloned().collect()
    })
}

/// Succeeds if a new group may take this name.
pub(crate) fn check_unused(name: &str) -> Result<(), String> {
    let hint = match name {
        ALL | SELF | NONE => "",
        _ if family(name).is_empty() => return Ok(()),
        _ => "; `unregister` frees the name",
    };
    Err(format!("there is already a group named {name:?}{hint}"))
}

pub(crate) fn unregister(name: &str) -> Result<(), ErrorKind> {
    let family = family(name);
    if family.is_empty() {
        return Err(ErrorKind::UnknownName(name.to_owned()));
    }
    REGISTRY.with_borrow_mut(|names| family.iter().for_each(|known| drop(names.remove(known))));
    Ok(())
}
