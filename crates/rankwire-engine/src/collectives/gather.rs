//! From all members to one, or without a root to all.

use rankwire_layout::Element;

use super::collective::{Collective, Seat, call, is_large, refill, refill_ragged, take_ragged};
use super::pending::PendingCollective;
use crate::elements::{Elements, place_all};
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::{Calls, Scratch};
use crate::operation::Operation;
use crate::protocol::proposal::{Call, Payload};
use crate::protocol::record::Fused;
use crate::ragged::{Ragged, part};

impl Operation<'_> {
    /// Gathers shares of one length.
    #[inline]
    pub fn gather<T: Element>(
        self,
        root: Option<usize>,
        share: &[T],
        all: &mut Vec<T>,
    ) -> Result<(), Error> {
        self.run(Gather { root, share, all })
    }

    /// Starts a [`gather`](Self::gather).
    pub fn start_gather<T: Element>(
        self,
        root: Option<usize>,
        share: Vec<T>,
    ) -> PendingCollective<Vec<T>> {
        self.trace(T::SHAPE, size_of_val(&share[..]));
        self.start(async move |queued| {
            let mut all = Vec::new();
            queued.run(Gather { root, share: &share, all: &mut all }).await.map(|()| all)
        })
    }

    /// Gathers shares of any length.
    pub fn gather_ragged<T: Element>(
        self,
        root: Option<usize>,
        share: &[T],
        all: &mut Ragged<T>,
    ) -> Result<(), Error> {
        self.run(GatherRagged { root, share, all })
    }

    /// Starts a [`gather_ragged`](Self::gather_ragged).
    pub fn start_gather_ragged<T: Element>(
        self,
        root: Option<usize>,
        share: Vec<T>,
    ) -> PendingCollective<Ragged<T>> {
        self.trace(T::SHAPE, size_of_val(&share[..]));
        self.start(async move |queued| {
            let mut all = Ragged::new();
            queued.run(GatherRagged { root, share: &share, all: &mut all }).await.map(|()| all)
        })
    }
}

struct Gather<'a, T> {
    root: Option<usize>,
    share: &'a [T],
    all: &'a mut Vec<T>,
}

impl<T: Element> Collective for Gather<'_, T> {
    #[inline(always)]
    fn call(&self) -> Call<'static> {
        call::<T>(self.root, Some(self.share.len()))
    }

    #[inline(always)]
    fn payload(&self, seat: Seat) -> Payload<'_> {
        match seat.fits_from_each(size_of_val(self.share)) {
            true => Payload::Piece(&[], Elements::of(self.share)),
            false => Payload::TooLong,
        }
    }

    #[inline(always)]
    fn bytes(&self, _: Seat, _: usize) -> usize {
        size_of_val(self.share)
    }

    #[inline(always)]
    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        if !seat.receives(self.root) {
            return self.all.clear();
        }
        // SAFETY: an agreement counts each rank once, and they have agreed on the length.
        unsafe { place_all(self.all, seat.size, self.share.len(), fused.pieces()) }
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        _: usize,
        _: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let (root, share, size) = (self.root, self.share, calls.comm.size);
        let len_for =
            |rank: usize| if root.is_none_or(|root| root == rank) { share.len() } else { 0 };
        let len = len_for(calls.comm.rank);
        // SAFETY: the members have agreed on the root, the type and the length.
        unsafe {
            let receive = async |room: *mut [T]| {
                if is_large::<T>(share.len().saturating_mul(size)) {
                    let received = |peer: usize| peer * len..(peer + 1) * len;
                    calls.all_to_all_large(share, |peer| 0..len_for(peer), room, received).await
                } else {
                    calls.gather(root, share, room.cast()).await
                }
            };
            refill(self.all, len * size, receive).await
        }
    }
}

struct GatherRagged<'a, T> {
    root: Option<usize>,
    share: &'a [T],
    all: &'a mut Ragged<T>,
}

impl<T: Element> Collective for GatherRagged<'_, T> {
    const NEEDS_LARGEST: bool = true;

    fn call(&self) -> Call<'static> {
        call::<T>(self.root, None)
    }

    fn offer(&self, _: Seat) -> Result<usize, String> {
        Ok(self.share.len())
    }

    fn payload(&self, _: Seat) -> Payload<'_> {
        Payload::Piece(&[], Elements::of(self.share))
    }

    fn bytes(&self, _: Seat, _: usize) -> usize {
        size_of_val(self.share)
    }

    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        match seat.receives(self.root) {
            true => take_ragged(self.all, seat, fused, |piece| piece),
            false => self.all.clear(),
        }
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        longest: usize,
        scratch: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let (root, share, size) = (self.root, self.share, calls.comm.size);
        let Scratch { lengths, received, .. } = scratch;
        let receives = |rank: usize| root.is_none_or(|root| root == rank);
        let parts = if receives(calls.comm.rank) { size } else { 0 };
        // SAFETY: the members have agreed on the root and the type. Receivers learn every length
        // first, and all choose the call by the same number.
        unsafe {
            refill(lengths, parts, async |room| {
                calls.gather(root, &[share.len()], room.cast()).await
            })
            .await?;
            let receive = async |room: *mut [T], ends: &[usize]| {
                if is_large::<T>(longest.saturating_mul(size)) {
                    let sent = |peer: usize| 0..if receives(peer) { share.len() } else { 0 };
                    let received = |peer: usize| if parts == 0 { 0..0 } else { part(ends, peer) };
                    calls.all_to_all_large(share, sent, room, received).await
                } else {
                    received.set::<T>(ends);
                    calls.gather_ragged(root, share, room, received).await
                }
            };
            refill_ragged(self.all, lengths, receive).await
        }
    }
}
