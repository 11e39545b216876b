//! A value for each member, from one or from all.

use rankwire_codec::{Decode, Encode};
use rankwire_group::Group;

use super::call::Collective;
use super::fused::Route;
use super::messages::Incoming;
use crate::transfer::link::Encoded;
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Gives each member the root's value at its rank. The `values` of the others are ignored.
    /// Collective.
    ///
    /// # Errors
    ///
    /// If the root does not have one value for each member.
    pub fn scatter<T: Encode + Decode>(&self, root: usize, values: &[T]) -> Result<T, Error> {
        let mut collective = Collective::begin(self, "scatter", Some(root))?;
        let encoded =
            if collective.is_root() { collective.encode_each(values) } else { Ok(Vec::new()) };
        let (encoded, longest) = match collective.offer::<T>(encoded, Some(&Some))? {
            Route::Arrived(pieces) => return Ok(collective.decode_all(&pieces)?.remove(0)),
            Route::Follow(encoded, longest) => (encoded, longest),
        };
        let mut own = match collective.cell(longest) {
            Some(cell) => {
                let cells = collective.pad(encoded, cell);
                // SAFETY: all members have just agreed on the root and the cell, and the root has
                // a cell for each.
                let own =
                    Group::from(unsafe { collective.operation.agreed() }).scatter(root, &cells)?;
                collective.unpad(&own, cell, root)?
            }
            None => {
                collective.move_values(encoded.into_iter().enumerate(), Incoming::From(root))?
            }
        };
        Ok(own.remove(0))
    }

    /// Gives each member the value at its rank from every member, in rank order. Collective.
    ///
    /// Where most pairs have nothing to say, [`exchange`](Self::exchange) does less work.
    ///
    /// # Errors
    ///
    /// If a member does not have one value for each member.
    pub fn all_to_all<T: Encode + Decode>(&self, values: &[T]) -> Result<Vec<T>, Error> {
        let mut collective = Collective::begin(self, "all_to_all", None)?;
        let (encoded, longest) =
            match collective.offer::<T>(collective.encode_each(values), Some(&Some))? {
                Route::Arrived(pieces) => return collective.decode_all(&pieces),
                Route::Follow(encoded, longest) => (encoded, longest),
            };
        if let Some(cell) = collective.cell(longest) {
            let cells = collective.pad(encoded, cell);
            // SAFETY: all members have just agreed on the cell, and have a cell for each.
            let cells = Group::from(unsafe { collective.operation.agreed() }).all_to_all(&cells)?;
            return collective.unpad(&cells, cell, 0);
        }
        // Each member starts with another one, so that they do not all queue at rank 0.
        let mut encoded: Vec<_> = encoded.into_iter().enumerate().collect();
        encoded.rotate_left(self.rank() + 1);
        collective.move_values(encoded, Incoming::Count(self.size()))
    }
}

impl Collective<'_> {
    fn encode_each<'v, T: Encode>(&self, values: &'v [T]) -> Result<Vec<Encoded<'v>>, String> {
        let (len, size) = (values.len(), self.post.size());
        if len != size {
            return Err(format!("there are {len} values for {size} members"));
        }
        values.iter().map(|value| self.encode(value)).collect()
    }
}
