//! A position in the packed stream that can stop and resume anywhere.

use std::fmt;
use std::iter::FusedIterator;

use crate::error::{Error, Result};
use crate::tree::Spot;
use crate::{Element, Layout, Plain, as_bytes, as_bytes_mut};

/// Consecutive bytes of a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    displacement: i64,
    size: u64,
}

impl Piece {
    /// Where it starts.
    #[inline]
    pub fn displacement(&self) -> i64 {
        self.displacement
    }

    /// The number of its bytes, which is at least 1.
    #[inline]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Where it ends.
    #[inline]
    pub fn end(&self) -> i64 {
        self.displacement + self.size as i64
    }
}

/// A position in the packed stream of a [`Layout`].
///
/// It seeks without walking, and stops and resumes at any byte, even inside an element. As an
/// iterator it yields the pieces from its position on.
///
/// ```
/// # use rankwire_layout::Layout;
/// let odd = Layout::bytes(1).vector(4, 1, 2)?.shifted(1)?;
/// let mut cursor = odd.cursor();
/// let mut chunk = [0u8; 3];
/// assert_eq!(cursor.pack(b"a1b2c3d4", &mut chunk)?, 3);
/// assert_eq!(&chunk, b"123");
/// assert_eq!(cursor.next().map(|piece| piece.displacement()), Some(7));
/// # Ok::<(), rankwire_layout::Error>(())
/// ```
#[derive(Clone)]
pub struct Cursor<'a> {
    layout: &'a Layout,
    position: u64,
    /// The byte at `position`, if it has been looked up.
    spot: Option<Spot<'a>>,
}

impl Layout {
    /// A cursor at the start of the packed stream.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { layout: self, position: 0, spot: None }
    }
}

impl Cursor<'_> {
    /// The bytes of the stream before it.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The bytes of the stream after it.
    #[inline]
    pub fn remaining(&self) -> u64 {
        self.layout.size() - self.position
    }

    /// Moves to `position` of the stream.
    ///
    /// # Errors
    ///
    /// If that is past the end of the stream.
    pub fn seek(&mut self, position: u64) -> Result<()> {
        let size = self.layout.size();
        if position > size {
            return Err(Error::PastTheEnd { position, size });
        }
        (self.position, self.spot) = (position, None);
        Ok(())
    }

    /// Moves past the next piece, or past its first `limit` bytes, and returns what it passed.
    #[inline]
    pub fn next_piece(&mut self, limit: u64) -> Option<Piece> {
        let (origin, root) = self.layout.root();
        let limit = Some(limit.min(self.remaining())).filter(|&limit| limit > 0)?;
        let mut spot = self.spot.take().unwrap_or_else(|| root.descend(self.position));
        let (offset, mut size) = (spot.offset, 0);
        loop {
            let step = spot.left.min(limit - size);
            size += step;
            if step < spot.left {
                let (offset, left) = (spot.offset + step as i64, spot.left - step);
                self.spot = Some(Spot { offset, left, ..spot });
                break;
            } else if size == self.remaining() {
                break;
            }
            spot = spot.next_run().unwrap_or_else(|| root.descend(self.position + size));
            if spot.offset != offset + size as i64 {
                self.spot = Some(spot);
                break;
            }
        }
        self.position += size;
        Some(Piece { displacement: origin + offset, size })
    }

    /// Packs the next bytes of `source` until `packed` is full or the stream ends, and returns
    /// how many those were.
    ///
    /// # Errors
    ///
    /// If the layout reaches outside `source`, or covers padding of `T`.
    pub fn pack<T: Element, P: Plain>(&mut self, source: &[T], packed: &mut [P]) -> Result<usize> {
        self.layout.check_fits::<T>(source.len())?;
        let packed = as_bytes_mut(packed);
        let (position, len) = self.advance(packed.len());
        // SAFETY: the layout covers only fields of `source`, `len` is within the stream and
        // within `packed`, and a shared and an exclusive borrow do not overlap.
        unsafe { self.layout.pack_raw(source.as_ptr().cast(), position, packed.as_mut_ptr(), len) };
        Ok(len)
    }

    /// Unpacks the next bytes into `target` until `packed` is used up or the stream ends, and
    /// returns how many those were.
    ///
    /// # Errors
    ///
    /// If the layout reaches outside `target`, or covers padding of `T`.
    pub fn unpack<P: Plain, T: Element>(
        &mut self,
        packed: &[P],
        target: &mut [T],
    ) -> Result<usize> {
        self.layout.check_fits::<T>(target.len())?;
        let packed = as_bytes(packed);
        let (position, len) = self.advance(packed.len());
        // SAFETY: as in `pack`, and an element is valid whatever is written to it.
        unsafe {
            self.layout.unpack_raw(target.as_mut_ptr().cast(), position, packed.as_ptr(), len)
        };
        Ok(len)
    }

    /// Moves on by up to `limit` bytes. Returns from where, and by how many.
    fn advance(&mut self, limit: usize) -> (u64, usize) {
        let (position, len) = (self.position, self.remaining().min(limit as u64));
        (self.position, self.spot) = (position + len, None);
        (position, len as usize)
    }
}

impl Iterator for Cursor<'_> {
    type Item = Piece;

    #[inline]
    fn next(&mut self) -> Option<Piece> {
        self.next_piece(u64::MAX)
    }
}

impl FusedIterator for Cursor<'_> {}

impl std::fmt::Debug for Cursor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cursor")
            .field("layout", self.layout)
            .field("position", &self.position)
            .finish()
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        let pieces = self.cursor().take(SHOWN).map(|piece| piece.displacement()..piece.end());
        f.debug_struct("Layout")
            .field("size", &self.size())
            .field("bounds", &(self.lower_bound()..self.upper_bound()))
            .field("piece_count", &self.piece_count())
            .field("first_pieces", &pieces.collect::<Vec<_>>())
            .finish()
    }
}
