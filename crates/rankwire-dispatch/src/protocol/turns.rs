//! The receiver's side: which bodies it calls for.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::BODIES_AT_ONCE;

/// The matched receives `R` whose bodies are on call. Each sender has its own turns, and a turn
/// ends without any further call of the program, so waiting for one cannot deadlock.
#[derive(Debug)]
pub(crate) struct Turns<R> {
    by_source: FxHashMap<usize, (usize, VecDeque<R>)>,
}

impl<R> Turns<R> {
    pub(crate) fn new() -> Self {
        Self { by_source: FxHashMap::default() }
    }

    /// Says whether the receive has a turn now. Otherwise [`Self::end`] will name it.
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

    /// Ends a turn, and returns the receive that has it now.
    pub(crate) fn end(&mut self, source: usize) -> Option<R> {
        let (taken, waiting) = self.by_source.get_mut(&source)?;
        let next = waiting.pop_front();
        *taken -= usize::from(next.is_none());
        next
    }
}
