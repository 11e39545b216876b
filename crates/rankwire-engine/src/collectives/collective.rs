//! What a collective tells about itself, and how a blocking call runs one.

use rankwire_layout::Element;

use crate::agree::terms_of;
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::{Calls, Scratch, at_once};
use crate::handle::Checking;
use crate::operation::Operation;
use crate::protocol::proposal::{Call, Payload};
use crate::protocol::record::Fused;
use crate::ragged::{Ragged, part};

/// This member's rank, the size of its group, and the most bytes that an agreement carries.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seat {
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) limit: usize,
}

impl Seat {
    #[inline(always)]
    pub(super) fn of(operation: &Operation<'_>) -> Self {
        Self { rank: operation.rank(), size: operation.size(), limit: operation.fused_bytes() }
    }

    /// Whether an agreement can carry a piece of so many bytes from every member.
    #[inline(always)]
    pub(super) fn fits_from_each(self, bytes: usize) -> bool {
        (1 + bytes.div_ceil(8)).saturating_mul(self.size) <= self.limit / 8
    }

    /// Whether this rank gets the result of a call with that root.
    #[inline(always)]
    pub(super) fn receives(self, root: Option<usize>) -> bool {
        root.is_none_or(|root| root == self.rank)
    }
}

/// One call of a collective, with its buffers. They are not written before the verdict.
pub(super) trait Collective {
    /// Whether [`transfer`](Self::transfer) needs the largest offer of all members.
    const NEEDS_LARGEST: bool = false;

    /// What the members compare.
    fn call(&self) -> Call<'static>;

    /// This member's number for the agreement, or why it cannot take part.
    #[inline(always)]
    fn offer(&self, _: Seat) -> Result<usize, String> {
        Ok(0)
    }

    /// The data for the agreement.
    fn payload(&self, seat: Seat) -> Payload<'_>;

    /// Whether an unchecked call makes the agreement all the same. All members answer alike.
    #[inline(always)]
    fn always_agrees(&self, _: Seat) -> bool {
        false
    }

    /// An error that all members of an agreed call have alike.
    #[inline(always)]
    fn check(&self) -> Result<(), ErrorKind> {
        Ok(())
    }

    /// The bytes that a trace shows, given the largest offer.
    fn bytes(&self, seat: Seat, largest: usize) -> usize;

    /// Completes the call with the data that the agreement has carried.
    fn take(&mut self, seat: Seat, fused: Fused<'_>);

    /// Completes the call through MPI.
    ///
    /// # Safety
    ///
    /// All members have the same call, and a good offer. The future is polled to its end.
    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        largest: usize,
        scratch: &mut Scratch,
    ) -> Result<(), ErrorKind>;
}

impl Operation<'_> {
    /// Runs a blocking collective, as the handle's mode asks.
    #[inline(always)]
    pub(super) fn run<C: Collective>(mut self, mut collective: C) -> Result<(), Error> {
        let (call, seat) = (collective.call(), Seat::of(&self));
        let offer = collective.offer(seat);
        if self.group.mode != Checking::Checked && !collective.always_agrees(seat) {
            self.enter_unchecked(call.root)?;
            return self.run_unchecked(collective, offer);
        }
        let terms = terms_of(offer.as_ref().map(|&offer| offer as u64).map_err(String::as_str));
        let agreed = self.propose(call, terms, collective.payload(seat));
        let largest = agreed.map_err(|(report, _)| report)?.largest as usize;
        self.check(collective.check())?;
        self.trace_call(call, collective.bytes(seat, largest));
        if let Some(fused) = self.channel.queue.result().fused() {
            collective.take(seat, fused);
            return Ok(());
        }
        // SAFETY: all members have agreed.
        unsafe { self.transfer(collective, largest) }
    }

    #[inline(never)]
    fn run_unchecked<C: Collective>(
        self,
        collective: C,
        offer: Result<usize, String>,
    ) -> Result<(), Error> {
        let mut largest = self.check(offer.map_err(ErrorKind::InvalidArgument))?;
        self.check(collective.check())?;
        if C::NEEDS_LARGEST {
            // SAFETY: by the promise of whoever made the handle.
            largest = self.check(unsafe { self.comm().largest(largest) })?;
        }
        self.trace_call(collective.call(), collective.bytes(Seat::of(&self), largest));
        // SAFETY: as above.
        unsafe { self.transfer(collective, largest) }
    }

    /// # Safety
    ///
    /// All members have the same call, and a good offer.
    #[inline(never)]
    unsafe fn transfer(self, mut collective: impl Collective, largest: usize) -> Result<(), Error> {
        let (calls, scratch) = (self.comm().blocking(), &mut self.channel.scratch.borrow_mut());
        // SAFETY: by the caller's promise.
        self.check(at_once(unsafe { collective.transfer(calls, largest, scratch) }))
    }

    #[inline(always)]
    pub(super) fn trace_call(&self, call: Call<'_>, bytes: usize) {
        match call.element {
            Some(shape) => self.trace(shape, bytes),
            None => self.trace(&"()", bytes),
        }
    }
}

