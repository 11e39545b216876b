//! Closing the gaps that leaving items make in a vector, in one pass that also makes room in front.

use std::ops::Range;

const WORD: usize = u64::BITS as usize;
/// Items of up to so many bytes move one by one without a branch, and longer ones in runs.
const SHORT_ITEM: usize = 16;

/// Which items of a vector leave.
#[derive(Clone, Debug, Default)]
pub struct Departures {
    /// A bit for each item, as far as the last that leaves.
    words: Vec<u64>,
    count: usize,
    end: usize,
}

impl Departures {
    /// Marks the item at `index`.
    ///
    /// # Panics
    ///
    /// Unless it comes after all that are marked.
    #[inline]
    pub fn push(&mut self, index: usize) {
        assert!(index >= self.end, "departures ascend");
        self.words.resize(index / WORD + 1, 0);
        self.words[index / WORD] |= 1 << (index % WORD);
        (self.count, self.end) = (self.count + 1, index + 1);
    }

    /// Removes the marked `items`, and puts `front` copies of `filler` before the others, and `back`
    /// after them.
    ///
    /// # Panics
    ///
    /// If an item past their end is marked.
    pub fn apply<T: Copy>(&self, items: &mut Vec<T>, [front, back]: [usize; 2], filler: T) {
        let len = items.len();
        assert!(self.end <= len, "only items of the vector leave");
        let kept = front..front + len - self.count;
        items.resize(len.max(kept.end), filler);
        // SAFETY: the vector has room for both the old and the new places, and its items are `Copy`.
        unsafe { self.close_gaps(items.as_mut_ptr(), len, front) };
        items[..front].fill(filler);
        items.truncate(kept.end);
        items.resize(kept.end + back, filler);
    }

    /// Moves the unmarked ones among `len` items, in order, to the places from `front` on.
    ///
    /// # Safety
    ///
    /// `items` has room for the old places and the new ones, and no mark is at `len` or beyond.
    /// What is left in the other places must not be dropped.
    unsafe fn close_gaps<T>(&self, items: *mut T, len: usize, front: usize) {
        // Items move up until `front` of them have left, and down from there on.
        let turn = front.checked_sub(1).map_or(0, |last| self.nth(last).map_or(len, |at| at + 1));
        let (mut up, mut down) = (turn + front.saturating_sub(self.count), turn);
        // SAFETY: by the caller's promise. Those that move up go last first, and `up` stays above
        // the item's index. The others go first first, and `down` stays at or below it. So no item
        // is overwritten before it has moved.
        unsafe {
            if size_of::<T>() <= SHORT_ITEM {
                for (range, word) in self.words_of(0..turn).rev() {
                    for at in range.rev() {
                        items.add(up - 1).copy_from(items.add(at), 1);
                        up -= (!word >> (at % WORD) & 1) as usize;
                    }
                }
                for (range, word) in self.words_of(turn..len) {
                    for at in range {
                        items.add(down).copy_from(items.add(at), 1);
                        down += (!word >> (at % WORD) & 1) as usize;
                    }
                }
                return;
            }
            let mut end = turn;
            for start in self.marks(0..turn).rev().map(|gap| gap + 1).chain([0]) {
                up -= end - start;
                items.add(up).copy_from(items.add(start), end - start);
                end = start.saturating_sub(1);
            }
            let mut start = turn;
            for end in self.marks(turn..len).chain([len]) {
                if down != start {
                    items.add(down).copy_from(items.add(start), end - start);
                }
                (down, start) = (down + end - start, end + 1);
            }
        }
    }

    /// The index of the marked item that has `before` others before it.
    fn nth(&self, mut before: usize) -> Option<usize> {
        let at = self.words.iter().position(|word| {
            before.checked_sub(word.count_ones() as usize).map(|rest| before = rest).is_none()
        })?;
        Bits(self.words[at]).nth(before).map(|bit| at * WORD + bit)
    }

    /// The part of `range` that each word stands for, with the word's bits in that part.
    #[inline]
    fn words_of(
        &self,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (Range<usize>, u64)> {
        let words =
            if range.is_empty() { 0..0 } else { range.start / WORD..range.end.div_ceil(WORD) };
        words.map(move |at| {
            let part = range.start.max(at * WORD)..range.end.min((at + 1) * WORD);
            let mask = u64::MAX >> (WORD - part.len()) << (part.start % WORD);
            (part, self.words.get(at).map_or(0, |word| word & mask))
        })
    }

    #[inline]
    fn marks(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        let words = self.words_of(range);
        words.flat_map(|(part, word)| Bits(word).map(move |bit| part.start / WORD * WORD + bit))
    }
}

/// The places of the bits that are set.
struct Bits(u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let bit = (self.0 != 0).then(|| self.0.trailing_zeros())?;
        self.0 &= self.0 - 1;
        Some(bit as usize)
    }
}

