//! The receiver's trait.

use crate::plain::IsPlain;
use crate::products::{Boxes, Product};
use crate::{Decoder, Error, ErrorKind, Regions, Schema};

/// A type that can be received.
///
/// Derive it where you can. A value arrives in three steps:
///
/// 1. [`decode`](Self::decode) or [`decode_into`](Self::decode_into) builds it from the skeleton.
///    Large plain arrays get their length, but not yet their contents.
/// 2. [`lend_regions`](Self::lend_regions) offers its arrays, and MPI fills those that wait.
/// 3. [`finish_decode`](Self::finish_decode) checks or restores what depends on the contents.
///
/// A hand-written implementation passes each step on to its fields. It needs no `unsafe`, and one
/// that loses or reorders an array gets [`ErrorKind::NotLent`].
///
/// ```
/// use rankwire_codec::{Decode, Decoder, Encode, Encoder, Error, Regions, Schema};
///
/// /// The total does not travel: the receiver computes it.
/// struct Weights { values: Vec<f64>, total: f64 }
///
/// impl Encode for Weights {
///     fn describe() -> Schema {
///         Schema::custom("weights", [Schema::of::<Vec<f64>>()])
///     }
///     fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
///         self.values.encode(encoder)
///     }
/// }
///
/// impl Decode for Weights {
///     fn describe() -> Schema {
///         Schema::of::<Self>()
///     }
///     fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
///         Ok(Self { values: Vec::decode(decoder)?, total: 0.0 })
///     }
///     fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
///         self.values.lend_regions(regions);
///     }
///     fn finish_decode(&mut self) -> Result<(), Error> {
///         self.total = self.values.iter().sum();
///         Ok(())
///     }
/// }
///
/// let bytes = rankwire_codec::to_bytes(&Weights { values: vec![1.0, 2.0], total: 3.0 })?;
/// assert_eq!(rankwire_codec::from_bytes::<Weights>(&bytes)?.total, 3.0);
/// # Ok::<(), Error>(())
/// ```
///
/// A type that converts to and from another form can skip steps 2 and 3: encode that form with
/// [`Encoder::copy`](crate::Encoder::copy), and decode it with [`Decoder::whole`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be received: it does not implement `Decode`",
    note = "add `#[derive(Decode)]` to a type of your own",
    note = "a reference or a slice is received as its owned form, such as `String` or `Vec<T>`",
    note = "a field of a foreign type can have `#[rankwire(serde)]` or `#[rankwire(skip)]`"
)]
pub trait Decode: Sized {
    #[doc(hidden)]
    const PLAIN: Option<IsPlain<Self>> = None;

    /// Whether the type can stand for a missing product.
    #[doc(hidden)]
    const OPTIONAL: bool = false;

    /// The boxes around a type that can stand for a missing product.
    #[doc(hidden)]
    const BOXES: Boxes = Boxes::NONE;

    /// The structure of what [`decode`](Self::decode) reads.
    fn describe() -> Schema;

    /// Builds a value from the skeleton. Do not read its plain arrays before
    /// [`finish_decode`](Self::finish_decode).
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, or the value is over a limit.
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error>;

    /// Like [`decode`](Self::decode), but reuses the allocations of `self`.
    ///
    /// # Errors
    ///
    /// As for `decode`. The value is then valid, but may be partly overwritten.
    #[inline]
    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        *self = Self::decode(decoder)?;
        Ok(())
    }

    /// Calls `lend_regions` on each field, in the order in which they were decoded.
    #[inline]
    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        let _ = regions;
    }

    /// Calls `finish_decode` on each field, and then checks or restores the value's own invariants.
    ///
    /// # Errors
    ///
    /// If the contents break an invariant.
    #[inline]
    fn finish_decode(&mut self) -> Result<(), Error> {
        Ok(())
    }

    #[doc(hidden)]
    #[inline]
    fn decode_product(product: Option<Product<'_, '_>>) -> Result<Self, Error> {
        product.ok_or(ErrorKind::Missing)?.decode()
    }

    #[doc(hidden)]
    #[inline]
    fn decode_product_into(&mut self, product: Option<Product<'_, '_>>) -> Result<(), Error> {
        product.ok_or(ErrorKind::Missing)?.decode_into(self)
    }
}
