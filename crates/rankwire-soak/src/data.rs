//! Data that any rank can work out from a key.

use std::fmt::Debug;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rankwire_codec::{Decode, Encode};

use crate::items::{Item, Padded};

/// Names some data.
#[derive(Clone, Copy, Debug)]
pub struct Key(u64);

/// A value with a skeleton, and regions of any size.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Parcel {
    pub id: u64,
    labels: Vec<String>,
    fields: Vec<Vec<u64>>,
    padded: Vec<Padded>,
    note: Option<Box<u64>>,
}

impl Key {
    pub fn draw(plan: &mut Rng) -> Self {
        Self(plan.u64(..))
    }

    /// Another key for each `index`, such as a rank.
    pub fn of(self, index: usize) -> Self {
        Self(Rng::with_seed(self.0 ^ index as u64).u64(..))
    }

    /// A number below `end`.
    pub fn below(self, end: usize) -> usize {
        Rng::with_seed(self.0).usize(..end)
    }

    /// The word at one place of an endless array. It is small enough to be summed over ranks.
    pub fn word(self, index: usize) -> u64 {
        self.0.wrapping_add(index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24
    }

    /// The first `len` words.
    pub fn first(self, len: usize) -> Vec<u64> {
        (0..len).map(|index| self.word(index)).collect()
    }

    /// From none to 256 KiB of words, with every order of magnitude as likely as the next. That
    /// lies on both sides of the eager limits of MPI, and of the thresholds of dispatchers.
    pub fn words(self) -> Vec<u64> {
        self.first(self.of(0).below(2 << self.below(15)))
    }

    /// An item for each of the [`words`](Self::words).
    pub fn items<T: Item>(self) -> Vec<T> {
        self.words().into_iter().map(T::from_word).collect()
    }

    pub fn parcel(self) -> Parcel {
        let labels = (0..self.of(1).below(2 << self.of(2).below(9))).map(|at| self.word(at));
        let mut fields: Vec<_> = (0..self.below(4)).map(|at| self.of(3 + at).words()).collect();
        // Now and then a body of several parts.
        if self.of(7).below(4000) == 0 {
            fields.push(self.first(9 << 17));
        }
        let padded = self.first(self.of(9).below(2 << self.of(10).below(11)));
        Parcel {
            id: self.0,
            labels: labels.map(|word| word.to_string()).collect(),
            fields,
            padded: padded.into_iter().map(Padded::from_word).collect(),
            note: (self.of(8).below(2) == 0).then(|| Box::new(self.0)),
        }
    }
}

/// Fails unless `found` is what was `due`.
pub fn check<T: Debug + PartialEq>(what: &str, found: &[T], due: &[T]) -> Result<()> {
    ensure!(found.len() == due.len(), "{what}: {} items in place of {}", found.len(), due.len());
    for (at, (found, due)) in found.iter().zip(due).enumerate() {
        let short = |item: &T| format!("{item:?}").chars().take(200).collect::<String>();
        ensure!(found == due, "{what}: item {at} is {} in place of {}", short(found), short(due));
    }
    Ok(())
}
