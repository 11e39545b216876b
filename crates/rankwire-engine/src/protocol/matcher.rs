//! MPI's matching rule: a message goes to the earliest receive that fits it, and a receive takes
//! the earliest message. Every step takes constant time, however many are waiting.

use slab::Slab;

use super::lanes::Lanes;
use crate::address::{Source, Tag};

/// Receives `R` that wait for a message, and messages `M` that wait for a receive.
#[derive(Debug)]
pub(crate) struct Matcher<R, M> {
    receives: Lanes<Waiting<R>>,
    posted: u64,
    /// The receive that was posted while no other waited. It is earlier than all in `receives`, and
    /// is kept apart so that a lone receive needs no hashing.
    earliest: Option<Waiting<R>>,
    /// Each message, with its places in `queues`.
    messages: Slab<(M, [usize; 4])>,
    /// A message stands in the lane of each of the four patterns that fit it.
    queues: Lanes<usize>,
}

#[derive(Debug)]
struct Waiting<R> {
    receive: R,
    source: Source,
    tag: Tag,
    serial: u64,
}

/// Names a posted receive.
#[derive(Clone, Copy, Debug)]
pub struct Posted {
    index: usize,
    serial: u64,
}

#[inline]
fn key(source: Source, tag: Tag) -> u64 {
    let source = match source {
        Source::Any => u32::MAX,
        Source::Rank(rank) => rank as u32,
    };
    let tag = match tag {
        Tag::Any => u32::MAX,
        Tag::Only(tag) => tag,
    };
    u64::from(source) << 32 | u64::from(tag)
}

#[inline]
fn patterns(source: usize, tag: u32) -> [u64; 4] {
    let (source, tag) = (Source::Rank(source), Tag::Only(tag));
    [key(source, tag), key(source, Tag::Any), key(Source::Any, tag), key(Source::Any, Tag::Any)]
}

/// Whether a receive from `source` with `tag` takes a message from `sender` with the tag `sent`.
#[inline]
pub(crate) fn fits(source: Source, tag: Tag, sender: usize, sent: u32) -> bool {
    (source == Source::Any || source == sender.into()) && (tag == Tag::Any || tag == sent.into())
}

impl<R, M> Default for Matcher<R, M> {
    fn default() -> Self {
        let (receives, queues) = (Lanes::default(), Lanes::default());
        Self { receives, posted: 0, earliest: None, messages: Slab::new(), queues }
    }
}

impl<R, M> Matcher<R, M> {
    #[inline]
    pub(crate) fn has_receives(&self) -> bool {
        self.earliest.is_some() || !self.receives.is_empty()
    }

    #[inline]
    pub(crate) fn has_messages(&self) -> bool {
        !self.messages.is_empty()
    }

    /// What the waiting receives accept.
    pub(crate) fn receives(&self) -> impl Iterator<Item = (Source, Tag)> {
        self.earliest
            .iter()
            .chain(self.receives.items())
            .map(|waiting| (waiting.source, waiting.tag))
    }

    /// Queues a receive for which [`Self::take`] has found nothing.
    #[inline]
    pub(crate) fn post(&mut self, source: Source, tag: Tag, receive: R) -> Posted {
        self.posted += 1;
        let serial = self.posted;
        let waiting = Waiting { receive, source, tag, serial };
        if self.has_receives() {
            return Posted { index: self.receives.push(key(source, tag), waiting), serial };
        }
        self.earliest = Some(waiting);
        Posted { index: usize::MAX, serial }
    }

    /// Takes a receive back, unless it has been matched.
    pub(crate) fn withdraw(&mut self, Posted { index, serial }: Posted) -> Option<R> {
        let waiting = self.earliest.take_if(|earliest| earliest.serial == serial).or_else(|| {
            (self.receives.get(index)?.serial == serial).then(|| self.receives.remove(index))
        });
        waiting.map(|waiting| waiting.receive)
    }

    /// Takes the earliest receive that fits a message.
    #[inline]
    pub(crate) fn claim(&mut self, source: usize, tag: u32) -> Option<R> {
        if !self.has_receives() {
            return None;
        }
        let takes = |earliest: &mut Waiting<R>| fits(earliest.source, earliest.tag, source, tag);
        if let Some(earliest) = self.earliest.take_if(takes) {
            return Some(earliest.receive);
        }
        let firsts = patterns(source, tag).into_iter().filter_map(|key| self.receives.first(key));
        let (index, _) = firsts.min_by_key(|(_, waiting)| waiting.serial)?;
        Some(self.receives.remove(index).receive)
    }

