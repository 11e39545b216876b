//! Writing a skeleton, and collecting the regions that a value lends.

use std::mem::{swap, take};

use crate::{Error, ErrorKind, Limits, plain, varint};

/// The `lend_from` of an encoder whose output can have no regions.
const NO_REGIONS: usize = usize::MAX;

/// What a value is [encoded](crate::Encode) into. The regions that it collects live for `'a`.
///
/// It holds the start of the message, so an implementation cannot swap it for another:
///
/// ```compile_fail,E0277
/// fn encode(encoder: &mut rankwire_codec::Encoder<'_>) {
///     std::mem::take(encoder);
/// }
/// ```
#[derive(Debug)]
pub struct Encoder<'a> {
    pub(crate) output: Output,
    pub(crate) regions: Vec<&'a [u8]>,
    /// Plain arrays of at least so many bytes are lent. Never 0 in use.
    pub(crate) lend_from: usize,
}

/// The part of an encoder that borrows nothing.
#[derive(Debug, Default)]
pub(crate) struct Output {
    pub(crate) skeleton: Vec<u8>,
    /// Where arrays go while a trivially copied product is encoded.
    pub(crate) columns: Option<Vec<u8>>,
    /// The allocations of the last event's metadata block and directory.
    pub(crate) spare: [Vec<u8>; 2],
    /// Whether the entries of maps, sets and heaps are sorted by their bytes.
    pub(crate) canonical: bool,
    depth: usize,
    /// How many references enclose what is being encoded.
    references: usize,
    max_depth: usize,
}

/// Where the items of a sequence are. In a trivially copied product, the number is in the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    Column = 0,
    Region = 1,
    Skeleton = 2,
}

/// A way further into a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// Into a box or a collection.
    Level,
    /// References do not count towards the nesting limit, as their owned forms may have no box.
    /// They have an allowance of their own, so that a cycle of them ends in an error.
    Reference,
}

impl<'a> Encoder<'a> {
    /// An encoder that appends to `skeleton` and lends nothing.
    pub(crate) fn appending(skeleton: Vec<u8>, limits: Limits) -> Self {
        let output = Output { skeleton, max_depth: limits.depth(), ..Output::default() };
        Self { output, regions: Vec::new(), lend_from: NO_REGIONS }
    }

    #[inline]
    pub(crate) fn reset(&mut self, lend_from: usize, limits: Limits) {
        self.output.skeleton.clear();
        self.output.columns = None;
        self.output.depth = 0;
        self.output.references = 0;
        self.output.max_depth = limits.depth();
        self.regions.clear();
        self.lend_from = lend_from.clamp(1, NO_REGIONS - 1);
    }

    /// Whether a region that is added here will travel.
    pub(crate) fn takes_regions(&self) -> bool {
        self.lend_from != NO_REGIONS
    }

    /// Writes which variant of an enum follows, counting from 0.
    #[inline(always)]
    pub fn variant(&mut self, index: usize) {
        varint::put(index, &mut self.output.skeleton);
    }

    /// Runs `encode` one level deeper. Boxes and collections do this themselves.
    ///
    /// # Errors
    ///
    /// If that is past the [nesting limit](Limits::with_depth), or `encode` fails.
    #[inline(always)]
    pub fn nested(
        &mut self,
        encode: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.enter(Step::Level)?;
        let result = encode(self);
        self.leave(Step::Level);
        result
    }

