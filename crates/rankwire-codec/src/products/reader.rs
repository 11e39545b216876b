//! Decoding an event.

use rankwire_format::{Entries, Entry, Metadata};

use super::Product;
use super::names::Names;
use crate::decode::Boxes;
use crate::decoder::{take, take_sized, take_u64};
use crate::{Decode, Decoder, Error, ErrorKind};

/// Gives an event's products in order.
#[derive(Debug)]
pub struct EventReader<'d, 'a> {
    /// Its skeleton stands at the next product's place in the directory.
    decoder: &'d mut Decoder<'a>,
    entries: Entries<'a>,
    serialized: &'a [u8],
    pub(super) sent_names: u64,
    names: Names,
    index: usize,
}

impl<'d, 'a> EventReader<'d, 'a> {
    /// Reads an event up to its first product, or to its end if it was filtered out.
    pub(super) fn open(decoder: &'d mut Decoder<'a>) -> Result<Option<Self>, Error> {
        let serialized = take_sized(&mut decoder.skeleton)?;
        let metadata = Metadata::parse(take_sized(&mut decoder.skeleton)?)?;
        if serialized.len() != metadata.serialized_total() {
            return Err(Error::damaged(
                "the serialized products do not have the stated total size",
            ));
        }
        if metadata.is_filtered() {
            return Ok(None);
        }
        let sent_names = take_u64(&mut decoder.skeleton)?;
        let (entries, names) = (metadata.entries(), Names::default());
        Ok(Some(Self { decoder, entries, serialized, sent_names, names, index: 0 }))
    }

    /// Checks that the event is a list of `count` products, or a struct with the same names.
    pub(super) fn expect(mut self, count: usize, names: Names) -> Result<Self, Error> {
        let (sent, text) = (self.entries.len(), names.text);
        let problem = if sent != count {
            format!("it has {sent}, and the receiver has {count} ({text})")
        } else if self.sent_names != 0 && self.sent_names != names.hash {
            format!("their names or their order differ from the receiver's ({text})")
        } else {
            self.names = names;
            return Ok(self);
        };
        Err(ErrorKind::WrongProducts { problem }.into())
    }

    /// The number of products left, after charging `size` bytes for each.
    pub(super) fn reserve(&mut self, size: usize) -> Result<usize, Error> {
        let count = self.entries.len();
        self.decoder.charge(count * size).map(|()| count)
    }

    /// Decodes the next product.
    pub fn read<T: Decode>(&mut self) -> Result<T, Error> {
        self.within(T::BOXES, |reader| reader.with_next(T::decode_product))
    }

    /// Decodes the next product into `value`.
    pub fn read_into<T: Decode>(&mut self, value: &mut T) -> Result<(), Error> {
        self.within(T::BOXES, |reader| reader.with_next(|next| value.decode_product_into(next)))
    }

    #[inline]
    fn within<T>(
        &mut self,
        Boxes { levels, bytes }: Boxes,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if levels == 0 {
            return read(self);
        }
        let entered = self.decoder.charge(bytes).and_then(|()| self.decoder.descend());
        entered.map_err(|error| self.names.blame(self.index, error))?;
        let result = self.within(Boxes { levels: levels - 1, bytes: 0 }, read);
        self.decoder.ascend();
        result
    }

    pub(super) fn with_next<T>(
        &mut self,
        decode: impl FnOnce(Option<Product<'_, 'a>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (names, index) = (self.names, self.index);
        self.index += 1;
        self.next_product().and_then(decode).map_err(|error| names.blame(index, error))
    }

    fn next_product(&mut self) -> Result<Option<Product<'_, 'a>>, Error> {
        let (skeleton, trivial) = match self.entries.next() {
            Some(Entry::Serialized { size }) => (take(&mut self.serialized, size as usize)?, false),
            Some(Entry::TrivialCopy { properties }) => (properties, true),
            _ => return Ok(None),
        };
        let decoder = &mut *self.decoder;
        let fingerprint = take_u64(&mut decoder.skeleton)?;
        let columns = take_sized(&mut decoder.skeleton)?;
        let regions = take_u64(&mut decoder.skeleton)? as usize;
        let lengths =
            (decoder.lengths.split_off(..regions).filter(|_| trivial || columns.is_empty()))
                .ok_or_else(|| Error::damaged("the product lists regions that it cannot have"))?;
        let columns = trivial.then_some(columns);
        Ok(Some(Product { decoder, fingerprint, skeleton, columns, lengths }))
    }
}
