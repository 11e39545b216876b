//! Reductions and scans, all in place, and the barrier.

use super::entry::{apply, call};
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::Reduction;
use crate::number::{Number, Op};
use crate::operation::Operation;
use crate::protocol::proposal::Call;

impl Operation<'_> {
    /// Returns when every member has called it. The agreement is a barrier in itself.
    pub fn barrier(mut self) -> Result<(), Error> {
        let agreed = self.enter(Call::default(), Ok(0))?.is_some();
        self.trace(&"()", 0);
        if agreed { Ok(()) } else { self.check(self.comm().barrier()) }
    }

    /// Combines the members' `data`, item by item and in place.
    #[inline]
    pub fn reduce<T: Number>(
        mut self,
        reduction: Reduction,
        data: &mut [T],
        op: Op,
    ) -> Result<(), Error> {
        let root = if let Reduction::ToRoot(root) = reduction { Some(root) } else { None };
        self.enter(Call { detail: op.name(), ..call::<T>(root, Some(data.len())) }, Ok(0))?;
        let Some(identity) = T::neutral_under(op) else {
            return Err(self.error(ErrorKind::InvalidOp { op, element: T::SHAPE.to_string() }));
        };
        self.trace(T::SHAPE, size_of_val(data));
        // SAFETY: the members have agreed on the call, the type and the length.
        unsafe { apply(&self, reduction, data, op) }?;
        if reduction == Reduction::ExclusiveScan && self.rank() == 0 {
            data.fill(identity);
        }
        Ok(())
    }
}
