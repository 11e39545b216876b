//! Collectives on slices and vectors. Each is an agreement and then the ordinary MPI call.

mod all_to_all;
mod broadcast;
mod gather;
mod number;
mod ragged;
mod reduce;
mod scatter;

use rankwire_layout::Element;

pub use number::{Number, Op};
pub use ragged::Ragged;
pub(crate) use ragged::part;

use crate::engine::agreement::Call;
use crate::ffi::Counts;
use crate::operation::Operation;
use crate::{Error, ErrorKind, Group};

/// What collectives reuse from call to call.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    lengths: Vec<usize>,
    sent: Counts,
    received: Counts,
    input: Vec<u128>,
}

impl Group {
    /// Returns when every member has called it. Collective.
    ///
    /// The agreement is a barrier in itself; an unchecked handle calls `MPI_Barrier`.
    pub fn barrier(&self) -> Result<(), Error> {
        let mut operation = Operation::begin(self, "barrier")?;
        let agreed = operation.enter(Call::default(), Ok(0))?.is_some();
        operation.trace(&"()", 0);
        if agreed { Ok(()) } else { operation.check(operation.wire().comm.barrier()) }
    }
}

fn call<T: Element>(root: Option<usize>, len: Option<usize>) -> Call<'static> {
    Call { root, element: Some(T::SHAPE), len, detail: "" }
}

/// Begins a collective in which all members need the largest of their `offer`s.
fn enter_with_largest(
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
    unsafe {
        reduce::apply(operation, crate::ffi::Reduction::ToAll, &mut largest, crate::Op::Max)
    }?;
    Ok(largest[0] as usize)
}

/// Whether this many elements need more than an `int` to count their bytes.
fn is_large<T>(len: usize) -> bool {
    len.saturating_mul(size_of::<T>()) > i32::MAX as usize
}

/// Replaces the contents of `out` with the `len` elements that `receive` writes.
///
/// # Safety
///
/// If `receive` succeeds, it has written the fields of every element.
#[inline]
unsafe fn refill<T: Element>(
    out: &mut Vec<T>,
    len: usize,
    receive: impl FnOnce(*mut [T]) -> Result<(), ErrorKind>,
) -> Result<(), ErrorKind> {
    receive(crate::p2p::room(out, len))?;
    // SAFETY: by the caller's promise.
    unsafe { out.set_len(len) };
    Ok(())
}

/// The value that `fill` leaves in an empty one.
fn fresh<V: Default>(fill: impl FnOnce(&mut V) -> Result<(), Error>) -> Result<V, Error> {
    let mut value = V::default();
    fill(&mut value).map(|()| value)
}
