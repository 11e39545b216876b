//! Heads padded to one length, so that a plain MPI collective can move them in one round.

use rankwire_codec::Decode;
use rankwire_codec::hooks::{Head, decode_whole};

use super::Collective;
use crate::Error;
use crate::transfer::{Parcel, or_fail};

/// Padding is cheap if a cell is this short, or if the cells of all members together are.
const SHORT_CELL: usize = 1 << 10;
const SHORT_ROW: usize = 1 << 20;

/// The length of a cell: that of its head as a `usize`, the head, and zeros.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell(usize);

impl Collective<'_> {
    /// The cell for values whose longest head is known, unless they should travel as messages.
    pub(super) fn cell(&self, longest: Option<usize>) -> Option<Cell> {
        let len = size_of::<usize>() + longest?;
        (len <= SHORT_CELL || len.saturating_mul(self.post.size()) <= SHORT_ROW)
            .then_some(Cell(len))
    }

    pub(super) fn pad(&self, parcels: Vec<Parcel<'_>>, Cell(len): Cell) -> Vec<u8> {
        let mut cells = Vec::with_capacity(parcels.len() * len);
        for parcel in parcels {
            let end = cells.len() + len;
            cells.extend_from_slice(&parcel.head().len().to_le_bytes());
            cells.extend_from_slice(parcel.head());
            cells.resize(end, 0);
            self.post.link.tally.sent(parcel.payload_len(), false);
            self.post.link.recycle(parcel);
        }
        cells
    }

    /// The values in cells that come from consecutive ranks, starting at `first`.
    pub(super) fn unpad<T: Decode>(
        &self,
        cells: &[u8],
        Cell(len): Cell,
        first: usize,
    ) -> Result<Vec<T>, Error> {
        let link = &self.post.link;
        let decode = |(cell, sender): (&[u8], usize)| {
            let (len, rest) = or_fail(cell.split_first_chunk().ok_or("a cell has no length"));
            let head = or_fail(Head::parse(&rest[..usize::from_le_bytes(*len)]));
            let size = head.payload_len();
            decode_whole(&head, link.framing.limits)
                .inspect(|_| link.tally.received(size, false))
                .map_err(|cause| Error::refused_share(&self.operation, (sender, size), cause))
        };
        cells.chunks_exact(len).zip(first..).map(decode).collect()
    }
}
