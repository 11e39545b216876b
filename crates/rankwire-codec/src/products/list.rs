//! Events whose products are known only at run time.

use std::borrow::Borrow;
use std::fmt;

use super::names::Names;
use super::{EventWriter, ReceivedProducts, describe_event};
use crate::{Encode, Encoder, Error, Schema};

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

/// One product of a received event.
struct Forwarded<E> {
    event: E,
    index: usize,
}

impl<E: Borrow<ReceivedProducts>> AnyProduct for Forwarded<E> {
    fn add_to<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error> {
        self.event.borrow().forward(self.index, event)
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

    /// Adds the product at `index` of a received event, as it is and without a copy.
    ///
    /// `event` is a reference or, for a list that must own its products, an `Arc`.
    ///
    /// # Errors
    ///
    /// If the event has no product at `index`. One that is missing is added as missing.
    pub fn push_from(
        &mut self,
        event: impl Borrow<ReceivedProducts> + Send + 'p,
        index: usize,
    ) -> Result<&mut Self, Error> {
        event.borrow().stored(index)?;
        self.products.push(Box::new(Forwarded { event, index }));
        Ok(self)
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
