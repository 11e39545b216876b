//! What the selections of all members make up together.

use std::any::Any;
use std::sync::Weak;

use rankwire_file::{self as file, check_coverage};
use rankwire_group::Group;
use rankwire_layout::Selection;

use crate::error::{ErrorKind, Result, require};

/// The array from which a selection is taken.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub(crate) shape: Vec<usize>,
    /// An index list selects from any array of its length.
    pub(crate) is_flat: bool,
}

impl Array {
    pub(crate) fn of(selection: &Selection) -> Self {
        Self { shape: selection.shape().into(), is_flat: selection.block().is_none() }
    }

    /// Fails unless it can stand for an array of `shape`.
    pub(crate) fn check(&self, shape: &[usize]) -> Result<()> {
        let len = shape.iter().try_fold(1_usize, |all, &len| all.checked_mul(len));
        require!(
            self.shape == shape || self.is_flat && len.as_slice() == self.shape,
            WrongShape,
            "it has shape {shape:?}, but the selection is from an array of shape {:?}",
            self.shape
        );
        Ok(())
    }
}

/// The same on every member.
#[derive(Clone, Debug)]
pub(crate) struct Survey {
    pub(crate) array: Array,
    /// An error unless each element has exactly one writer.
    pub(crate) coverage: Result<()>,
    /// This member's selection.
    of: Weak<dyn Any>,
}

impl Survey {
    /// Its time follows the number of pieces, so the `last` one serves while every member has the
    /// same selection as then. Collective.
    pub(crate) fn take(group: &Group, selection: &Selection, last: Option<Self>) -> Result<Self> {
        let of = selection.file().identity();
        let last = last.filter(|last| last.of.ptr_eq(&of));
        if let (1, Some(last)) = (group.min(u8::from(last.is_some()))?, last) {
            return Ok(last);
        }
        let coverage = match check_coverage(group, selection) {
            Ok(()) => Ok(()),
            Err(error @ file::Error::Coverage { .. }) => Err(error.into()),
            Err(error) => return Err(ErrorKind::WrongShape.because(error)),
        };
        // The blocks that are not empty agree on the shape. Others know it less well.
        let doubt: u8 = selection.block().map_or(2, |block| block.is_empty().into());
        let (doubt, rank) = group.min_with_rank(doubt)?;
        let mut shape = selection.shape().to_vec();
        group.broadcast_vec(rank, &mut shape)?;
        Ok(Self { array: Array { shape, is_flat: doubt == 2 }, coverage, of })
    }
}
