//! References, boxes, shared pointers and `Cow`, which all equal what they point to.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::sequences::finish_items;
use crate::changes::{Outline, Plan};
use crate::decode::Boxes;
use crate::encoder::Step;
use crate::products::{EventWriter, Product};
use crate::regions::Claim;
use crate::{Decode, Decoder, Encode, Encoder, Error, Regions, Schema};

macro_rules! encode_pointers {
    ($($pointer:ty $(where T: $bound:ident)? => $step:ident;)*) => {$(
        impl<T: Encode + ?Sized $(+ $bound)?> Encode for $pointer {
            const TRIVIAL_COPY: bool = T::TRIVIAL_COPY;

            fn describe() -> Schema {
                T::describe()
            }

            #[inline]
            fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
                encoder.enter(Step::$step)?;
                let result = T::encode(self, encoder);
                encoder.leave(Step::$step);
                result
            }

            #[inline]
            fn encode_product<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error> {
                event.encoder.enter(Step::$step)?;
                let result = T::encode_product(self, event);
                event.encoder.leave(Step::$step);
                result
            }
        }
    )*};
}

encode_pointers! {
    &T => Reference;
    &mut T => Reference;
    Cow<'_, T> where T: ToOwned => Reference;
    Box<T> => Level;
    Rc<T> => Level;
    Arc<T> => Level;
}

/// Decodes a `T` on the heap.
fn decode_boxed<T: Decode>(decoder: &mut Decoder<'_>) -> Result<Box<T>, Error> {
    match T::PLAIN {
        Some(plain) => plain.boxed(decoder.take(size_of::<T>())?),
        None => decode_and_box(decoder),
    }
}

/// A function apart, so that a huge plain array takes no room in the frame of `decode_boxed`.
fn decode_and_box<T: Decode>(decoder: &mut Decoder<'_>) -> Result<Box<T>, Error> {
    T::decode(decoder).map(Box::new)
}

/// [`decode_boxed`], by a plan.
fn convert_boxed<T: Decode>(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Box<T>, Error> {
    let Some(plain) = T::PLAIN else { return convert_and_box(decoder, plan) };
    let mut value = plain.zeroed()?;
    T::decode_converted_into(&mut value, decoder, plan).map(|()| value)
}

fn convert_and_box<T: Decode>(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Box<T>, Error> {
    T::decode_converted(decoder, plan).map(Box::new)
}

/// What `Rc::get_mut` is to an `Rc`.
fn unique<T: ?Sized>(boxed: &mut Box<T>) -> Option<&mut T> {
    Some(boxed)
}

/// `$unique` gives the contents unless they are shared, in which case the pointer is replaced.
macro_rules! decode_pointers {
    ($($pointer:ident, $unique:path;)*) => {$(
        impl<T: Decode> Decode for $pointer<T> {
            const OPTIONAL: bool = T::OPTIONAL;
            const BOXES: Boxes = Boxes::around::<T>();

            fn describe() -> Schema {
                T::describe()
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                decoder.charge(size_of::<T>())?;
                decoder.nested(decode_boxed).map(Self::from)
            }

            fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
                let Some(value) = $unique(self) else { return Self::decode(decoder).map(|new| *self = new) };
                decoder.charge(size_of::<T>())?;
                decoder.nested(|decoder| value.decode_into(decoder))
            }

            fn decode_outline() -> Outline {
                T::decode_outline()
            }

            fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
                decoder.charge(size_of::<T>())?;
                decoder.nested(|decoder| convert_boxed(decoder, plan)).map(Self::from)
            }

            fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
                if let Some(value) = $unique(self) {
                    value.lend_regions(regions);
                }
            }

            fn finish_decode(&mut self) -> Result<(), Error> {
                $unique(self).map_or(Ok(()), T::finish_decode)
            }

            fn decode_product(product: Option<Product<'_, '_>>) -> Result<Self, Error> {
                match product {
                    Some(product) if !T::OPTIONAL => product.decode(),
                    _ => T::decode_product(product).map(Self::new),
                }
            }

            fn decode_product_into(&mut self, product: Option<Product<'_, '_>>) -> Result<(), Error> {
                match product {
                    Some(product) if !T::OPTIONAL => product.decode_into(self),
                    _ => Self::decode_product(product).map(|new| *self = new),
                }
            }
        }

        impl<T: Decode> Decode for $pointer<[T]> {
            fn describe() -> Schema {
                Vec::<T>::describe()
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                Ok(convert_items(Vec::decode(decoder)?, decoder))
            }

            fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
                match $unique(self) {
                    Some(items) if decoder.peek_len() == Some(items.len()) => decoder.refill(items),
                    _ => Self::decode(decoder).map(|new| *self = new),
                }
            }

            fn decode_outline() -> Outline {
                Vec::<T>::decode_outline()
            }

            fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
                Vec::<T>::decode_converted(decoder, plan).map(Self::from)
            }

            fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
                regions.offer_items($unique(self).unwrap_or_default());
            }

            fn finish_decode(&mut self) -> Result<(), Error> {
                finish_items($unique(self).unwrap_or_default())
            }
        }

        impl Decode for $pointer<str> {
            fn describe() -> Schema {
                str::describe()
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                String::decode(decoder).map(Self::from)
            }
        }
    )*};
}

decode_pointers! {
    Box, unique;
    Rc, Rc::get_mut;
    Arc, Arc::get_mut;
}

/// Turns freshly decoded items into a pointer, and tells the decoder if that moved a waiting array.
fn convert_items<T, P>(items: Vec<T>, decoder: &mut Decoder<'_>) -> P
where
    P: From<Vec<T>> + AsRef<[T]>,
{
    let before = Claim::of(&items);
    let pointer = P::from(items);
    if let Some(claim) = decoder.claims.last_mut().filter(|claim| **claim == before) {
        *claim = Claim::of(pointer.as_ref());
    }
    pointer
}

impl<T: ToOwned<Owned: Decode> + ?Sized> Decode for Cow<'_, T> {
    const OPTIONAL: bool = T::Owned::OPTIONAL;
    const BOXES: Boxes = T::Owned::BOXES;

    fn describe() -> Schema {
        T::Owned::describe()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        T::Owned::decode(decoder).map(Cow::Owned)
    }

    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        match self {
            Cow::Owned(value) => value.decode_into(decoder),
            Cow::Borrowed(_) => Self::decode(decoder).map(|new| *self = new),
        }
    }

    fn decode_outline() -> Outline {
        T::Owned::decode_outline()
    }

    fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
        T::Owned::decode_converted(decoder, plan).map(Cow::Owned)
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        if let Cow::Owned(value) = self {
            value.lend_regions(regions);
        }
    }

    fn finish_decode(&mut self) -> Result<(), Error> {
        if let Cow::Owned(value) = self { value.finish_decode() } else { Ok(()) }
    }

    fn decode_product(product: Option<Product<'_, '_>>) -> Result<Self, Error> {
        T::Owned::decode_product(product).map(Cow::Owned)
    }

    fn decode_product_into(&mut self, product: Option<Product<'_, '_>>) -> Result<(), Error> {
        match self {
            Cow::Owned(value) => value.decode_product_into(product),
            Cow::Borrowed(_) => Self::decode_product(product).map(|new| *self = new),
        }
    }
}
