//! Reading a skeleton within limits.

use std::mem::replace;

use crate::regions::Claim;
use crate::{Error, ErrorKind, Limits, varint};

/// What a value is [decoded](crate::Decode) from.
#[derive(Debug)]
pub struct Decoder<'a> {
    pub(crate) skeleton: &'a [u8],
    /// Where arrays come from while a trivially copied product is decoded.
    pub(crate) columns: Option<&'a [u8]>,
    /// The lengths of the regions that no array has taken yet.
    pub(crate) lengths: &'a [[u8; 8]],
    pub(crate) source: Source<'a>,
    /// The arrays that wait for regions.
    pub(crate) claims: Vec<Claim>,
    /// Whether a part of the value needed a region before it had arrived.
    pub(crate) stalled: bool,
    pub(crate) limits: Limits,
    /// The heap memory of the value so far.
    allocated: usize,
    depth: usize,
    /// Where the stack stood on entering the first level.
    stack_base: usize,
}

/// Where the contents of regions come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source<'a> {
    /// They are here, one after the other.
    Here(&'a [u8]),
    /// They will arrive once the value lends its arrays.
    Later,
    /// They have not arrived, and this part of the value cannot wait.
    TooLate,
}

impl<'a> Decoder<'a> {
    #[inline]
    pub(crate) fn new(
        skeleton: &'a [u8],
        lengths: &'a [[u8; 8]],
        source: Source<'a>,
        limits: Limits,
    ) -> Self {
        let (columns, claims) = (None, Vec::new());
        Self {
            skeleton,
            columns,
            lengths,
            source,
            claims,
            stalled: false,
            limits,
            allocated: 0,
            depth: 0,
            stack_base: 0,
        }
    }

    /// Reads which variant follows, of an enum that has `count`.
    ///
    /// # Errors
    ///
    /// If the index is not below `count`.
    #[inline(always)]
    pub fn variant(&mut self, count: usize) -> Result<usize, Error> {
        varint::take_variant(&mut self.skeleton, count)
    }

    /// Runs `decode` one level deeper. Boxes and collections do this themselves, so only an
    /// implementation that calls itself directly needs it.
    ///
    /// # Errors
    ///
    /// If that is past the [nesting limit](Limits::with_depth), or `decode` fails.
    #[inline(always)]
    pub fn nested<T>(
        &mut self,
        decode: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.descend()?;
        let result = decode(self);
        self.ascend();
        result
    }

    #[inline(always)]
    pub(crate) fn descend(&mut self) -> Result<(), Error> {
        let stack = crate::stack::position();
        if self.depth == 0 {
            self.stack_base = stack;
        }
        if self.depth >= self.limits.depth()
            || self.stack_base.abs_diff(stack) > self.limits.stack()
        {
            return Err(ErrorKind::TooDeep { limit: self.limits.depth() }.into());
        }
        self.depth += 1;
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Counts memory that you are about to allocate against the [size limit](Limits::with_size).
    /// The standard types count their own.
    ///
    /// # Errors
    ///
    /// If the value would be over the limit.
    #[inline(always)]
    pub fn charge(&mut self, bytes: usize) -> Result<(), Error> {
        self.allocated = self.allocated.saturating_add(bytes);
        self.limits.check_size(self.allocated)
    }

    /// Runs `decode` for a part of the value that cannot be filled later.
    #[inline]
    pub(crate) fn at_once<T>(
        &mut self,
        decode: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let waiting = matches!(self.source, Source::Later);
        let outer = waiting.then(|| replace(&mut self.source, Source::TooLate));
        let result = decode(self);
        self.source = outer.unwrap_or(self.source);
        result
    }

    /// Checks that the value took all that there is.
    #[inline]
    pub(crate) fn end(&self) -> Result<(), Error> {
        let bytes = self.skeleton.len() + self.columns.map_or(0, <[u8]>::len);
        match (bytes, self.lengths.len()) {
            (0, 0) => Ok(()),
            (bytes, regions) => Err(left_over(bytes, regions)),
        }
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, len: usize) -> Result<&'a [u8], Error> {
        take(&mut self.skeleton, len)
    }

    /// Takes the next region, which must have `len` bytes, and returns them if they have arrived.
    pub(crate) fn next_region(&mut self, len: usize) -> Result<Option<&'a [u8]>, Error> {
        if self.lengths.split_off_first() != Some(&len.to_le_bytes()) {
            return Err(Error::damaged(format_args!(
                "an array of {len} bytes is not the next region that the message lists"
            )));
        }
        match &mut self.source {
            Source::Here(regions) => take(regions, len).map(Some),
            Source::Later => Ok(None),
            Source::TooLate => Err(self.stall()),
        }
    }

    /// Gives up until the regions have arrived. The error only unwinds, and reaches no user.
    #[cold]
    pub(crate) fn stall(&mut self) -> Error {
        self.stalled = true;
        ErrorKind::NotLent.into()
    }
}

#[inline(always)]
pub(crate) fn take<'a>(input: &mut &'a [u8], len: usize) -> Result<&'a [u8], Error> {
    let Some((taken, rest)) = input.split_at_checked(len) else {
        return Err(truncated(len, input.len()));
    };
    *input = rest;
    Ok(taken)
}

#[inline]
pub(crate) fn take_u64(input: &mut &[u8]) -> Result<u64, Error> {
    let (word, rest) = input.split_first_chunk().ok_or_else(|| truncated(8, input.len()))?;
    *input = rest;
    Ok(u64::from_le_bytes(*word))
}

/// Takes a `u64` and then so many bytes.
pub(crate) fn take_sized<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    let len = take_u64(input)?;
    take(input, len as usize)
}

#[cold]
pub(crate) fn truncated(needed: usize, left: usize) -> Error {
    Error::damaged(format_args!("{needed} bytes are needed, but {left} are left"))
}

#[cold]
fn left_over(bytes: usize, regions: usize) -> Error {
    Error::damaged(format_args!("{bytes} bytes and {regions} regions follow the value"))
}
