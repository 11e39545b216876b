//! The receiver's side: which bodies get a clear-to-send.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::ticket::BODIES_AT_ONCE;

/// The matched receives `R` whose bodies take a rendezvous. Each sender has its own grants, and a
/// grant ends without any further call of the program, so waiting for one cannot deadlock.
#[derive(Debug)]
pub(crate) struct Grants<R> {
    by_source: FxHashMap<usize, (usize, VecDeque<R>)>,
}

impl<R> Grants<R> {
    pub(crate) fn new() -> Self {
        Self { by_source: FxHashMap::default() }
    }

    /// Says whether the receive has a grant now. Otherwise [`Self::end`] will name it.
    pub(crate) fn ask(&mut self, source: usize, receive: R) -> bool {
        let (taken, waiting) = self.by_source.entry(source).or_default();
        let free = *taken < BODIES_AT_ONCE;
        if free {
            *taken += 1;
        } else {
            waiting.push_back(receive);
        }
        free
    }

    /// Ends a grant, and returns the receive that has it now.
    pub(crate) fn end(&mut self, source: usize) -> Option<R> {
        let (taken, waiting) = self.by_source.get_mut(&source)?;
        let next = waiting.pop_front();
        *taken -= usize::from(next.is_none());
        next
    }
}
