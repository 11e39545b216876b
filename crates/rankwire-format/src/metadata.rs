//! Reading the block that lists an event's products.

use zerocopy::little_endian::{I16, I32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Error, ErrorKind};

pub(crate) const HEADER_LEN: usize = size_of::<Header>();
const FLAGS_OFFSET: usize = 2;
const TOTAL_OFFSET: usize = 4;
const KNOWN_FLAGS: u8 = 0b111;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Header {
    pub(crate) count: I16,
    pub(crate) flags: u8,
    padding: u8,
    pub(crate) total: I32,
}

impl Header {
    pub(crate) fn is_filtered(&self) -> bool {
        self.count == -1
    }

    /// Counts `entry` in, or changes nothing.
    #[inline]
    pub(crate) fn add(&mut self, entry: Entry<'_>) -> Result<(), ErrorKind> {
        let count = self.count.get().checked_add(1).ok_or(ErrorKind::TooManyProducts)?;
        if let Entry::Serialized { size } = entry {
            let total =
                i32::try_from(size).ok().and_then(|size| size.checked_add(self.total.get()));
            self.total.set(total.ok_or(ErrorKind::TotalTooLarge)?);
        }
        self.count.set(count);
        self.flags |= 1 << entry.kind();
        Ok(())
    }
}

/// How one product of an event travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// The event does not have this product.
    Missing,
    /// The product has a share of the event's one serialized buffer.
    Serialized {
        /// The bytes in its share.
        size: u64,
    },
    /// The product's memory regions travel as they are.
    TrivialCopy {
        /// What the receiver needs to size the product, such as a vector's length.
        properties: &'a [u8],
    },
}

impl Entry<'_> {
    pub(crate) fn kind(&self) -> u8 {
        match self {
            Self::Missing => 0,
            Self::Serialized { .. } => 1,
            Self::TrivialCopy { .. } => 2,
        }
    }
}

/// A metadata block that has been checked from end to end.
#[derive(Clone, Copy, Debug)]
pub struct Metadata<'a> {
    header: Header,
    bytes: &'a [u8],
}

impl<'a> Metadata<'a> {
    /// The block of an event that was filtered out.
    pub const FILTERED: &'static [u8] = &[0xff, 0xff, 0, 0, 0, 0, 0, 0];

    /// Checks a block of any size. Of a filtered event, only the count is read.
    ///
    /// # Errors
    ///
    /// If the count, flags, total or length disagree with the entries, or a kind or flag is unknown.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(bytes);
        let header = reader.read()?;
        reader.check(header, |_| ())?;
        Ok(Self { header, bytes })
    }

    /// Whether the event was filtered out, in which case it has no entries and no payload.
    pub fn is_filtered(&self) -> bool {
        self.header.is_filtered()
    }

    /// The length of the buffer that the serialized products share.
    pub fn serialized_total(&self) -> usize {
        if self.is_filtered() { 0 } else { self.header.total.get() as usize }
    }

    /// Whether any product is [missing](Entry::Missing).
    pub fn has_missing(&self) -> bool {
        self.has_any(Entry::Missing)
    }

    /// Whether any product is [serialized](Entry::Serialized).
    pub fn has_serialized(&self) -> bool {
        self.has_any(Entry::Serialized { size: 0 })
    }

    /// Whether any product is a [trivial copy](Entry::TrivialCopy).
    pub fn has_trivial_copy(&self) -> bool {
        self.has_any(Entry::TrivialCopy { properties: &[] })
    }

    fn has_any(&self, like: Entry<'_>) -> bool {
        !self.is_filtered() && self.header.flags & (1 << like.kind()) != 0
    }

    /// The block itself.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// One entry per product, in order.
    pub fn entries(&self) -> Entries<'a> {
        let reader = Reader { bytes: self.bytes, offset: HEADER_LEN };
        Entries { reader, left: self.header.count.get().max(0) as usize }
    }
}

/// The iterator of [`Metadata::entries`].
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    reader: Reader<'a>,
    left: usize,
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        self.left = self.left.checked_sub(1)?;
        self.reader.entry().ok()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Entries<'_> {}

/// A position in a block or head, which its errors report.
#[derive(Clone, Debug)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.offset..]
    }

    #[inline]
    pub(crate) fn read<T: FromBytes>(&mut self) -> Result<T, Error> {
        let (value, _) =
            T::read_from_prefix(self.rest()).map_err(|_| self.truncated(size_of::<T>() as u64))?;
        self.offset += size_of::<T>();
        Ok(value)
    }

    #[inline]
    pub(crate) fn take(&mut self, len: u64) -> Result<&'a [u8], Error> {
        let taken = usize::try_from(len).ok().and_then(|len| self.rest().get(..len));
        let taken = taken.ok_or_else(|| self.truncated(len))?;
        self.offset += taken.len();
        Ok(taken)
    }

    pub(crate) fn end(&self) -> Result<(), Error> {
        match self.rest().len() {
            0 => Ok(()),
            left => Err(Error::new(self.offset, ErrorKind::TrailingBytes(left))),
        }
    }

    fn truncated(&self, needed: u64) -> Error {
        Error::new(self.offset, ErrorKind::Truncated { needed, left: self.rest().len() })
    }

    #[inline]
    fn entry(&mut self) -> Result<Entry<'a>, Error> {
        match self.read::<u8>()? {
            0 => Ok(Entry::Missing),
            1 => Ok(Entry::Serialized { size: self.read::<U64>()?.get() }),
            2 => {
                let len = self.read::<U64>()?.get();
                Ok(Entry::TrivialCopy { properties: self.take(len)? })
            }
            kind => Err(Error::new(self.offset - 1, ErrorKind::UnknownKind(kind))),
        }
    }

    /// Checks the entries against the header just read, and shows `visit` each one that parses.
    pub(crate) fn check(
        mut self,
        stated: Header,
        mut visit: impl FnMut(Entry<'a>),
    ) -> Result<(), Error> {
        if stated.is_filtered() {
            return Ok(());
        }
        if stated.count < 0 {
            return Err(Error::new(0, ErrorKind::NegativeCount(stated.count.get())));
        }
        if stated.flags & !KNOWN_FLAGS != 0 {
            return Err(Error::new(FLAGS_OFFSET, ErrorKind::UnknownFlags(stated.flags.into())));
        }
        let mut actual = Header::default();
        while actual.count < stated.count {
            let size_offset = self.offset + 1;
            let entry = self.entry()?;
            visit(entry);
            actual.add(entry).map_err(|kind| Error::new(size_offset, kind))?;
        }
        self.end()?;
        if stated.flags != actual.flags {
            let kind = ErrorKind::WrongFlags { stated: stated.flags, actual: actual.flags };
            return Err(Error::new(FLAGS_OFFSET, kind));
        }
        if stated.total != actual.total {
            let (stated, actual) = (stated.total.get(), actual.total.get());
            return Err(Error::new(TOTAL_OFFSET, ErrorKind::WrongTotal { stated, actual }));
        }
        Ok(())
    }
}