#[inline(always)]
pub(super) fn call<T: Element>(root: Option<usize>, len: Option<usize>) -> Call<'static> {
    Call { root, element: Some(T::SHAPE), len, detail: "" }
}

/// Whether this many elements need more than an `int` to count their bytes.
pub(super) fn is_large<T>(len: usize) -> bool {
    len.saturating_mul(size_of::<T>()) > i32::MAX as usize
}

/// The bytes of the part for `seat` in a piece of ragged elements.
pub(super) fn own_part<T>(piece: &[u8], seat: Seat) -> &[u8] {
    let (ends, values) = piece.split_at(seat.size * size_of::<usize>());
    let end = |rank: usize| usize::from_ne_bytes(ends.as_chunks().0[rank]) * size_of::<T>();
    &values[seat.rank.checked_sub(1).map_or(0, end)..end(seat.rank)]
}

/// Replaces `parts` with one for each rank, which `select` takes from its piece.
pub(super) fn take_ragged<T: Element>(
    parts: &mut Ragged<T>,
    seat: Seat,
    fused: Fused<'_>,
    select: impl Fn(&[u8]) -> &[u8],
) {
    parts.values.clear();
    parts.ends.clear();
    parts.ends.resize(seat.size, 0);
    fused
        .pieces()
        .for_each(|(rank, piece)| parts.ends[rank] = select(piece).len() / size_of::<T>());
    let total = sum_up(&mut parts.ends);
    parts.values.resize(total, rankwire_layout::zeroed());
    for (rank, piece) in fused.pieces() {
        crate::elements::overwrite(&mut parts.values[part(&parts.ends, rank)], select(piece));
    }
}

/// Turns the lengths of consecutive parts into their ends, and returns the last.
pub(super) fn sum_up(lengths: &mut [usize]) -> usize {
    lengths.iter_mut().fold(0, |total, len| {
        *len += total;
        *len
    })
}

/// Replaces `parts` with parts of these `lengths`. `receive` gets their room and their ends.
///
/// # Safety
///
/// If `receive` succeeds, it has written the fields of every element.
pub(super) async unsafe fn refill_ragged<T: Element>(
    parts: &mut Ragged<T>,
    lengths: &[usize],
    receive: impl AsyncFnOnce(*mut [T], &[usize]) -> Result<(), ErrorKind>,
) -> Result<(), ErrorKind> {
    lengths.clone_into(&mut parts.ends);
    let (total, Ragged { values, ends }) = (sum_up(&mut parts.ends), &mut *parts);
    // SAFETY: by the caller's promise.
    let filled = unsafe { refill(values, total, async |room| receive(room, ends).await) }.await;
    filled.inspect_err(|_| parts.clear())
}

/// Replaces the contents of `out` with the `len` elements that `receive` writes.
///
/// # Safety
///
/// If `receive` succeeds, it has written the fields of every element.
#[inline]
pub(super) async unsafe fn refill<T: Element>(
    out: &mut Vec<T>,
    len: usize,
    receive: impl AsyncFnOnce(*mut [T]) -> Result<(), ErrorKind>,
) -> Result<(), ErrorKind> {
    receive(crate::ffi::span::room(out, len)).await?;
    // SAFETY: by the caller's promise.
    unsafe { out.set_len(len) };
    Ok(())
}
