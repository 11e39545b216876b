//! The receiver's trait, and the methods of other types that are generic over it.

use std::any::type_name;

use crate::changes::{Outline, Plan};
use crate::plain::IsPlain;
use crate::products::Product;
use crate::regions::Claim;
use crate::schema::description;
use crate::{Decoder, Error, ErrorKind, Regions, Schema, fingerprint};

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

    /// Which stored types it can read. Unless that is opaque, it overrides the next method too.
    #[doc(hidden)]
    #[inline]
    fn decode_outline() -> Outline {
        Outline::Opaque
    }

    /// Like `decode`, from a stored type that differs as `plan` says.
    #[doc(hidden)]
    #[inline]
    fn decode_converted(decoder: &mut Decoder<'_>, _plan: Plan<'_>) -> Result<Self, Error> {
        Self::decode(decoder)
    }

    /// Likewise, in place. Plain types override it, because they may not fit on the stack.
    #[doc(hidden)]
    #[inline]
    fn decode_converted_into(
        &mut self,
        decoder: &mut Decoder<'_>,
        plan: Plan<'_>,
    ) -> Result<(), Error> {
        *self = Self::decode_converted(decoder, plan)?;
        Ok(())
    }
}

impl Decoder<'_> {
    /// Decodes a finished value, with the contents of its arrays.
    ///
    /// It is the counterpart of [`Encoder::copy`]. If the sender lent an array instead, the message
    /// goes through a buffer, and decoding starts again once all of it is there.
    ///
    /// # Errors
    ///
    /// Those of [`Decode::decode`] and [`Decode::finish_decode`].
    ///
    /// [`Encoder::copy`]: crate::Encoder::copy
    #[inline]
    pub fn whole<T: Decode>(&mut self) -> Result<T, Error> {
        let mut value = self.at_once(T::decode)?;
        value.finish_decode()?;
        Ok(value)
    }
}

impl<'a> Regions<'a> {
    /// The memory of each claim, in order.
    pub(crate) fn collect<T: Decode>(
        value: &'a mut T,
        claims: Vec<Claim>,
    ) -> Result<Vec<&'a mut [u8]>, Error> {
        if claims.is_empty() {
            return Ok(Vec::new());
        }
        let mut regions = Self::new(claims);
        value.lend_regions(&mut regions);
        regions.finish()
    }

    #[inline]
    pub(crate) fn offer_items<T: Decode>(&mut self, items: &'a mut [T]) {
        match T::PLAIN {
            Some(plain) => self.offer(plain, items),
            None => items.iter_mut().for_each(|item| item.lend_regions(self)),
        }
    }
}

impl Product<'_, '_> {
    pub(crate) fn decode<T: Decode>(self) -> Result<T, Error> {
        check_fingerprint::<T>(self.fingerprint)?;
        self.enter(T::decode)
    }

    pub(crate) fn decode_into<T: Decode>(self, value: &mut T) -> Result<(), Error> {
        check_fingerprint::<T>(self.fingerprint)?;
        self.enter(|decoder| value.decode_into(decoder))
    }
}

/// Boxes that are made even for a missing product. That comes without a decoder, so the event's
/// reader counts them against the limits.
#[derive(Clone, Copy, Debug)]
pub struct Boxes {
    pub(crate) levels: usize,
    pub(crate) bytes: usize,
}

impl Boxes {
    pub(crate) const NONE: Self = Self { levels: 0, bytes: 0 };

    /// Those of a pointer to `T`.
    pub(crate) const fn around<T: Decode>() -> Self {
        let Self { levels, bytes } = T::BOXES;
        if T::OPTIONAL {
            Self { levels: levels + 1, bytes: bytes + size_of::<T>() }
        } else {
            Self::NONE
        }
    }
}

/// Checks that a value with the fingerprint `found` is a `T`.
#[inline]
pub(crate) fn check_fingerprint<T: Decode>(found: u64) -> Result<(), Error> {
    if found == fingerprint::of(T::describe) {
        Ok(())
    } else {
        Err(wrong_type(type_name::<T>(), T::describe, found))
    }
}

#[cold]
fn wrong_type(expected: &'static str, describe: fn() -> Schema, found: u64) -> Error {
    ErrorKind::WrongType { expected, description: description(describe()), found }.into()
}
