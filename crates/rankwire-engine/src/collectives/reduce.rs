//! Reductions and scans, all in place, and the barrier.

use rankwire_datatype::Datatype;
use rankwire_layout::{Element, Shape, as_bytes, as_bytes_mut};

use super::collective::{Collective, Seat, call};
use super::pending::PendingCollective;
use crate::elements::{Elements, overwrite};
use crate::error::{Error, ErrorKind};
use crate::exact::{ExactSum, Float};
use crate::ffi::collective::{Calls, Reduction, Scratch};
use crate::ffi::operator::Operator;
use crate::number::sealed::Scalar;
use crate::number::{Number, Op, Real, combine, combiner, items_mut};
use crate::operation::Operation;
use crate::protocol::proposal::{Call, Payload, Totals};
use crate::protocol::record::Fused;

impl Operation<'_> {
    /// Returns when every member has called it. The agreement is a barrier in itself.
    #[inline]
    pub fn barrier(self) -> Result<(), Error> {
        self.run(Barrier)
    }

    /// Starts a [`barrier`](Self::barrier).
    pub fn start_barrier(self) -> PendingCollective<()> {
        self.trace(&"()", 0);
        self.start(async |queued| queued.run(Barrier).await)
    }

    /// Combines the members' `data`, item by item and in place.
    #[inline(always)]
    pub fn reduce<T: Number>(
        self,
        reduction: Reduction,
        data: &mut [T],
        op: Op,
    ) -> Result<(), Error> {
        self.run(Reduce { reduction, data, op, shown: T::SHAPE })
    }

    /// Starts a [`reduce`](Self::reduce).
    pub fn start_reduce<T: Number>(
        self,
        reduction: Reduction,
        mut data: Vec<T>,
        op: Op,
    ) -> PendingCollective<Vec<T>> {
        self.trace(T::SHAPE, size_of_val(&data[..]));
        self.start(async move |queued| {
            queued
                .run(Reduce { reduction, data: &mut data, op, shown: T::SHAPE })
                .await
                .map(|()| data)
        })
    }

    /// The value that wins under `op`, a minimum or a maximum, and the lowest rank that has it.
    pub fn locate<T: Real>(mut self, value: T, op: Op) -> Result<(T, usize), Error> {
        let (mut entry, mut result) =
            ([value.standing_under(op), !(self.rank() as u64), 0], [value]);
        as_bytes_mut(&mut entry[2..])[..size_of::<T>()].copy_from_slice(as_bytes(&result));
        let keep_winner = |left: &mut [u64], right: &[u64]| {
            if right > &*left && right.len() == left.len() {
                left.copy_from_slice(right);
            }
        };
        let payload = Payload::Terms(as_bytes(&entry), keep_winner);
        self.propose(call::<T>(None, None), Ok(Totals::default()), payload)
            .map_err(|(report, _)| report)?;
        self.trace(T::SHAPE, size_of::<T>());
        // The smallest limit of an agreement has room for an entry.
        self.channel.queue.result().fused().inspect(|fused| overwrite(&mut entry, fused.terms()));
        overwrite(&mut result, as_bytes(&entry[2..]));
        Ok((result[0], !entry[1] as usize))
    }

    /// Makes each of `sums` the sum of those at its place on all members.
    pub fn merge_exact<T: Float>(self, sums: &mut [ExactSum<T>]) -> Result<(), Error> {
        let mut digits: Vec<_> = sums.iter().map(ExactSum::to_digits).collect();
        self.run(Reduce {
            reduction: Reduction::ToAll,
            data: &mut digits,
            op: Op::Sum,
            shown: T::SHAPE,
        })?;
        sums.iter_mut().zip(digits).for_each(|(sum, digits)| *sum = ExactSum::from_digits(digits));
        Ok(())
    }
}

struct Barrier;

impl Collective for Barrier {
    #[inline(always)]
    fn call(&self) -> Call<'static> {
        Call::default()
    }

    #[inline(always)]
    fn payload(&self, _: Seat) -> Payload<'_> {
        Payload::Nothing
    }

    #[inline(always)]
    fn bytes(&self, _: Seat, _: usize) -> usize {
        0
    }

    #[inline(always)]
    fn take(&mut self, _: Seat, _: Fused<'_>) {}

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        _: usize,
        _: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        calls.barrier().await
    }
}

