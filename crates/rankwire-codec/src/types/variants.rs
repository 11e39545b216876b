//! `Option` and `Result`, which equal enums with the same variants.

use crate::changes::{Outline, Plan, Target};
use crate::products::{EventWriter, Product};
use crate::{Decode, Decoder, Encode, Encoder, Error, Regions, Schema};

impl<T: Encode> Encode for Option<T> {
    fn describe() -> Schema {
        Schema::enumeration::<Self>(|| vec![("None", vec![]), ("Some", vec![("0", T::describe())])])
    }

    #[inline]
    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        encoder.variant(self.is_some().into());
        self.as_ref().map_or(Ok(()), |value| value.encode(encoder))
    }

    #[inline]
    fn encode_product<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error> {
        match self {
            Some(value) => event.present(value),
            None => event.missing(),
        }
    }
}

impl<T: Decode> Decode for Option<T> {
    const OPTIONAL: bool = true;

    fn describe() -> Schema {
        Schema::enumeration::<Self>(|| vec![("None", vec![]), ("Some", vec![("0", T::describe())])])
    }

    #[inline]
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        (decoder.variant(2)? == 1).then(|| T::decode(decoder)).transpose()
    }

    #[inline]
    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        match (decoder.variant(2)?, &mut *self) {
            (0, _) => *self = None,
            (_, Some(value)) => value.decode_into(decoder)?,
            (_, None) => *self = Some(T::decode(decoder)?),
        }
        Ok(())
    }

    fn decode_outline() -> Outline {
        Outline::of_variants([("None", None), ("Some", Some(Target::of::<T>()))])
    }

    fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
        let (index, plan) = plan.variant(decoder)?;
        (index == 1).then(|| plan.part(0).read(decoder)).transpose()
    }

    #[inline]
    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        if let Some(value) = self {
            value.lend_regions(regions);
        }
    }

    #[inline]
    fn finish_decode(&mut self) -> Result<(), Error> {
        self.as_mut().map_or(Ok(()), T::finish_decode)
    }

    fn decode_product(product: Option<Product<'_, '_>>) -> Result<Self, Error> {
        product.map(Product::decode).transpose()
    }

    fn decode_product_into(&mut self, product: Option<Product<'_, '_>>) -> Result<(), Error> {
        match (product, &mut *self) {
            (Some(product), Some(value)) => product.decode_into(value),
            (product, _) => Self::decode_product(product).map(|new| *self = new),
        }
    }
}

impl<T: Encode, E: Encode> Encode for Result<T, E> {
    fn describe() -> Schema {
        Schema::enumeration::<Self>(|| {
            vec![("Ok", vec![("0", T::describe())]), ("Err", vec![("0", E::describe())])]
        })
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        encoder.variant(self.is_err().into());
        match self {
            Ok(value) => value.encode(encoder),
            Err(error) => error.encode(encoder),
        }
    }
}

impl<T: Decode, E: Decode> Decode for Result<T, E> {
    fn describe() -> Schema {
        Schema::enumeration::<Self>(|| {
            vec![("Ok", vec![("0", T::describe())]), ("Err", vec![("0", E::describe())])]
        })
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        if decoder.variant(2)? == 0 {
            T::decode(decoder).map(Ok)
        } else {
            E::decode(decoder).map(Err)
        }
    }

    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        match (decoder.variant(2)?, &mut *self) {
            (0, Ok(value)) => value.decode_into(decoder)?,
            (0, Err(_)) => *self = Ok(T::decode(decoder)?),
            (_, Err(error)) => error.decode_into(decoder)?,
            (_, Ok(_)) => *self = Err(E::decode(decoder)?),
        }
        Ok(())
    }

    fn decode_outline() -> Outline {
        Outline::of_variants([("Ok", Some(Target::of::<T>())), ("Err", Some(Target::of::<E>()))])
    }

    fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
        match plan.variant(decoder)? {
            (0, plan) => plan.part(0).read(decoder).map(Ok),
            (_, plan) => plan.part(0).read(decoder).map(Err),
        }
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        match self {
            Ok(value) => value.lend_regions(regions),
            Err(error) => error.lend_regions(regions),
        }
    }

    fn finish_decode(&mut self) -> Result<(), Error> {
        self.as_mut().map_or_else(E::finish_decode, T::finish_decode)
    }
}
