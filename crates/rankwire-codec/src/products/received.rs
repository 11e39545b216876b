//! Events that are received, inspected and sent on without their types.

use std::sync::OnceLock;

use rankwire_format::{Entry, Metadata, MetadataBuilder};

use super::names::Names;
use super::stored::Stored;
use super::{EventReader, EventWriter, describe_event};
use crate::plain::IsPlain;
use crate::{Decode, Decoder, Encode, Encoder, Error, ErrorKind, Limits, Regions, Schema};

/// Any event, received whole. Each product is then decoded, as a copy, once you name its type.
///
/// A rank that does not know the types can read the [`metadata`](Self::metadata), and send the event
/// on: whole, without [some products](Self::set_missing), or as part of [a new
/// list](crate::ProductList::push_from). The last receiver checks names and types as if the event
/// had come straight from its sender.
///
/// ```
/// use rankwire_codec::{Products, ReceivedProducts, from_bytes, to_bytes};
///
/// #[derive(Debug, PartialEq, Products)]
/// struct Event { id: u64, raw: Option<Vec<u16>> }
///
/// let sent = to_bytes(&Event { id: 7, raw: Some(vec![1, 2, 3]) })?;
/// let mut event: ReceivedProducts = from_bytes(&sent)?;
/// assert!(event.metadata().has_trivial_copy() && !event.metadata().has_missing());
/// event.set_missing(1)?;
/// assert_eq!(from_bytes::<Event>(&to_bytes(&event)?)?, Event { id: 7, raw: None });
/// # Ok::<(), rankwire_codec::Error>(())
/// ```
///
/// Arrays that arrived as regions leave as regions. Where there can be none, as in
/// [`to_bytes`](crate::to_bytes), encoding such an event fails with [`ErrorKind::NeedsRegions`].
#[derive(Clone, Debug, Default)]
pub struct ReceivedProducts {
    products: Vec<Option<Stored>>,
    /// The hash of the sender's names.
    names: u64,
    filtered: bool,
    next: usize,
    limits: Limits,
    /// The metadata block, once it has been asked for.
    block: OnceLock<Vec<u8>>,
}

impl ReceivedProducts {
    /// Whether the event was filtered out, in which case it has no products.
    pub fn is_filtered(&self) -> bool {
        self.filtered
    }

    /// The number of products, missing ones included.
    pub fn len(&self) -> usize {
        self.products.len()
    }

    /// Whether there are no products.
    pub fn is_empty(&self) -> bool {
        self.products.is_empty()
    }

    /// Decodes the next product. Ask for an `Option` if it may be missing.
    ///
    /// # Errors
    ///
    /// As for [`get`](Self::get). The same product is then still the next.
    pub fn decode_next<T: Decode>(&mut self) -> Result<T, Error> {
        self.get(self.next).inspect(|_| self.next += 1)
    }

    /// Decodes the product at `index`. Ask for an `Option` if it may be missing.
    ///
    /// # Errors
    ///
    /// If there is no such product, or it is missing, of another type, damaged or over a limit.
    pub fn get<T: Decode>(&self, index: usize) -> Result<T, Error> {
        let stored = self.stored(index)?;
        (stored.map_or_else(|| T::decode_product(None), |stored| stored.decode(self.limits)))
            .and_then(|mut value| value.finish_decode().map(|()| value))
            .map_err(|error| error.in_product(index, None))
    }

    /// The metadata block that the event would be sent with: how each product travels, whether any
    /// is missing, serialized or a trivial copy, and a summary to print.
    pub fn metadata(&self) -> Metadata<'_> {
        const VALID: &str = "the entries are those of a block that was parsed, or missing";
        let block = self.block.get_or_init(|| {
            if self.filtered {
                return Metadata::FILTERED.to_vec();
            }
            let mut builder = MetadataBuilder::new();
            for stored in &self.products {
                builder.push(stored.as_ref().map_or(Entry::Missing, Stored::entry)).expect(VALID);
            }
            builder.into_bytes()
        });
        Metadata::parse(block).expect(VALID)
    }

    /// Frees the product at `index`, which is missing from now on. The others keep their places.
    ///
    /// # Errors
    ///
    /// If the event has no product at `index`.
    pub fn set_missing(&mut self, index: usize) -> Result<(), Error> {
        self.stored(index)?;
        (self.products[index], self.block) = (None, OnceLock::new());
        Ok(())
    }

    /// The product at `index`, or `None` if it is missing.
    pub(super) fn stored(&self, index: usize) -> Result<Option<&Stored>, Error> {
        self.products.get(index).map(Option::as_ref).ok_or_else(|| {
            let len = self.len();
            let problem = match self.filtered {
                true => "it was filtered out, and has none".to_owned(),
                false => format!("it has {len}, so none at index {index}"),
            };
            ErrorKind::WrongProducts { problem }.into()
        })
    }

    /// Adds the product at `index` to another event.
    pub(super) fn forward<'a>(
        &'a self,
        index: usize,
        event: &mut EventWriter<'_, 'a>,
    ) -> Result<(), Error> {
        event.with_next(|event| match self.stored(index)? {
            Some(stored) => stored.write(event),
            None => event.missing(),
        })
    }
}

impl Encode for ReceivedProducts {
    fn describe() -> Schema {
        describe_event()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        if self.filtered {
            EventWriter::write_filtered(encoder);
            return Ok(());
        }
        EventWriter::write(encoder, Names { text: "", hash: self.names }, |event| {
            (0..self.len()).try_for_each(|index| self.forward(index, event))
        })
    }
}

impl Decode for ReceivedProducts {
    fn describe() -> Schema {
        describe_event()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        let mut event = Self::default();
        event.decode_into(decoder).map(|()| event)
    }

    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        let mut products = std::mem::take(self).products;
        self.limits = decoder.limits;
        let Some(mut reader) = EventReader::open(decoder)? else {
            self.filtered = true;
            return Ok(());
        };
        products.resize_with(reader.reserve(size_of::<Option<Stored>>())?, || None);
        for slot in &mut products {
            *slot = reader.with_next(|product| {
                let Some(product) = product else { return Ok(None) };
                let mut stored = slot.take().unwrap_or_default();
                stored.assign(product).map(|()| Some(stored))
            })?;
        }
        (self.products, self.names) = (products, reader.sent_names);
        Ok(())
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        let stored = self.products.iter_mut().flatten();
        stored
            .flat_map(Stored::regions_mut)
            .for_each(|region| regions.offer(IsPlain::BYTE, region));
    }
}