struct Reduce<'a, T> {
    reduction: Reduction,
    data: &'a mut [T],
    op: Op,
    /// The type that the members compare. The digits of exact sums stand for floats.
    shown: &'static Shape,
}

impl<T: Number> Reduce<'_, T> {
    /// Folds the pieces of the ranks below `end`, in rank order.
    fn scan(&mut self, end: usize, fused: Fused<'_>) {
        // The pieces of a host lie together, so the next rank's is nearly always the next piece.
        let (mut pieces, results) = (fused.pieces().cycle(), items_mut::<T, T::Item>(self.data));
        for rank in 0..end {
            let Some((_, piece)) = pieces.find(|&(from, _)| from == rank) else { return };
            if rank == 0 {
                overwrite(results, piece);
                continue;
            }
            for (result, bytes) in results.chunks_mut(1).zip(piece.chunks(size_of::<T::Item>())) {
                let mut term = [result[0]];
                overwrite(&mut term, bytes);
                combine(self.op, result, &term);
            }
        }
    }

    #[inline(always)]
    fn finish(&mut self, rank: usize) {
        let results = items_mut::<T, T::Item>(self.data);
        match (self.reduction, T::Item::neutral_under(self.op)) {
            (Reduction::ToAll, _) => Scalar::unify_nans(results),
            (Reduction::ExclusiveScan, Some(identity)) if rank == 0 => results.fill(identity),
            _ => {}
        }
    }
}

impl<T: Number> Collective for Reduce<'_, T> {
    #[inline(always)]
    fn call(&self) -> Call<'static> {
        let root = if let Reduction::ToRoot(root) = self.reduction { Some(root) } else { None };
        Call { root, element: Some(self.shown), len: Some(self.data.len()), detail: self.op.name() }
    }

    #[inline(always)]
    fn payload(&self, seat: Seat) -> Payload<'_> {
        match self.reduction {
            Reduction::ToRoot(_) | Reduction::ToAll => {
                Payload::Terms(as_bytes(self.data), combiner::<T::Item>(self.op))
            }
            _ if seat.fits_from_each(size_of_val(self.data)) => {
                Payload::Piece(&[], Elements::of(self.data))
            }
            _ => Payload::TooLong,
        }
    }

    /// That is faster than MPI, and gives the bits of a checked call.
    #[inline(always)]
    fn always_agrees(&self, seat: Seat) -> bool {
        match self.payload(seat) {
            Payload::Terms(bytes, _) => bytes.len().div_ceil(8) <= seat.limit / 8,
            payload => !matches!(payload, Payload::TooLong),
        }
    }

    #[inline(always)]
    fn check(&self) -> Result<(), ErrorKind> {
        let undefined = || ErrorKind::InvalidOp { op: self.op, element: T::SHAPE.to_string() };
        T::Item::neutral_under(self.op).map(drop).ok_or_else(undefined)
    }

    #[inline(always)]
    fn bytes(&self, _: Seat, _: usize) -> usize {
        size_of_val(self.data)
    }

    #[inline(always)]
    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        match self.reduction {
            Reduction::ToRoot(root) if root != seat.rank => {}
            Reduction::ToRoot(_) | Reduction::ToAll => overwrite(self.data, fused.terms()),
            Reduction::Scan => self.scan(seat.rank + 1, fused),
            Reduction::ExclusiveScan => self.scan(seat.rank, fused),
        }
        self.finish(seat.rank);
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        _: usize,
        scratch: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let (datatype, operator) =
            (Datatype::of_shape(T::Item::SHAPE)?, Operator::of::<T>(self.op)?);
        let items = items_mut::<T, T::Item>(self.data);
        // Arithmetic keeps NaNs alike, and the terms are more likely in the cache than the results.
        let unifies_terms = self.reduction == Reduction::ToAll && T::Item::suits_mpi(self.op);
        if unifies_terms {
            Scalar::unify_nans(items);
        }
        let (start, len, spare) = (items.as_mut_ptr().cast(), items.len(), &mut scratch.input);
        // SAFETY: the members have agreed on the call, the type and the length.
        unsafe { calls.reduce(self.reduction, start, len, &datatype, &operator, spare) }.await?;
        if !unifies_terms {
            self.finish(calls.comm.rank);
        }
        Ok(())
    }
}
