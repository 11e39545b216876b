//! Reading sequences, wherever the sender put their items.
//!
//! Types with one fingerprint differ in what is plain: `Vec<f32>` lends a region, and
//! `Vec<Box<f32>>` writes item by item. The bytes of the items are the same, and the prefix says
//! where they are, so each receiver reads every sender's form.

use std::mem::{replace, take};

use crate::decoder::{self, take_u64, truncated};
use crate::encoder::Contents;
use crate::plain::IsPlain;
use crate::regions::Claim;
use crate::{Decode, Decoder, Error, varint};

impl<'a> Decoder<'a> {
    /// Reads how many items a sequence has, and where they are.
    #[inline(always)]
    fn prefix(&mut self) -> Result<(usize, Contents), Error> {
        if let Some(columns) = &mut self.columns {
            return column_prefix(&mut self.skeleton, columns);
        }
        let prefix = varint::take(&mut self.skeleton)?;
        Ok((prefix >> 1, if prefix & 1 == 1 { Contents::Region } else { Contents::Skeleton }))
    }

    /// The length of the sequence that comes next.
    pub(crate) fn peek_len(&self) -> Option<usize> {
        let mut skeleton = self.skeleton;
        match self.columns {
            Some(_) => take_u64(&mut skeleton).map(|len| len as usize),
            None => varint::take(&mut skeleton).map(|prefix| prefix >> 1),
        }
        .ok()
    }

    /// Reads and charges a plain array: its length, and its bytes unless they will arrive later.
    #[inline(always)]
    fn plain_items(&mut self, item_size: usize) -> Result<(usize, Option<&'a [u8]>), Error> {
        let (len, contents) = self.prefix()?;
        let size = len.saturating_mul(item_size);
        let bytes = match (contents, &mut self.columns) {
            (Contents::Region, _) => self.next_region(size)?,
            (Contents::Column, Some(columns)) => Some(decoder::take(columns, size)?),
            _ => Some(self.take(size)?),
        };
        self.charge(size)?;
        Ok((len, bytes))
    }

    /// Reads the bytes of a string.
    #[inline(always)]
    pub(crate) fn text(&mut self) -> Result<&'a [u8], Error> {
        self.plain_items(1)?.1.ok_or_else(|| self.stall())
    }

    /// Reads a plain array into `items`, or sizes them to be filled later.
    #[inline(always)]
    pub(crate) fn array<T>(&mut self, plain: IsPlain<T>, items: &mut Vec<T>) -> Result<(), Error> {
        match self.plain_items(size_of::<T>())? {
            (_, Some(bytes)) => plain.assign(items, bytes),
            (len, None) => self.claim(plain, items, len),
        }
    }

    #[inline(never)]
    fn claim<T>(&mut self, plain: IsPlain<T>, items: &mut Vec<T>, len: usize) -> Result<(), Error> {
        plain.resize(items, len).map(|()| self.claims.push(Claim::of(items)))
    }

    /// Reads a sequence into `items`, whose number [`peek_len`](Self::peek_len) has confirmed.
    pub(crate) fn refill<T: Decode>(&mut self, items: &mut [T]) -> Result<(), Error> {
        let Some(plain) = T::PLAIN else {
            return self.sequence(size_of::<T>(), |decoder, _| {
                items.iter_mut().try_for_each(|item| item.decode_into(decoder))
            });
        };
        match self.plain_items(size_of::<T>())?.1 {
            Some(bytes) => plain.bytes_mut(items).copy_from_slice(bytes),
            None => self.claims.push(Claim::of(items)),
        }
        Ok(())
    }

    /// Reads a sequence item by item. `decode` gets their number, which is no more than the bytes
    /// that are left, and has been charged at `item_size` each.
    #[inline(always)]
    pub(crate) fn sequence(
        &mut self,
        item_size: usize,
        decode: impl FnOnce(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self.prefix()? {
            (len, Contents::Skeleton) => self.items(len, item_size, decode),
            (len, contents) => self.within(contents, |inner| inner.items(len, item_size, decode)),
        }
    }

    /// Reads the entries of a map, set or heap, which are wholly in the skeleton.
    pub(crate) fn entries(
        &mut self,
        entry_size: usize,
        decode: impl FnOnce(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let columns = self.columns.take();
        let result = self.prefix().and_then(|prefix| match prefix {
            (len, Contents::Skeleton) => self.items(len, entry_size, decode),
            _ => Err(Error::damaged("a map, set or heap is marked as a region")),
        });
        self.columns = columns;
        result
    }

    #[inline(always)]
    fn items(
        &mut self,
        len: usize,
        item_size: usize,
        decode: impl FnOnce(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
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

    /// Runs `decode` with the columns or the next region in place of the skeleton.
    #[cold]
    #[inline(never)]
    fn within(
        &mut self,
        contents: Contents,
        decode: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let bytes = if contents == Contents::Region {
            let len = self.lengths.first().map_or(0, |len| usize::from_le_bytes(*len));
            self.next_region(len)?.ok_or_else(|| self.stall())?
        } else {
            self.columns.unwrap_or_default()
        };
        let skeleton = replace(&mut self.skeleton, bytes);
        let (columns, lengths) = (self.columns.take(), take(&mut self.lengths));
        let mut result = decode(self);
        self.columns = if contents == Contents::Region {
            result = result.and_then(|()| self.end());
            columns
        } else {
            Some(self.skeleton)
        };
        (self.skeleton, self.lengths) = (skeleton, lengths);
        result
    }
}

fn column_prefix(properties: &mut &[u8], columns: &mut &[u8]) -> Result<(usize, Contents), Error> {
    let (len, mark) = (take_u64(properties)? as usize, decoder::take(columns, 1)?[0]);
    [Contents::Column, Contents::Region, Contents::Skeleton]
        .into_iter()
        .find(|&contents| contents as u8 == mark)
        .map(|contents| (len, contents))
        .ok_or_else(|| Error::damaged(format_args!("a column has the unknown mark {mark}")))
}
