//! Reading a skeleton within limits.

use std::mem::replace;

use crate::plain::IsPlain;
use crate::regions::Claim;
use crate::{Decode, Error, ErrorKind, Limits, varint};

/// What a value is [decoded](Decode) from.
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
            limits,
            allocated: 0,
            depth: 0,
            stack_base: 0,
        }
    }

    /// Decodes a finished value, with the contents of its arrays, that [`Encoder::copy`] wrote.
    ///
    /// # Errors
    ///
    /// Those of [`Decode::decode`] and [`Decode::finish`].
    ///
    /// [`Encoder::copy`]: crate::Encoder::copy
    #[inline]
    pub fn whole<T: Decode>(&mut self) -> Result<T, Error> {
        let mut value = self.at_once(T::decode)?;
        value.finish()?;
        Ok(value)
    }

    /// Reads which variant follows, of an enum that has `count`.
    ///
    /// # Errors
    ///
    /// If the index is not below `count`.
    #[inline(always)]
    pub fn variant(&mut self, count: usize) -> Result<usize, Error> {
        match varint::take(&mut self.skeleton)? {
            index if index < count => Ok(index),
            index => Err(no_such_variant(index, count)),
        }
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
        let marker = 0_u8;
        let stack = (&raw const marker).addr();
        if self.depth == 0 {
            self.stack_base = stack;
        }
        if self.depth >= self.limits.depth()
            || self.stack_base.abs_diff(stack) > self.limits.stack()
        {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = decode(self);
        self.depth -= 1;
        result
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

    #[cold]
    pub(crate) fn too_deep(&self) -> Error {
        ErrorKind::TooDeep { limit: self.limits.depth() }.into()
    }

    #[cfg(feature = "serde")]
    pub(crate) fn levels_left(&self) -> usize {
        self.limits.depth().saturating_sub(self.depth)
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

    /// Reads a plain array up to its contents: its length, and its bytes unless they are a region.
    #[inline(always)]
    fn array_prefix(&mut self, item_size: usize) -> Result<(usize, Option<&'a [u8]>), Error> {
        let (len, lent, input) = match &mut self.columns {
            None => {
                let prefix = varint::take(&mut self.skeleton)?;
                (prefix >> 1, prefix & 1 == 1, &mut self.skeleton)
            }
            Some(columns) => {
                let (len, lent) = column_prefix(&mut self.skeleton, columns)?;
                (len, lent, columns)
            }
        };
        Ok((len, if lent { None } else { Some(take(input, len.saturating_mul(item_size))?) }))
    }

    /// Reads the bytes of an array that is never lent.
    #[inline(always)]
    pub(crate) fn copied_array(&mut self) -> Result<&'a [u8], Error> {
        let (len, bytes) = self.array_prefix(1)?;
        self.charge(len)?;
        bytes.ok_or_else(|| Error::damaged("a string is marked as a region"))
    }

    /// Reads a plain array into `items`, or sizes them to be filled later.
    #[inline(always)]
    pub(crate) fn array<T>(&mut self, plain: IsPlain<T>, items: &mut Vec<T>) -> Result<(), Error> {
        match self.array_prefix(size_of::<T>())? {
            (_, Some(bytes)) => {
                self.charge(bytes.len())?;
                plain.assign(items, bytes)
            }
            (len, None) => self.region(plain, items, len),
        }
    }

    #[inline(never)]
    fn region<T>(
        &mut self,
        plain: IsPlain<T>,
        items: &mut Vec<T>,
        len: usize,
    ) -> Result<(), Error> {
        if let Some(bytes) = self.next_region(len.saturating_mul(size_of::<T>()))? {
            return plain.assign(items, bytes);
        }
        plain.resize(items, len)?;
        self.claims.push(Claim::of(items));
        Ok(())
    }

    /// Takes the next region, which must have `len` bytes, and returns them if they have arrived.
    pub(crate) fn next_region(&mut self, len: usize) -> Result<Option<&'a [u8]>, Error> {
        if self.lengths.split_off_first() != Some(&len.to_le_bytes()) {
            return Err(Error::damaged(format_args!(
                "an array of {len} bytes is not the next region that the message lists"
            )));
        }
        self.charge(len)?;
        match &mut self.source {
            Source::Here(regions) => take(regions, len).map(Some),
            Source::Later => Ok(None),
            Source::TooLate => Err(ErrorKind::NotLent.into()),
        }
    }

    /// The length of the sequence of `T` that comes next.
    pub(crate) fn peek_len<T: Decode>(&self) -> Option<usize> {
        let mut skeleton = self.skeleton;
        match (T::PLAIN, self.columns) {
            (Some(_), Some(_)) => take_u64(&mut skeleton).map(|len| len as usize),
            _ => varint::take(&mut skeleton).map(|prefix| prefix >> 1),
        }
        .ok()
    }

    /// Reads a sequence into `items`, whose number [`peek_len`](Self::peek_len) has confirmed.
    pub(crate) fn refill<T: Decode>(&mut self, items: &mut [T]) -> Result<(), Error> {
        let Some(plain) = T::PLAIN else {
            return self.sequence(size_of::<T>(), |decoder, _| {
                items.iter_mut().try_for_each(|item| item.decode_into(decoder))
            });
        };
        let bytes = match self.array_prefix(size_of::<T>())? {
            (_, Some(bytes)) => self.charge(bytes.len()).map(|()| Some(bytes))?,
            (_, None) => self.next_region(size_of_val(items))?,
        };
        match bytes {
            Some(bytes) => plain.bytes_mut(items).copy_from_slice(bytes),
            None => self.claims.push(Claim::of(items)),
        }
        Ok(())
    }

    /// Reads a sequence whose items are not plain. `decode` gets their number, which is no more
    /// than the bytes that are left, and has been charged at `item_size` each.
    #[inline(always)]
    pub(crate) fn sequence(
        &mut self,
        item_size: usize,
        decode: impl FnOnce(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let prefix = varint::take(&mut self.skeleton)?;
        if prefix & 1 == 1 {
            return Err(Error::damaged("a region stands where the items are not plain"));
        }
        let len = prefix >> 1;
        if len == 0 {
            return decode(self, 0);
        }
        let before = self.skeleton.len();
        if len > before {
            return Err(truncated(len, before));
        }
        self.charge(len.saturating_mul(item_size))?;
        self.nested(|decoder| decode(decoder, len))?;
        let padding = self.skeleton.len().saturating_sub(before - len);
        if padding > 0 && self.take(padding)?.iter().any(|&byte| byte != 0) {
            return Err(Error::damaged("the padding of a sequence is not zero"));
        }
        Ok(())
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

fn column_prefix(properties: &mut &[u8], columns: &mut &[u8]) -> Result<(usize, bool), Error> {
    let len = take_u64(properties)? as usize;
    match take(columns, 1)? {
        [mark @ (0 | 1)] => Ok((len, *mark == 1)),
        _ => Err(Error::damaged("a column is marked as neither copied nor lent")),
    }
}

#[cold]
fn truncated(needed: usize, left: usize) -> Error {
    Error::damaged(format_args!("{needed} bytes are needed, but {left} are left"))
}

#[cold]
fn left_over(bytes: usize, regions: usize) -> Error {
    Error::damaged(format_args!("{bytes} bytes and {regions} regions follow the value"))
}

#[cold]
fn no_such_variant(index: usize, count: usize) -> Error {
    Error::damaged(format_args!("variant {index} of an enum that has {count}"))
}
