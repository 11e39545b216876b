//! Heads padded to one length, so that a plain MPI collective can move them in one round.

use rankwire_codec::Decode;
use rankwire_engine::OrFail;

use super::call::Collective;
use crate::Error;
use crate::transfer::link::Encoded;

/// Padding is cheap if a cell is this short, or if the cells of all members together are.
const SHORT_CELL: usize = 1 << 10;
const SHORT_ROW: usize = 1 << 20;

/// The length of a cell: that of its head as a `usize`, the head, and zeros.
#[derive(Clone, Copy, Debug)]
pub(super) struct CellLen(usize);

impl Collective<'_> {
    /// The cell for values whose longest head is known, unless they should travel as messages.
    pub(super) fn cell(&self, longest: Option<usize>) -> Option<CellLen> {
        let len = size_of::<usize>() + longest?;
        (len <= SHORT_CELL || len.saturating_mul(self.post.size()) <= SHORT_ROW)
            .then_some(CellLen(len))
    }

    pub(super) fn pad(&self, encoded: Vec<Encoded<'_>>, CellLen(len): CellLen) -> Vec<u8> {
        let mut cells = Vec::with_capacity(encoded.len() * len);
        for encoded in encoded {
            let end = cells.len() + len;
            cells.extend_from_slice(&encoded.head().len().to_le_bytes());
            cells.extend_from_slice(encoded.head());
            cells.resize(end, 0);
            self.link().tally.sent(encoded.payload_len(), false);
            self.link().recycle(encoded);
        }
        cells
    }

    /// The values in cells that come from consecutive ranks, starting at `first`.
    pub(super) fn unpad<T: Decode>(
        &self,
        cells: &[u8],
        CellLen(len): CellLen,
        first: usize,
    ) -> Result<Vec<T>, Error> {
        let decode = |(cell, sender): (&[u8], usize)| {
            let (len, rest) = cell.split_first_chunk().ok_or("a cell has no length").or_fail();
            self.decode(sender, &rest[..usize::from_le_bytes(*len)])
        };
        cells.chunks_exact(len).zip(first..).map(decode).collect()
    }
}
