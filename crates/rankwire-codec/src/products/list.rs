//! Events whose products are known only at run time.

use std::fmt;

use super::names::Names;
use super::{EventReader, EventWriter, Product, describe_event};
use crate::decoder::Source;
use crate::plain::IsPlain;
use crate::regions::Claim;
use crate::{Decode, Decoder, Encode, Encoder, Error, ErrorKind, Limits, Regions, Schema};

/// An event that is put together at run time, from owned or borrowed products.
///
/// It arrives as [`ReceivedProducts`], or as a struct of [`Products`](crate::Products).
///
/// ```
/// use rankwire_codec::{ProductList, ReceivedProducts, from_bytes, to_bytes};
///
/// let adc = vec![0.5_f32; 3];
/// let mut list = ProductList::new();
/// list.push(&adc).push_missing().push("run 7");
///
/// let mut event: ReceivedProducts = from_bytes(&to_bytes(&list)?)?;
/// assert_eq!(event.decode_next::<Vec<f32>>()?, adc);
/// assert_eq!(event.decode_next::<Option<u64>>()?, None);
/// assert_eq!(event.decode_next::<String>()?, "run 7");
/// # Ok::<(), rankwire_codec::Error>(())
/// ```
#[derive(Default)]
pub struct ProductList<'p> {
    products: Vec<Box<dyn AnyProduct + Send + 'p>>,
    filtered: bool,
}

trait AnyProduct {
    fn add_to<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error>;
}

impl<T: Encode> AnyProduct for T {
    fn add_to<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error> {
        event.add(self)
    }
}

impl<'p> ProductList<'p> {
    /// An event without products.
    pub fn new() -> Self {
        Self::default()
    }

    /// An event that was filtered out. Products that are pushed onto it do not travel.
    pub fn filtered() -> Self {
        Self { products: Vec::new(), filtered: true }
    }

    /// Adds a product, which is missing if it is `None`. Encoding refuses more than 32,767.
    pub fn push(&mut self, product: impl Encode + Send + 'p) -> &mut Self {
        self.products.push(Box::new(product));
        self
    }

    /// Adds a missing product.
    pub fn push_missing(&mut self) -> &mut Self {
        self.push(None::<()>)
    }
}

impl fmt::Debug for ProductList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_struct("ProductList");
        list.field("products", &self.products.len()).field("filtered", &self.filtered).finish()
    }
}

impl Encode for ProductList<'_> {
    fn describe() -> Schema {
        describe_event()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        if self.filtered {
            EventWriter::write_filtered(encoder);
            return Ok(());
        }
        EventWriter::write(encoder, Names::default(), |event| {
            self.products.iter().try_for_each(|product| product.add_to(event))
        })
    }
}

/// Any event, received whole. Each product is then decoded, as a copy, once you name its type.
#[derive(Clone, Debug, Default)]
pub struct ReceivedProducts {
    products: Vec<Option<Stored>>,
    filtered: bool,
    next: usize,
    limits: Limits,
}

#[derive(Clone, Debug, Default)]
struct Stored {
    fingerprint: u64,
    skeleton: Vec<u8>,
    columns: Option<Vec<u8>>,
    lengths: Vec<[u8; 8]>,
    /// One after the other.
    regions: Vec<u8>,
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
        let stored = self.products.get(index).ok_or_else(|| {
            let len = self.len();
            let problem = match self.filtered {
                true => "it was filtered out, and has none".to_owned(),
                false => format!("it has {len}, so none at index {index}"),
            };
            ErrorKind::WrongProducts { problem }
        })?;
        let regions = stored.as_ref().map_or(&[][..], |stored| &stored.regions);
        let mut decoder = Decoder::new(&[], &[], Source::Here(regions), self.limits);
        let product = stored.as_ref().map(|stored| Product {
            decoder: &mut decoder,
            fingerprint: stored.fingerprint,
            skeleton: &stored.skeleton,
            columns: stored.columns.as_deref(),
            lengths: &stored.lengths,
        });
        T::decode_product(product)
            .and_then(|mut value| value.finish_decode().map(|()| value))
            .map_err(|error| error.in_product(index, None))
    }
}

impl Stored {
    /// Takes all that the decoder holds of one product.
    fn read(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        let skeleton = std::mem::take(&mut decoder.skeleton);
        let (columns, lengths) = (decoder.columns.take(), decoder.lengths);
        decoder.charge(skeleton.len() + columns.map_or(0, <[u8]>::len) + size_of_val(lengths))?;
        skeleton.clone_into(&mut self.skeleton);
        self.columns = columns.map(Vec::from);
        lengths.clone_into(&mut self.lengths);

        // The sum cannot overflow: it was checked when the head was parsed.
        let size = lengths.iter().map(|len| usize::from_le_bytes(*len)).sum();
        decoder.charge(size)?;
        IsPlain::BYTE.resize(&mut self.regions, size)?;
        for region in self.regions_mut() {
            match decoder.next_region(region.len())? {
                Some(bytes) => region.copy_from_slice(bytes),
                None => decoder.claims.push(Claim::of(region)),
            }
        }
        Ok(())
    }

    fn regions_mut(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let mut rest = self.regions.as_mut_slice();
        self.lengths.iter().map_while(move |len| rest.split_off_mut(..usize::from_le_bytes(*len)))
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
                stored.fingerprint = product.fingerprint;
                product.enter(|decoder| stored.read(decoder)).map(|()| Some(stored))
            })?;
        }
        self.products = products;
        Ok(())
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        let stored = self.products.iter_mut().flatten();
        stored
            .flat_map(Stored::regions_mut)
            .for_each(|region| regions.offer(IsPlain::BYTE, region));
    }
}