    #[inline(always)]
    pub(crate) fn enter(&mut self, step: Step) -> Result<(), Error> {
        let Output { depth, references, max_depth, .. } = &mut self.output;
        let (count, allowance) = match step {
            Step::Level => (depth, *max_depth),
            Step::Reference => (references, max_depth.saturating_add(Limits::new().depth() + 1)),
        };
        if *count >= allowance {
            return Err(ErrorKind::TooDeep { limit: *max_depth }.into());
        }
        *count += 1;
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn leave(&mut self, step: Step) {
        match step {
            Step::Level => self.output.depth -= 1,
            Step::Reference => self.output.references -= 1,
        }
    }

    /// Runs `encode` with an encoder that lends nothing.
    #[inline]
    pub(crate) fn copying<'b>(
        &mut self,
        encode: impl FnOnce(&mut Encoder<'b>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        /// Gives the output back in a panic too, which an outer `encode` may catch.
        struct Loan<'o, 'b>(&'o mut Output, Encoder<'b>);
        impl Drop for Loan<'_, '_> {
            #[inline]
            fn drop(&mut self) {
                swap(self.0, &mut self.1.output);
            }
        }
        let output = take(&mut self.output);
        let inner = Encoder { output, regions: Vec::new(), lend_from: NO_REGIONS };
        encode(&mut Loan(&mut self.output, inner).1)
    }

    /// Writes bytes whose number the type implies.
    #[inline(always)]
    pub(crate) fn put(&mut self, bytes: &[u8]) {
        plain::append(&mut self.output.skeleton, bytes);
    }

    /// Writes a plain array of `len` items, which is lent if it is large.
    #[inline(always)]
    pub(crate) fn array(&mut self, len: usize, bytes: &'a [u8]) {
        if bytes.len() < self.lend_from {
            self.copied_array(len, bytes);
        } else {
            self.prefix(len, Contents::Region);
            self.regions.push(bytes);
        }
    }

    #[inline(always)]
    pub(crate) fn copied_array(&mut self, len: usize, bytes: &[u8]) {
        plain::append(self.prefix(len, Contents::Column), bytes);
    }

    /// Starts a sequence, and returns where the bytes of a plain array go unless it is lent.
    ///
    /// Outside a trivially copied product, the skeleton serves as the column.
    #[inline(always)]
    pub(crate) fn prefix(&mut self, len: usize, contents: Contents) -> &mut Vec<u8> {
        let Output { skeleton, columns, .. } = &mut self.output;
        match columns {
            None => {
                varint::put(len << 1 | usize::from(contents == Contents::Region), skeleton);
                skeleton
            }
            Some(columns) => {
                skeleton.extend_from_slice(&len.to_le_bytes());
                columns.push(contents as u8);
                columns
            }
        }
    }

    /// Writes a sequence whose items are not plain.
    #[inline(always)]
    pub(crate) fn sequence<I: ExactSizeIterator>(
        &mut self,
        items: I,
        mut encode: impl FnMut(I::Item, &mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let len = items.len();
        self.prefix(len, Contents::Skeleton);
        if len == 0 {
            return Ok(());
        }
        let padded = self.output.skeleton.len().saturating_add(len);
        self.nested(|encoder| {
            for item in items {
                encode(item, encoder)?;
            }
            Ok(())
        })?;
        // With a byte per item at least, a receiver can refuse a damaged length at once.
        if self.output.skeleton.len() < padded {
            self.output.skeleton.resize(padded, 0);
        }
        Ok(())
    }

    /// Writes the entries of a map, set or heap, wholly into the skeleton.
    pub(crate) fn entries<'b, I: ExactSizeIterator>(
        &mut self,
        entries: I,
        encode: impl FnMut(I::Item, &mut Encoder<'b>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let columns = self.output.columns.take();
        let result = self.copying(|encoder| match encoder.output.canonical {
            true => encoder.sorted(entries, encode),
            false => encoder.sequence(entries, encode),
        });
        self.output.columns = columns;
        result
    }

    #[cold]
    fn sorted<I: ExactSizeIterator>(
        &mut self,
        entries: I,
        mut encode: impl FnMut(I::Item, &mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut spans = Vec::with_capacity(entries.len());
        self.sequence(entries, |entry, encoder| {
            let start = encoder.output.skeleton.len();
            encode(entry, encoder).map(|()| spans.push(start..encoder.output.skeleton.len()))
        })?;
        let Some(start) = spans.first().map(|span| span.start) else { return Ok(()) };
        let skeleton = &mut self.output.skeleton;
        let mut entries: Vec<&[u8]> = spans.into_iter().map(|span| &skeleton[span]).collect();
        entries.sort_unstable();
        let sorted = entries.concat();
        skeleton[start..][..sorted.len()].copy_from_slice(&sorted);
        Ok(())
    }
}

/// Sets the `u64` just before `start` to the number of bytes from there on.
pub(crate) fn patch_length(bytes: &mut [u8], start: usize) {
    let len = bytes.len() - start;
    bytes[start - size_of::<u64>()..start].copy_from_slice(&len.to_le_bytes());
}
