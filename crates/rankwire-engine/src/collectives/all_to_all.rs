//! From every member, a share for each.

use rankwire_layout::Element;

use super::collective::{
    Collective, Seat, call, is_large, own_part, refill, refill_ragged, take_ragged,
};
use super::pending::PendingCollective;
use super::scatter::{equal_share, one_part_each, own_share};
use crate::elements::{Elements, place_all};
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::{Calls, Scratch};
use crate::operation::Operation;
use crate::protocol::proposal::{Call, Payload};
use crate::protocol::record::Fused;
use crate::ragged::{Ragged, part};

impl Operation<'_> {
    /// Sends each member its equal share of `data`.
    pub fn all_to_all<T: Element>(self, data: &[T], received: &mut Vec<T>) -> Result<(), Error> {
        self.run(AllToAll { data, received })
    }

    /// Starts an [`all_to_all`](Self::all_to_all).
    pub fn start_all_to_all<T: Element>(self, data: Vec<T>) -> PendingCollective<Vec<T>> {
        self.trace(T::SHAPE, size_of_val(&data[..]));
        self.start(async move |queued| {
            let mut received = Vec::new();
            queued.run(AllToAll { data: &data, received: &mut received }).await.map(|()| received)
        })
    }

    /// Sends each member its part.
    pub fn all_to_all_ragged<T: Element>(
        self,
        parts: &Ragged<T>,
        received: &mut Ragged<T>,
    ) -> Result<(), Error> {
        self.run(AllToAllRagged { parts, received })
    }

    /// Starts an [`all_to_all_ragged`](Self::all_to_all_ragged).
    pub fn start_all_to_all_ragged<T: Element>(
        self,
        parts: Ragged<T>,
    ) -> PendingCollective<Ragged<T>> {
        self.trace(T::SHAPE, size_of_val(parts.values()));
        self.start(async move |queued| {
            let mut received = Ragged::new();
            queued
                .run(AllToAllRagged { parts: &parts, received: &mut received })
                .await
                .map(|()| received)
        })
    }
}

struct AllToAll<'a, T> {
    data: &'a [T],
    received: &'a mut Vec<T>,
}

impl<T: Element> Collective for AllToAll<'_, T> {
    fn call(&self) -> Call<'static> {
        call::<T>(None, Some(self.data.len()))
    }

    fn offer(&self, seat: Seat) -> Result<usize, String> {
        equal_share(self.data.len(), seat.size)
    }

    fn payload(&self, seat: Seat) -> Payload<'_> {
        match seat.fits_from_each(size_of_val(self.data)) {
            true => Payload::Piece(&[], Elements::of(self.data)),
            false => Payload::TooLong,
        }
    }

    fn bytes(&self, _: Seat, _: usize) -> usize {
        size_of_val(self.data)
    }

    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        let shares = fused.pieces().map(|(rank, piece)| (rank, own_share(piece, seat)));
        // SAFETY: an agreement counts each rank once, and they have agreed on the length.
        unsafe { place_all(self.received, seat.size, self.data.len() / seat.size, shares) }
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        _: usize,
        _: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let (data, len) = (self.data, self.data.len() / calls.comm.size);
        let share = |peer: usize| peer * len..(peer + 1) * len;
        // SAFETY: the members have agreed on the type and the length.
        unsafe {
            let receive = async |room: *mut [T]| {
                if is_large::<T>(data.len()) {
                    calls.all_to_all_large(data, share, room, share).await
                } else {
                    calls.scatter(None, data, room.cast(), len).await
                }
            };
            refill(self.received, data.len(), receive).await
        }
    }
}

struct AllToAllRagged<'a, T> {
    parts: &'a Ragged<T>,
    received: &'a mut Ragged<T>,
}

impl<T: Element> Collective for AllToAllRagged<'_, T> {
    const NEEDS_LARGEST: bool = true;

    fn call(&self) -> Call<'static> {
        call::<T>(None, None)
    }

    fn offer(&self, seat: Seat) -> Result<usize, String> {
        one_part_each(self.parts, seat.size)
            .map(|()| self.parts.iter().map(<[T]>::len).max().unwrap_or(0))
    }

    fn payload(&self, seat: Seat) -> Payload<'_> {
        match seat.fits_from_each(size_of_val(&self.parts.ends[..])) {
            true => Payload::Piece(&self.parts.ends, Elements::of(&self.parts.values)),
            false => Payload::TooLong,
        }
    }

    fn bytes(&self, _: Seat, _: usize) -> usize {
        size_of_val(self.parts.values())
    }

    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        take_ragged(self.received, seat, fused, |piece| own_part::<T>(piece, seat));
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        longest: usize,
        scratch: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let (parts, size) = (self.parts, calls.comm.size);
        let Scratch { lengths, sent, received: counts, .. } = scratch;
        lengths.clear();
        lengths.extend(parts.iter().map(<[T]>::len));
        lengths.resize(2 * size, 0);
        let (outgoing, incoming) = lengths.split_at_mut(size);
        // SAFETY: every member has agreed, and has a length for each. Each has room for its parts,
        // and all choose the call by the same number.
        unsafe {
            calls.scatter(None, outgoing, incoming.as_mut_ptr(), 1).await?;
            let receive = async |room: *mut [T], ends: &[usize]| {
                if is_large::<T>(longest.saturating_mul(size)) {
                    let sent = |peer: usize| part(&parts.ends, peer);
                    calls.all_to_all_large(&parts.values, sent, room, |peer| part(ends, peer)).await
                } else {
                    sent.set::<T>(&parts.ends);
                    counts.set::<T>(ends);
                    calls.all_to_all_ragged(&parts.values, sent, room, counts).await
                }
            };
            refill_ragged(self.received, incoming, receive).await
        }
    }
}
