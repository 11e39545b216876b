//! What the members of a collective read or write must have in common.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rankwire_engine::{Call, Operation};
use rankwire_group::Group;
use rankwire_layout::{Order, Selection};

use crate::error::Error;

/// The arguments that a call compares.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Compared<'a> {
    /// Those that every member has.
    pub(crate) call: Call<'a>,
    /// This member's selection, if it gives the array a shape.
    shaped: Option<&'a Selection>,
}

impl<'a> From<Call<'a>> for Compared<'a> {
    fn from(call: Call<'a>) -> Self {
        Self { call, shaped: None }
    }
}

impl<'a> Compared<'a> {
    /// All members select from one array. An index list has no shape, and that of an empty block
    /// places nothing, so of these only the element type and the array's length are compared.
    pub(crate) fn same_array(selection: &'a Selection) -> Self {
        let (element, len) = (Some(selection.element()), Some(selection.array_len()));
        let shaped = (selection.block().is_some() && !selection.is_empty()).then_some(selection);
        Self { call: Call { element, len, ..Call::default() }, shaped }
    }

    /// A hash of the array's shape and order, or 0 if this member gives it none.
    pub(crate) fn shape_hash(&self) -> u64 {
        self.shaped.map_or(0, |selection| {
            // Dimensions of length 1 move no element, and neither does the order of a line.
            let shape: Vec<&usize> = selection.shape().iter().filter(|&&len| len > 1).collect();
            let is_fortran = shape.len() > 1 && selection.order() == Order::Fortran;
            BuildHasherDefault::<DefaultHasher>::default().hash_one((shape, is_fortran)) | 1
        })
    }

    /// Fails on every member if two of their `hashes`, by rank, give the array different shapes.
    /// Collective, though it communicates only then.
    pub(crate) fn check_shapes(
        &self,
        group: &Group,
        name: &'static str,
        hashes: impl Iterator<Item = u64>,
    ) -> Result<(), Error> {
        let mut shaped = hashes.enumerate().filter(|&(_, hash)| hash != 0);
        let Some((first, expected)) = shaped.next() else { return Ok(()) };
        if shaped.all(|(_, hash)| hash == expected) {
            return Ok(());
        }
        let describe = |part: &Selection| format!("{:?} in {:?} order", part.shape(), part.order());
        let own = self.shaped.map(describe).unwrap_or_default();
        let mut other = own.clone().into_bytes();
        group.broadcast_vec(first, &mut other)?;
        let problem = format!(
            "its block is of an array of shape {own}, but that of rank {first} is of {}",
            String::from_utf8_lossy(&other)
        );
        let offer = if [0, expected].contains(&self.shape_hash()) { Ok(0) } else { Err(&*problem) };
        Ok(Operation::begin(group, name)?.agree(self.call, offer).map(drop)?)
    }
}
