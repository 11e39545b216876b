//! The sender's trait, and the methods of other types that are generic over it.

use crate::encoder::Contents;
use crate::plain::IsPlain;
use crate::products::EventWriter;
use crate::{Encoder, Error, Schema, fingerprint};

/// A type that can be sent: it writes its small parts into a skeleton, and lends its large plain
/// arrays as regions.
///
/// Derive it where you can; the [front page](crate#attributes) lists the attributes. [`Decode`]
/// shows a pair of implementations written by hand.
///
/// [`Decode`]: crate::Decode
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent: it does not implement `Encode`",
    note = "add `#[derive(Encode)]` to a type of your own",
    note = "a field of a foreign type can have `#[rankwire(serde)]` or `#[rankwire(skip)]`"
)]
pub trait Encode {
    /// Whether the type is a trivial copy, and not serialized, when it is a product of an event.
    ///
    /// Each of its plain arrays and strings is then a memory region, whatever its size. Their
    /// lengths as `u64`, and all else that [`encode`](Self::encode) writes, are the properties in
    /// the event's metadata. `#[rankwire(trivial_copy)]` sets this for a derived column type.
    const TRIVIAL_COPY: bool = false;

    #[doc(hidden)]
    const PLAIN: Option<IsPlain<Self>> = None;

    /// The structure of what [`encode`](Self::encode) writes.
    fn describe() -> Schema;

    /// Encodes the value, usually by encoding each field.
    ///
    /// What does not live as long as `self` goes through [`Encoder::copy`].
    ///
    /// # Errors
    ///
    /// If it is nested too deeply, or a part of it cannot be read.
    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error>;

    #[doc(hidden)]
    #[inline]
    fn encode_product<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error> {
        event.present(self)
    }
}

impl Schema {
    /// The schema of `T`: [`Encode::describe`], without the need to name the trait.
    pub fn of<T: Encode + ?Sized>() -> Self {
        T::describe()
    }
}

impl<'a> Encoder<'a> {
    /// Encodes `value` wholly into the skeleton, so that it may be a temporary or behind a guard.
    ///
    /// # Errors
    ///
    /// Those of [`Encode::encode`].
    #[inline]
    pub fn copy<T: Encode + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.copying(|encoder| value.encode(encoder))
    }

    /// Writes a sequence whose items do not lie in one slice.
    pub(crate) fn scattered<T: Encode + 'a>(
        &mut self,
        items: impl ExactSizeIterator<Item = &'a T>,
    ) -> Result<(), Error> {
        let Some(plain) = T::PLAIN else { return self.sequence(items, T::encode) };
        let out = self.prefix(items.len(), Contents::Column);
        out.reserve(items.len().saturating_mul(size_of::<T>()));
        items.for_each(|item| out.extend_from_slice(plain.bytes(std::slice::from_ref(item))));
        Ok(())
    }
}

impl<'a> EventWriter<'_, 'a> {
    /// Adds the next product, which is missing if it is `None`.
    pub fn add<T: Encode + ?Sized>(&mut self, product: &'a T) -> Result<(), Error> {
        self.with_next(|event| product.encode_product(event))
    }

    pub(crate) fn present<T: Encode + ?Sized>(&mut self, product: &'a T) -> Result<(), Error> {
        let fingerprint = fingerprint::of(T::describe);
        self.write_product(fingerprint, T::TRIVIAL_COPY, |encoder| product.encode(encoder))
    }
}
