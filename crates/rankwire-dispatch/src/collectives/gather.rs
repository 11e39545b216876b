//! From all members to one, or to all.

use rankwire_codec::{Decode, Encode};
use rankwire_group::Group;

use super::call::Collective;
use super::fused::Route;
use super::messages::Incoming;
use super::padded::CellLen;
use crate::transfer::link::Encoded;
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Gives the root every member's `value`, in rank order. The others get an empty vector.
    /// Collective.
    pub fn gather<T: Encode + Decode>(&self, root: usize, value: &T) -> Result<Vec<T>, Error> {
        Collective::begin(self, "gather", Some(root))?.gather(value)
    }

    /// Gives every member every member's `value`, in rank order. Collective.
    pub fn all_gather<T: Encode + Decode>(&self, value: &T) -> Result<Vec<T>, Error> {
        Collective::begin(self, "all_gather", None)?.gather(value)
    }
}

impl Collective<'_> {
    fn gather<T: Encode + Decode>(mut self, value: &T) -> Result<Vec<T>, Error> {
        let (root, encoded) = (self.root, self.encode(value).map(|encoded| vec![encoded]));
        let (encoded, longest) = match self.offer::<T>(encoded, Some(&|_| root))? {
            Route::Arrived(pieces) => return self.decode_all(&pieces),
            Route::Follow(encoded, longest) => (encoded, longest),
        };
        if let Some(cell) = self.cell(longest) {
            return self.gather_padded(encoded, cell);
        }
        let (rank, size) = (self.post.rank(), self.post.size());
        if let Some(root) = self.root {
            let expected = Incoming::Count(if rank == root { size } else { 0 });
            return self.move_values(std::iter::repeat(root).zip(encoded), expected);
        }
        // Each member starts with another one, so that they do not all queue at rank 0.
        let mut copies: Vec<_> = (1..size)
            .map(|step| ((rank + step) % size, Box::new(encoded[0].duplicate())))
            .collect();
        copies.extend(std::iter::repeat(rank).zip(encoded));
        self.move_values(copies, Incoming::Count(size))
    }

    /// Follows the agreement that found the cell.
    pub(super) fn gather_padded<T: Decode>(
        &self,
        encoded: Vec<Encoded<'_>>,
        cell: CellLen,
    ) -> Result<Vec<T>, Error> {
        let own = self.pad(encoded, cell);
        // SAFETY: all members have just agreed on the root and the cell, and each gives one cell.
        let group = Group::from(unsafe { self.operation.agreed() });
        let cells = match self.root {
            Some(root) => group.gather(root, &own)?,
            None => group.all_gather(&own)?,
        };
        self.unpad(&cells, cell, 0)
    }
}