impl DoubleEndedIterator for Bits {
    #[inline]
    fn next_back(&mut self) -> Option<usize> {
        let bit = self.0.checked_ilog2()?;
        self.0 ^= 1 << bit;
        Some(bit as usize)
    }
}

/// The items of a vector that stay, still with gaps where others have been taken out. Dropping it
/// closes the gaps.
#[derive(Debug)]
pub struct Remaining<'a, T> {
    /// Its length is 0 meanwhile, so that forgetting this only leaks.
    items: &'a mut Vec<T>,
    len: usize,
    departures: Departures,
    front: Vec<Vec<T>>,
}

impl<'a, T> Remaining<'a, T> {
    /// Gives `take` each item for which `leaves` has a key, in order.
    #[inline]
    pub fn extract<K>(
        items: &'a mut Vec<T>,
        mut leaves: impl FnMut(&T) -> Option<K>,
        mut take: impl FnMut(K, T),
    ) -> Self {
        let (len, start) = (items.len(), items.as_mut_ptr());
        // SAFETY: the drop of the result gives the items back.
        unsafe { items.set_len(0) };
        let mut remaining =
            Self { items, len, departures: Departures::default(), front: Vec::new() };
        for index in 0..len {
            // SAFETY: the item is there, and once it is marked, it is never used again.
            unsafe {
                if let Some(key) = leaves(&*start.add(index)) {
                    remaining.departures.push(index);
                    take(key, start.add(index).read());
                }
            }
        }
        remaining
    }

    /// Closes the gaps, with the items of `front` before those that have stayed.
    pub fn prepend(mut self, front: Vec<Vec<T>>) {
        let total = front.iter().map(Vec::len).sum::<usize>() + self.len - self.departures.count;
        if total > self.items.capacity() {
            // Growing need not keep what lies beyond the length, so the gaps are closed first.
            let mut all = Vec::with_capacity(total.max(2 * self.items.capacity()));
            front.into_iter().for_each(|mut part| all.append(&mut part));
            self.close();
            all.append(self.items);
            *self.items = all;
        } else {
            self.front = front;
        }
    }

    fn close(&mut self) {
        let (len, departures) =
            (std::mem::take(&mut self.len), std::mem::take(&mut self.departures));
        if len == 0 && self.front.is_empty() {
            return;
        }
        let front = self.front.iter().map(Vec::len).sum();
        // SAFETY: `prepend` has checked the capacity. Appending to the empty vector fills exactly
        // the places in front, and then all up to the new length hold an item.
        unsafe {
            departures.close_gaps(self.items.as_mut_ptr(), len, front);
            self.front.drain(..).for_each(|mut part| self.items.append(&mut part));
            self.items.set_len(front + len - departures.count);
        }
    }
}

impl<T> Drop for Remaining<'_, T> {
    fn drop(&mut self) {
        self.close();
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::rc::Rc;

    use super::*;

    fn as_modelled<T: Clone + PartialEq + Debug>(item: impl Fn(usize) -> T) {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let (len, front, share) = (random.usize(..200), random.usize(..70), random.u8(..=8));
            let leaves = Vec::from_iter((0..len).map(|_| random.u8(..8) < share));
            let those = |leave: bool| Vec::from_iter((0..len).filter(|&at| leaves[at] == leave));
            let mut items = Vec::with_capacity(len + random.usize(..70));
            items.extend((0..len).map(&item));
            let (mut flags, mut taken) = (leaves.iter(), Vec::new());
            let key = |_: &T| flags.next().copied().unwrap().then_some(());
            let parts = [1000..1000 + front / 2, 1000 + front / 2..1000 + front];
            Remaining::extract(&mut items, key, |(), item| taken.push(item))
                .prepend(parts.map(|part| part.map(&item).collect()).into());
            assert_eq!(taken, Vec::from_iter(those(true).into_iter().map(&item)));
            assert_eq!(items, Vec::from_iter((1000..1000 + front).chain(those(false)).map(&item)));
        }
    }

    #[test]
    fn items_stay_in_order_behind_the_new_ones() {
        as_modelled(Box::new);
        as_modelled(|at| at.to_string());
        as_modelled(|_| ());
    }

    #[test]
    fn a_panic_keeps_each_item_that_was_not_taken_once() {
        let mut items = Vec::from_iter((0..9).map(Rc::new));
        let all = items.clone();
        let leaves = |item: &Rc<i32>| (6 / (6 - **item) > 0 && **item % 2 == 1).then_some(());
        let extract = || drop(Remaining::extract(&mut items, leaves, |(), _| {}));
        assert!(catch_unwind(AssertUnwindSafe(extract)).is_err());
        assert_eq!(items, [0, 2, 4, 6, 7, 8].map(Rc::new));
        assert_eq!(Vec::from_iter(all.iter().map(Rc::strong_count)), [2, 1, 2, 1, 2, 1, 2, 2, 2]);
    }
}
