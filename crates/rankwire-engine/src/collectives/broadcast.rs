//! From one member to all.

use rankwire_layout::Element;

use super::collective::{Collective, Seat, call, refill};
use super::pending::PendingCollective;
use crate::elements::{Elements, append, overwrite};
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::{Calls, Scratch, at_once};
use crate::operation::Operation;
use crate::protocol::proposal::{Call, Payload};
use crate::protocol::record::Fused;

impl Operation<'_> {
    /// Overwrites `data` with the root's, which has the same length.
    #[inline]
    pub fn broadcast<T: Element>(self, root: usize, data: &mut [T]) -> Result<(), Error> {
        self.run(Broadcast { root, data })
    }

    /// Starts a [`broadcast`](Self::broadcast).
    pub fn start_broadcast<T: Element>(
        self,
        root: usize,
        mut data: Vec<T>,
    ) -> PendingCollective<Vec<T>> {
        self.trace(T::SHAPE, size_of_val(&data[..]));
        self.start(async move |queued| {
            queued.run(Broadcast { root, data: &mut data }).await.map(|()| data)
        })
    }

    /// Makes `data` equal to the root's, whatever its length.
    pub fn broadcast_vec<T: Element>(self, root: usize, data: &mut Vec<T>) -> Result<(), Error> {
        self.run(BroadcastVec { root, data })
    }

    /// A bare `MPI_Bcast`, as a step of a larger collective.
    ///
    /// # Safety
    ///
    /// As for [`agreed`](Self::agreed).
    pub unsafe fn broadcast_agreed(&self, root: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let calls = self.comm().blocking();
        // SAFETY: by the caller's promise.
        self.check(at_once(unsafe { calls.broadcast(root, bytes.as_mut_ptr(), bytes.len()) }))
    }
}

/// The root's `data` as the only piece.
#[inline(always)]
fn from_root<T: Element>(root: usize, data: &[T], seat: Seat) -> Payload<'_> {
    if seat.rank == root { Payload::Piece(&[], Elements::of(data)) } else { Payload::Nothing }
}

struct Broadcast<'a, T> {
    root: usize,
    data: &'a mut [T],
}

impl<T: Element> Collective for Broadcast<'_, T> {
    #[inline(always)]
    fn call(&self) -> Call<'static> {
        call::<T>(Some(self.root), Some(self.data.len()))
    }

    #[inline(always)]
    fn payload(&self, seat: Seat) -> Payload<'_> {
        from_root(self.root, self.data, seat)
    }

    #[inline(always)]
    fn bytes(&self, _: Seat, _: usize) -> usize {
        size_of_val(self.data)
    }

    #[inline(always)]
    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        if seat.rank != self.root {
            overwrite(self.data, fused.only_piece());
        }
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        _: usize,
        _: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        // SAFETY: the members have agreed on the root, the type and the length.
        unsafe { calls.broadcast(self.root, self.data.as_mut_ptr(), self.data.len()) }.await
    }
}

struct BroadcastVec<'a, T> {
    root: usize,
    data: &'a mut Vec<T>,
}

impl<T: Element> Collective for BroadcastVec<'_, T> {
    const NEEDS_LARGEST: bool = true;

    fn call(&self) -> Call<'static> {
        call::<T>(Some(self.root), None)
    }

    fn offer(&self, seat: Seat) -> Result<usize, String> {
        Ok(if seat.rank == self.root { self.data.len() } else { 0 })
    }

    fn payload(&self, seat: Seat) -> Payload<'_> {
        from_root(self.root, self.data, seat)
    }

    fn bytes(&self, _: Seat, len: usize) -> usize {
        len * size_of::<T>()
    }

    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        if seat.rank != self.root {
            self.data.clear();
            append(self.data, fused.only_piece());
        }
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        len: usize,
        _: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let root = self.root;
        // SAFETY: the members have agreed on the root and the type, and all have room for its length.
        unsafe {
            if calls.comm.rank == root {
                calls.broadcast(root, self.data.as_mut_ptr(), len).await
            } else {
                refill(self.data, len, async |room| {
                    calls.broadcast(root, room.cast::<T>(), len).await
                })
                .await
            }
        }
    }
}
