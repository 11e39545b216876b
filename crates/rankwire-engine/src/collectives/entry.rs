//! What the collectives share: how they begin, and the bare reduction that some begin with.

use rankwire_datatype::Datatype;
use rankwire_layout::Element;

use crate::error::Error;
use crate::ffi::collective::Reduction;
use crate::number::{Number, Op};
use crate::operation::Operation;
use crate::protocol::proposal::Call;

pub(super) fn call<T: Element>(root: Option<usize>, len: Option<usize>) -> Call<'static> {
    Call { root, element: Some(T::SHAPE), len, detail: "" }
}

/// Begins a collective in which all members need the largest of their `offer`s.
pub(super) fn enter_with_largest(
    operation: &mut Operation<'_>,
    call: Call<'_>,
    offer: Result<usize, String>,
) -> Result<usize, Error> {
    let offer = offer.as_ref().map(|&offer| offer as u64).map_err(String::as_str);
    if let Some(largest) = operation.enter(call, offer)? {
        return Ok(largest as usize);
    }
    let mut largest = [offer.map_or(0, |offer| offer.min(i64::MAX as u64) as i64)];
    // SAFETY: every member has entered the same collective.
    unsafe { apply(operation, Reduction::ToAll, &mut largest, Op::Max) }?;
    Ok(largest[0] as usize)
}

/// Whether this many elements need more than an `int` to count their bytes.
pub(super) fn is_large<T>(len: usize) -> bool {
    len.saturating_mul(size_of::<T>()) > i32::MAX as usize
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
    let len = size_of_val(data) / scalar.size;
    let flip =
        |data: &mut [T]| signed.iter().for_each(|_| data.iter_mut().for_each(T::flip_top_bit));
    flip(data);
    let (start, spare) =
        (data.as_mut_ptr().cast(), &mut operation.channel.scratch.borrow_mut().input);
    // SAFETY: by the caller's promise.
    let reduced = unsafe { operation.comm().reduce(reduction, start, len, &datatype, op, spare) };
    flip(data);
    operation.check(reduced)
}
