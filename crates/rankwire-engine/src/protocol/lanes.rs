//! Many queues in one slab, each found by its key.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use slab::Slab;

/// First-in, first-out queues from which any item can be removed in constant time. Memory is
/// reused, so a steady flow allocates nothing.
#[derive(Debug)]
pub(super) struct Lanes<T> {
    nodes: Slab<Node<T>>,
    /// The first node of each lane that has one. A lane is a ring.
    firsts: FxHashMap<u64, usize>,
}

#[derive(Debug)]
struct Node<T> {
    item: T,
    key: u64,
    previous: usize,
    next: usize,
}

impl<T> Default for Lanes<T> {
    fn default() -> Self {
        Self { nodes: Slab::new(), firsts: FxHashMap::default() }
    }
}

impl<T> Lanes<T> {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Appends to the lane `key`, and returns the item's index.
    pub(super) fn push(&mut self, key: u64, item: T) -> usize {
        let index = self.nodes.vacant_key();
        let (previous, next) = match self.firsts.entry(key) {
            Entry::Vacant(lane) => (index, *lane.insert(index)),
            Entry::Occupied(lane) => {
                let first = *lane.get();
                let last = std::mem::replace(&mut self.nodes[first].previous, index);
                self.nodes[last].next = index;
                (last, first)
            }
        };
        self.nodes.insert(Node { item, key, previous, next })
    }

    /// Adds to the lane `key` before the first item that `is_later`, and returns the item's index.
    /// Those that are later must be at the lane's end.
    pub(super) fn insert(&mut self, key: u64, item: T, is_later: impl Fn(&T) -> bool) -> usize {
        let first = self.firsts.get(&key).copied();
        let Some(first) =
            first.filter(|&first| is_later(&self.nodes[self.nodes[first].previous].item))
        else {
            return self.push(key, item);
        };
        let mut next = first;
        while !is_later(&self.nodes[next].item) {
            next = self.nodes[next].next;
        }
        let previous = self.nodes[next].previous;
        let index = self.nodes.insert(Node { item, key, previous, next });
        self.nodes[previous].next = index;
        self.nodes[next].previous = index;
        if next == first {
            self.firsts.insert(key, index);
        }
        index
    }

    /// The index and the item at the front of the lane `key`.
    #[inline]
    pub(super) fn first(&self, key: u64) -> Option<(usize, &T)> {
        self.firsts.get(&key).map(|&index| (index, &self.nodes[index].item))
    }

    pub(super) fn get(&self, index: usize) -> Option<&T> {
        self.nodes.get(index).map(|node| &node.item)
    }

    pub(super) fn remove(&mut self, index: usize) -> T {
        let Node { item, key, previous, next } = self.nodes.remove(index);
        if next == index {
            self.firsts.remove(&key);
        } else {
            self.nodes[previous].next = next;
            self.nodes[next].previous = previous;
            if let Some(first) = self.firsts.get_mut(&key).filter(|first| **first == index) {
                *first = next;
            }
        }
        item
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &T> {
        self.nodes.iter().map(|(_, node)| &node.item)
    }
}
