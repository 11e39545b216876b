//! Slices, vectors, deques and fixed-size arrays.

use std::collections::VecDeque;

use crate::changes::{Outline, Plan, Target};
use crate::description::Kind;
use crate::plain::IsPlain;
use crate::{Decode, Decoder, Encode, Encoder, Error, ErrorKind, Regions, Schema};

/// The memory that a vector gets on the word of its length alone. More must be earned by items.
const TRUSTED_BYTES: usize = 1 << 20;

impl<T: Encode> Encode for [T] {
    const TRIVIAL_COPY: bool = T::PLAIN.is_some();

    fn describe() -> Schema {
        Schema::sequence(T::describe())
    }

    #[inline(always)]
    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        let Some(plain) = T::PLAIN else { return encoder.sequence(self.iter(), T::encode) };
        encoder.array(self.len(), plain.bytes(self));
        Ok(())
    }
}

impl<T: Encode> Encode for Vec<T> {
    const TRIVIAL_COPY: bool = <[T]>::TRIVIAL_COPY;

    fn describe() -> Schema {
        <[T]>::describe()
    }

    #[inline]
    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        self.as_slice().encode(encoder)
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn describe() -> Schema {
        Schema::sequence(T::describe())
    }

    #[inline]
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        let mut items = Self::new();
        items.decode_into(decoder)?;
        Ok(items)
    }

    #[inline]
    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        match T::PLAIN {
            Some(plain) => decoder.array(plain, self),
            None => {
                decoder.sequence(size_of::<T>(), |decoder, len| decode_items(self, len, decoder))
            }
        }
    }

    fn decode_outline() -> Outline {
        Outline::Container(Kind::Sequence, vec![Target::of::<T>()])
    }

    fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
        let (mut items, plan) = (Self::new(), plan.part(0));
        decoder.sequence(size_of::<T>(), |decoder, len| match T::PLAIN {
            Some(plain) => {
                plain.resize(&mut items, len)?;
                items.iter_mut().try_for_each(|item| plan.read_into(item, decoder))
            }
            None => convert_items(&mut items, len, plan, decoder),
        })?;
        Ok(items)
    }

    #[inline]
    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        regions.offer_items(self);
    }

    #[inline]
    fn finish_decode(&mut self) -> Result<(), Error> {
        finish_items(self)
    }
}

fn decode_items<T: Decode>(
    items: &mut Vec<T>,
    len: usize,
    decoder: &mut Decoder<'_>,
) -> Result<(), Error> {
    items.truncate(len);
    for item in items.iter_mut() {
        item.decode_into(decoder)?;
    }
    fill(items, len, || T::decode(decoder))
}

/// Not inlined, since it holds an item on the stack, where a plain one may not fit.
#[inline(never)]
fn convert_items<T: Decode>(
    items: &mut Vec<T>,
    len: usize,
    plan: Plan<'_>,
    decoder: &mut Decoder<'_>,
) -> Result<(), Error> {
    fill(items, len, || plan.read(decoder))
}

/// Appends what `next` gives, until there are `len` items.
#[inline(always)]
fn fill<T>(
    items: &mut Vec<T>,
    len: usize,
    mut next: impl FnMut() -> Result<T, Error>,
) -> Result<(), Error> {
    while items.len() < len {
        let trusted = (TRUSTED_BYTES / size_of::<T>().max(1)).max(items.len()).max(1);
        let more = trusted.min(len - items.len());
        let bytes = (items.len() + more).saturating_mul(size_of::<T>());
        items.try_reserve_exact(more).map_err(|_| ErrorKind::OutOfMemory { bytes })?;
        for _ in 0..more {
            items.push(next()?);
        }
    }
    Ok(())
}

#[inline]
pub(super) fn finish_items<T: Decode>(items: &mut [T]) -> Result<(), Error> {
    if T::PLAIN.is_some() { Ok(()) } else { items.iter_mut().try_for_each(T::finish_decode) }
}

impl<T: Encode> Encode for VecDeque<T> {
    const TRIVIAL_COPY: bool = <[T]>::TRIVIAL_COPY;

    fn describe() -> Schema {
        <[T]>::describe()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        match self.as_slices() {
            (items, []) => items.encode(encoder),
            _ => encoder.scattered(self.iter()),
        }
    }
}

impl<T: Decode> Decode for VecDeque<T> {
    fn describe() -> Schema {
        Vec::<T>::describe()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        Vec::decode(decoder).map(Self::from)
    }

    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        let mut items = Vec::from(std::mem::take(self));
        let result = items.decode_into(decoder);
        *self = items.into();
        result
    }

    fn decode_outline() -> Outline {
        Vec::<T>::decode_outline()
    }

    fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
        Vec::decode_converted(decoder, plan).map(Self::from)
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        regions.offer_items(self.make_contiguous());
    }

    fn finish_decode(&mut self) -> Result<(), Error> {
        finish_items(self.make_contiguous())
    }
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    const PLAIN: Option<IsPlain<Self>> = IsPlain::array(T::PLAIN);

    fn describe() -> Schema {
        Schema::array(T::describe(), N)
    }

    #[inline(always)]
    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        let Some(plain) = T::PLAIN else {
            return self.iter().try_for_each(|item| item.encode(encoder));
        };
        encoder.put(plain.bytes(self));
        Ok(())
    }
}

impl<T: Decode, const N: usize> Decode for [T; N] {
    const PLAIN: Option<IsPlain<Self>> = IsPlain::array(T::PLAIN);

    fn describe() -> Schema {
        Schema::array(T::describe(), N)
    }

    #[inline]
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        match Self::PLAIN {
            Some(plain) => decoder.take(size_of::<Self>()).map(|bytes| plain.read(bytes)),
            None => build_array(|| T::decode(decoder)),
        }
    }

    #[inline]
    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        let Some(plain) = T::PLAIN else {
            return self.iter_mut().try_for_each(|item| item.decode_into(decoder));
        };
        plain.bytes_mut(self).copy_from_slice(decoder.take(size_of::<Self>())?);
        Ok(())
    }

    fn decode_outline() -> Outline {
        Outline::Container(Kind::Array(N), vec![Target::of::<T>()])
    }

    fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
        build_array(|| plan.part(0).read(decoder))
    }

    fn decode_converted_into(
        &mut self,
        decoder: &mut Decoder<'_>,
        plan: Plan<'_>,
    ) -> Result<(), Error> {
        self.iter_mut().try_for_each(|item| plan.part(0).read_into(item, decoder))
    }

    #[inline]
    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        if T::PLAIN.is_none() {
            regions.offer_items(self);
        }
    }

    #[inline]
    fn finish_decode(&mut self) -> Result<(), Error> {
        finish_items(self)
    }
}

#[inline]
fn build_array<T, const N: usize>(
    mut next: impl FnMut() -> Result<T, Error>,
) -> Result<[T; N], Error> {
    let mut items = [const { None }; N];
    for item in &mut items {
        *item = Some(next()?);
    }
    Ok(items.map(|item| item.expect("the loop above set every item")))
}