    /// Queues a message for which [`Self::claim`] has found nothing.
    pub(crate) fn queue(&mut self, source: usize, tag: u32, message: M) {
        let index = self.messages.vacant_key();
        let places = patterns(source, tag).map(|pattern| self.queues.push(pattern, index));
        self.messages.insert((message, places));
    }

    /// [`Self::queue`] for a message that has been taken before. It goes ahead of those whose
    /// `arrival` is later, in a time that grows with the number of earlier ones.
    pub(crate) fn requeue(
        &mut self,
        source: usize,
        tag: u32,
        message: M,
        arrival: impl Fn(&M) -> u64,
    ) {
        let index = self.messages.vacant_key();
        let is_later = |&other: &usize| arrival(&self.messages[other].0) > arrival(&message);
        let places =
            patterns(source, tag).map(|pattern| self.queues.insert(pattern, index, is_later));
        self.messages.insert((message, places));
    }

    /// The earliest message that fits a receive.
    pub(crate) fn peek(&mut self, source: Source, tag: Tag) -> Option<&mut M> {
        let (_, &index) = self.queues.first(key(source, tag))?;
        Some(&mut self.messages[index].0)
    }

    /// Takes the earliest message that fits a receive.
    #[inline]
    pub(crate) fn take(&mut self, source: Source, tag: Tag) -> Option<M> {
        if self.messages.is_empty() {
            return None;
        }
        let (_, &index) = self.queues.first(key(source, tag))?;
        let (message, places) = self.messages.remove(index);
        for place in places {
            self.queues.remove(place);
        }
        Some(message)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn fits((source, tag): (Source, Tag), (sender, sent): (usize, u32)) -> bool {
        [Source::Any, sender.into()].contains(&source) && [Tag::Any, sent.into()].contains(&tag)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn matches_as_two_lists_searched_from_the_front_do(
            steps in prop::collection::vec((0..6, 0_usize..3, 0_u32..3, 0..4), 0..200),
        ) {
            let mut matcher: Matcher<usize, usize> = Matcher::default();
            let mut receives: Vec<(usize, (Source, Tag))> = Vec::new();
            let mut messages: Vec<(usize, (usize, u32))> = Vec::new();
            let mut taken: Vec<(usize, (usize, u32))> = Vec::new();
            let mut tickets: Vec<(usize, Posted)> = Vec::new();
            for (id, (action, rank, number, wild)) in steps.into_iter().enumerate() {
                let source = if wild & 1 == 0 { Source::Rank(rank) } else { Source::Any };
                let tag = if wild & 2 == 0 { Tag::Only(number) } else { Tag::Any };
                if action < 2 {
                    let first = messages.iter().position(|&(_, sent)| fits((source, tag), sent));
                    taken.extend(first.map(|index| messages[index]));
                    let expected = first.map(|index| messages.remove(index).0);
                    prop_assert_eq!(matcher.peek(source, tag).copied(), expected);
                    prop_assert_eq!(matcher.take(source, tag), expected);
                    if expected.is_none() {
                        tickets.push((id, matcher.post(source, tag, id)));
                        receives.push((id, (source, tag)));
                    }
                } else if action < 4 {
                    let first = receives.iter().position(|&(_, takes)| fits(takes, (rank, number)));
                    let expected = first.map(|index| receives.remove(index).0);
                    prop_assert_eq!(matcher.claim(rank, number), expected);
                    if expected.is_none() {
                        matcher.queue(rank, number, id);
                        messages.push((id, (rank, number)));
                    }
                } else if action == 5 && !taken.is_empty() {
                    let (old, (rank, number)) = taken.swap_remove(id % taken.len());
                    if !receives.iter().any(|&(_, takes)| fits(takes, (rank, number))) {
                        matcher.requeue(rank, number, old, |&id| id as u64);
                        messages.push((old, (rank, number)));
                        messages.sort_unstable();
                    }
                } else if let Some(&(posted, ticket)) = tickets.iter().rev().nth(rank + wild as usize) {
                    let waiting = receives.iter().position(|&(id, _)| id == posted);
                    let expected = waiting.map(|index| receives.remove(index).0);
                    prop_assert_eq!(matcher.withdraw(ticket), expected);
                }
                prop_assert_eq!(matcher.has_receives(), !receives.is_empty());
            }
        }
    }
}
