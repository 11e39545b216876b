//! Combining every member's value into one.

use rankwire_codec::{Decode, Encode};
use rankwire_engine::uninterrupted;

use super::call::Collective;
use super::fused::Route;
use super::messages::Incoming;
use crate::{Dispatcher, Error};

/// The largest group in which every member may combine all values. That is hardly more work than
/// the root of a tree has.
const FEW: usize = 4;

impl Dispatcher {
    /// Combines all members' values, and gives the root the result. The others get `None`.
    /// Collective.
    ///
    /// `combine` must be associative, and the same on every member, as it may run on any. Its
    /// arguments are in rank order. How they are bracketed depends only on the size of the group,
    /// so sums of floats come out the same each time. It must not communicate, and since other
    /// members may be waiting for its result, its panic can end the job even if it is caught.
    ///
    /// The values climb a binary tree, so a member combines at most log₂ of the group's size and holds
    /// no more than two. In a group of up to four, small ones are gathered instead.
    ///
    /// ```no_run
    /// # fn words(post: &rankwire_dispatch::Dispatcher) -> anyhow::Result<()> {
    /// let line = post.reduce(0, post.rank().to_string(), |left, right| left + " " + &right)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If a member refuses a value on its way up the tree, all get an error.
    pub fn reduce<T: Encode + Decode>(
        &self,
        root: usize,
        value: T,
        combine: impl FnMut(T, T) -> T,
    ) -> Result<Option<T>, Error> {
        Collective::begin(self, "reduce", Some(root))?.reduce(value, combine)
    }

    /// [`reduce`](Self::reduce) with the result on every member. Collective.
    pub fn all_reduce<T: Encode + Decode>(
        &self,
        value: T,
        combine: impl FnMut(T, T) -> T,
    ) -> Result<T, Error> {
        let result = Collective::begin(self, "all_reduce", None)?.reduce(value, combine)?;
        Ok(result.unwrap_or_else(|| unreachable!("without a root, every member gets the result")))
    }
}

impl Collective<'_> {
    fn reduce<T: Encode + Decode>(
        mut self,
        value: T,
        combine: impl FnMut(T, T) -> T,
    ) -> Result<Option<T>, Error> {
        let (root, encoded) = (self.root, self.encode(&value).map(|encoded| vec![encoded]));
        let dest: &dyn Fn(usize) -> Option<usize> = &|_| root;
        let are_few = self.post.size() <= FEW;
        let (encoded, longest) = match self.offer::<T>(encoded, are_few.then_some(dest))? {
            Route::Arrived(pieces) => return Ok(fold_in_pairs(self.decode_all(&pieces)?, combine)),
            Route::Follow(encoded, longest) => (encoded, longest),
        };
        if let Some(cell) = self.cell(longest).filter(|_| are_few) {
            return Ok(fold_in_pairs(self.gather_padded(encoded, cell)?, combine));
        }
        encoded.into_iter().for_each(|encoded| self.link().recycle(encoded));
        self.private_endpoint()?;
        // Others wait for this member, which must not unwind or begin another call.
        uninterrupted(|| {
            match self.reduce_up_tree(value, combine) {
                // The agreement that carries the result also spreads the error of another member.
                Ok(mut result) if root.is_none() => self.broadcast(0, &mut result).map(|()| result),
                // So this one must name the same type as that.
                own => self.confirm::<Option<T>, _>(own),
            }
        })
    }

    /// Combines the values up a tree, and leaves the result on the root, or else on rank 0. A member
    /// that fails goes on passing `None` along, so that nobody waits for ever.
    fn reduce_up_tree<T: Encode + Decode>(
        &self,
        value: T,
        mut combine: impl FnMut(T, T) -> T,
    ) -> Result<Option<T>, Error> {
        let (rank, size, mut own) = (self.post.rank(), self.post.size(), Ok(Some(value)));
        for distance in (0..).map(|level| 1 << level).take_while(|&distance| distance < size) {
            if rank & distance != 0 {
                own = self.pass(own, rank - distance);
                break;
            }
            if rank + distance < size {
                let right = self.collect(rank + distance);
                own = own.and_then(|left| Ok(left.zip(right?).map(|(l, r)| combine(l, r))));
            }
        }
        match self.root {
            Some(root @ 1..) if rank == 0 => self.pass(own, root),
            Some(root @ 1..) if rank == root => own.and(self.collect(0)),
            _ => own,
        }
    }

    /// Sends what this member has to `dest`, and keeps only its error.
    fn pass<T: Encode + Decode>(
        &self,
        own: Result<Option<T>, Error>,
        dest: usize,
    ) -> Result<Option<T>, Error> {
        let send = |value: &Option<T>| {
            let encoded = self.link().encode(value);
            let encoded = encoded.map_err(|cause| Error::unencodable(&self.operation, cause))?;
            self.move_messages::<()>([(dest, encoded)], Incoming::Count(0)).map(|_| None)
        };
        own.and_then(|value| send(&value)).or_else(|error| send(&None).and(Err(error)))
    }

    fn collect<T: Decode>(&self, source: usize) -> Result<Option<T>, Error> {
        Ok(self.move_values([], Incoming::From(source))?.pop().flatten())
    }
}

/// Combines neighbours, then neighbouring pairs, and so on: as the tree of ranks does.
fn fold_in_pairs<T>(mut values: Vec<T>, mut combine: impl FnMut(T, T) -> T) -> Option<T> {
    while values.len() > 1 {
        let mut level = values.into_iter();
        let next_pair = || {
            level.next().map(|left| match level.next() {
                Some(right) => combine(left, right),
                None => left,
            })
        };
        values = std::iter::from_fn(next_pair).collect();
    }
    values.pop()
}
