//! What is known of a stream of pieces without walking it.

use crate::error::{Error, Result, narrow};

/// Facts about a stream whose first byte is at offset 0. Those of two streams give those of one
/// after the other, so a node's follow from its parts'.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub(crate) size: u64,
    pub(crate) pieces: u64,
    /// The lowest offset that is covered.
    pub(crate) low: i64,
    /// One past the highest.
    pub(crate) high: i64,
    /// Where the last piece ends.
    pub(crate) end: i64,
    /// The most that a piece starts after the end of the one before.
    pub(crate) widest_gap: u64,
    /// The size of the first piece.
    pub(crate) first_size: u64,
    /// The size of the longest piece.
    pub(crate) longest: u64,
    /// Whether every piece starts after the end of the one before.
    pub(crate) ascending: bool,
    /// Where the last piece starts.
    last: i64,
    /// Where the second piece starts, or 0. The first is treated apart because its start moves
    /// when it joins a stream in front of it.
    second: i64,
    /// Whether no piece after the second starts before the start of the one before.
    rest_forward: bool,
}

impl Summary {
    /// Of `size` consecutive bytes, at most `i64::MAX`.
    #[inline]
    pub(crate) fn run(size: u64) -> Self {
        Self {
            size,
            pieces: u64::from(size > 0),
            low: 0,
            high: size as i64,
            end: size as i64,
            widest_gap: 0,
            first_size: size,
            longest: size,
            ascending: true,
            last: 0,
            second: 0,
            rest_forward: true,
        }
    }

    /// Whether no piece starts before the start of the one before.
    pub(crate) fn is_forward(&self) -> bool {
        self.second >= 0 && self.rest_forward
    }

    /// The size of the last piece.
    #[inline]
    pub(crate) fn last_size(&self) -> u64 {
        self.end.abs_diff(self.last)
    }

    /// The distance from the lowest byte to the end of the highest.
    #[inline]
    pub(crate) fn width(&self) -> u64 {
        self.high.abs_diff(self.low)
    }

    /// Of this stream followed by `next` at `offset`. Neither is empty.
    #[inline]
    pub(crate) fn then(&self, offset: i64, next: &Self) -> Result<Self> {
        let (Some(low), Some(high)) = (offset.checked_add(next.low), offset.checked_add(next.high))
        else {
            return Err(Error::Overflow);
        };
        let (low, high) = (low.min(self.low), high.max(self.high));
        narrow(high.abs_diff(low))?;
        let joined = offset == self.end;
        // Where the first piece starts that is not part of this stream's last.
        let fresh =
            if joined { (next.pieces > 1).then(|| offset + next.second) } else { Some(offset) };
        let seam_forward = (self.pieces == 1 || fresh.is_none_or(|start| start >= self.last))
            && (joined || next.second >= 0);
        let seam = if joined { self.last_size() + next.first_size } else { 0 };
        Ok(Self {
            size: narrow(self.size + next.size)? as u64,
            pieces: self.pieces + next.pieces - u64::from(joined),
            low,
            high,
            end: offset + next.end,
            widest_gap: self.widest_gap.max(next.widest_gap).max((offset - self.end).max(0) as u64),
            first_size: if joined && self.pieces == 1 { seam } else { self.first_size },
            longest: self.longest.max(next.longest).max(seam),
            ascending: self.ascending && next.ascending && offset >= self.end,
            last: if fresh.is_some() { offset + next.last } else { self.last },
            second: if self.pieces > 1 { self.second } else { fresh.unwrap_or(0) },
            rest_forward: self.rest_forward && next.rest_forward && seam_forward,
        })
    }

    /// Of this stream `count` times, `stride` bytes apart. `count` is at least 1.
    pub(crate) fn repeat(&self, count: u64, stride: i64) -> Result<Self> {
        let offset = |repeats: u64| narrow(i128::from(repeats) * i128::from(stride));
        let mut total = *self;
        for bit in (0..count.ilog2()).rev() {
            total = total.then(offset(count >> (bit + 1))?, &total)?;
            if (count >> bit) & 1 == 1 {
                total = total.then(offset((count >> bit) - 1)?, self)?;
            }
        }
        Ok(total)
    }
}
