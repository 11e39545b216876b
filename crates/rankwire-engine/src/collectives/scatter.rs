//! From one member, a share for each.

use rankwire_layout::Element;

use super::collective::{Collective, Seat, call, is_large, own_part, refill};
use crate::elements::{Elements, append};
use crate::error::{Error, ErrorKind};
use crate::ffi::collective::{Calls, Scratch};
use crate::operation::Operation;
use crate::protocol::proposal::{Call, Payload};
use crate::protocol::record::Fused;
use crate::ragged::{Ragged, part};

impl Operation<'_> {
    /// Scatters equal shares of the root's `all`.
    pub fn scatter<T: Element>(
        self,
        root: usize,
        all: &[T],
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        self.run(Scatter { root, all: if self.rank() == root { all } else { &[] }, share })
    }

    /// Scatters the root's `parts`.
    pub fn scatter_ragged<T: Element>(
        self,
        root: usize,
        parts: &Ragged<T>,
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        let no_parts = Ragged::new();
        self.run(ScatterRagged {
            root,
            parts: if self.rank() == root { parts } else { &no_parts },
            share,
        })
    }
}

struct Scatter<'a, T> {
    root: usize,
    /// Empty except on the root.
    all: &'a [T],
    share: &'a mut Vec<T>,
}

impl<T: Element> Collective for Scatter<'_, T> {
    const NEEDS_LARGEST: bool = true;

    fn call(&self) -> Call<'static> {
        call::<T>(Some(self.root), None)
    }

    fn offer(&self, seat: Seat) -> Result<usize, String> {
        equal_share(self.all.len(), seat.size)
    }

    fn payload(&self, _: Seat) -> Payload<'_> {
        Payload::Piece(&[], Elements::of(self.all))
    }

    fn bytes(&self, _: Seat, len: usize) -> usize {
        len * size_of::<T>()
    }

    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        self.share.clear();
        append(self.share, own_share(fused.only_piece(), seat));
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        len: usize,
        _: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let (root, all, size) = (self.root, self.all, calls.comm.size);
        // SAFETY: the members have agreed on the root and the type, and all know the length.
        unsafe {
            let receive = async |room: *mut [T]| {
                if is_large::<T>(len * size) {
                    let each = all.len() / size;
                    let sent = |peer: usize| peer * each..(peer + 1) * each;
                    let received = |peer: usize| 0..if peer == root { len } else { 0 };
                    calls.all_to_all_large(all, sent, room, received).await
                } else {
                    calls.scatter(Some(root), all, room.cast(), len).await
                }
            };
            refill(self.share, len, receive).await
        }
    }
}

struct ScatterRagged<'a, T> {
    root: usize,
    /// Empty except on the root.
    parts: &'a Ragged<T>,
    share: &'a mut Vec<T>,
}

impl<T: Element> Collective for ScatterRagged<'_, T> {
    const NEEDS_LARGEST: bool = true;

    fn call(&self) -> Call<'static> {
        call::<T>(Some(self.root), None)
    }

    fn offer(&self, seat: Seat) -> Result<usize, String> {
        let checked =
            if seat.rank == self.root { one_part_each(self.parts, seat.size) } else { Ok(()) };
        checked.map(|()| self.parts.values.len())
    }

    fn payload(&self, _: Seat) -> Payload<'_> {
        Payload::Piece(&self.parts.ends, Elements::of(&self.parts.values))
    }

    fn bytes(&self, _: Seat, total: usize) -> usize {
        total * size_of::<T>()
    }

    fn take(&mut self, seat: Seat, fused: Fused<'_>) {
        self.share.clear();
        append(self.share, own_part::<T>(fused.only_piece(), seat));
    }

    async unsafe fn transfer(
        &mut self,
        calls: Calls<'_>,
        total: usize,
        scratch: &mut Scratch,
    ) -> Result<(), ErrorKind> {
        let (root, parts, Scratch { lengths, sent, .. }) = (self.root, self.parts, scratch);
        lengths.clear();
        lengths.extend(parts.iter().map(<[T]>::len));
        let mut len = 0_usize;
        // SAFETY: the members have agreed on the root, which has a length for each. Each has room
        // for its part, and all choose the call by the same number.
        unsafe {
            calls.scatter(Some(root), lengths, &raw mut len, 1).await?;
            let receive = async |room: *mut [T]| {
                if is_large::<T>(total) {
                    let sent =
                        |peer: usize| if parts.is_empty() { 0..0 } else { part(&parts.ends, peer) };
                    let received = |peer: usize| 0..if peer == root { len } else { 0 };
                    calls.all_to_all_large(&parts.values, sent, room, received).await
                } else {
                    sent.set::<T>(&parts.ends);
                    calls.scatter_ragged(root, &parts.values, sent, room).await
                }
            };
            refill(self.share, len, receive).await
        }
    }
}

/// The bytes for `seat` in a piece of equal shares.
pub(super) fn own_share(piece: &[u8], seat: Seat) -> &[u8] {
    let len = piece.len() / seat.size;
    &piece[seat.rank * len..][..len]
}

pub(super) fn equal_share(len: usize, size: usize) -> Result<usize, String> {
    if len.is_multiple_of(size) {
        Ok(len / size)
    } else {
        Err(format!("{len} elements do not divide among {size} ranks"))
    }
}

pub(super) fn one_part_each<T>(parts: &Ragged<T>, size: usize) -> Result<(), String> {
    if parts.len() == size {
        Ok(())
    } else {
        Err(format!("{} parts for {size} ranks", parts.len()))
    }
}
