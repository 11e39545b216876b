//! Reductions and scans, all in place.

use rankwire_datatype::Datatype;

use super::call;
use crate::engine::agreement::Call;
use crate::ffi::Reduction;
use crate::operation::Operation;
use crate::{Error, ErrorKind, Group, Number, Op};

impl Group {
    /// Combines all members' `data`, item by item, into the root's, by `MPI_Reduce`. The data of
    /// the others is unchanged. Collective.
    ///
    /// # Errors
    ///
    /// As for every reduction: if `op` is not defined for `T`.
    pub fn reduce<T: Number>(&self, root: usize, data: &mut [T], op: Op) -> Result<(), Error> {
        self.combine("reduce", Reduction::ToRoot(root), data, op)
    }

    /// Combines all members' `data`, item by item, on every member, by `MPI_Allreduce`. Collective.
    pub fn all_reduce<T: Number>(&self, data: &mut [T], op: Op) -> Result<(), Error> {
        self.combine("all_reduce", Reduction::ToAll, data, op)
    }

    /// Combines the `data` of the ranks up to and including this one, by `MPI_Scan`. Collective.
    pub fn scan<T: Number>(&self, data: &mut [T], op: Op) -> Result<(), Error> {
        self.combine("scan", Reduction::Scan, data, op)
    }

    /// Combines the `data` of the ranks below this one, by `MPI_Exscan`. Collective.
    ///
    /// Rank 0 gets the identity of `op`, so a sum of counts gives every rank its offset.
    pub fn exclusive_scan<T: Number>(&self, data: &mut [T], op: Op) -> Result<(), Error> {
        self.combine("exclusive_scan", Reduction::ExclusiveScan, data, op)
    }

    #[inline]
    fn combine<T: Number>(
        &self,
        name: &'static str,
        reduction: Reduction,
        data: &mut [T],
        op: Op,
    ) -> Result<(), Error> {
        let mut operation = Operation::begin(self, name)?;
        let root = if let Reduction::ToRoot(root) = reduction { Some(root) } else { None };
        operation.enter(Call { detail: op.name(), ..call::<T>(root, Some(data.len())) }, Ok(0))?;
        let Some(identity) = T::neutral_under(op) else {
            return Err(operation.error(ErrorKind::InvalidOp { op, element: T::SHAPE.to_string() }));
        };
        operation.trace(T::SHAPE, size_of_val(data));
        // SAFETY: the members have agreed on the call, the type and the length.
        unsafe { apply(&operation, reduction, data, op) }?;
        if reduction == Reduction::ExclusiveScan && operation.wire().rank() == 0 {
            data.fill(identity);
        }
        Ok(())
    }
}

/// # Safety
///
/// All members make this call with the same arguments, and with data of the same length.
#[inline]
pub(super) unsafe fn apply<T: Number>(
    operation: &Operation<'_>,
    reduction: Reduction,
    data: &mut [T],
    op: Op,
) -> Result<(), Error> {
    // MPICH 4.0 compares unsigned integers as signed ones. So we ask for a signed comparison, of
    // values whose top bit is flipped to keep their order.
    let signed = T::SIGNED_TWIN.filter(|_| matches!(op, Op::Min | Op::Max));
    let scalar = signed.unwrap_or(const { T::SHAPE.innermost() });
    let datatype = operation.check(Datatype::of_shape(scalar).map_err(Into::into))?;
    let (wire, len) = (operation.wire(), size_of_val(data) / scalar.size);
    let flip =
        |data: &mut [T]| signed.iter().for_each(|_| data.iter_mut().for_each(T::flip_top_bit));
    flip(data);
    let (start, spare) = (data.as_mut_ptr().cast(), &mut wire.scratch.borrow_mut().input);
    // SAFETY: by the caller's promise.
    let reduced = unsafe { wire.comm.reduce(reduction, start, len, &datatype, op, spare) };
    flip(data);
    operation.check(reduced)
}
