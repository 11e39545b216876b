//! Small standard types that travel in another form, and are checked on arrival.

use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;

use crate::changes::{Outline, Plan, Target};
use crate::description::Kind;
use crate::{Decode, Decoder, Encode, Encoder, Error, Schema};

macro_rules! converted {
    ($($(<$generic:ident>)? for $type:ty, $schema:expr, $this:ident => $form:expr, $pattern:pat => $build:expr $(, { $($more:item)* })?;)*) => {$(
        impl$(<$generic: Encode + PartialOrd>)? Encode for $type {
            fn describe() -> Schema {
                $schema
            }

            fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
                let $this = self;
                encoder.copy(&$form)
            }
        }

        impl$(<$generic: Decode + PartialOrd>)? Decode for $type {
            fn describe() -> Schema {
                $schema
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                let $pattern = decoder.whole()?;
                $build.ok_or_else(|| Error::damaged(concat!("an invalid ", stringify!($type))))
            }

            $($($more)*)?
        }
    )*};
}

converted! {
    for Duration, Schema::leaf("duration"),
        time => (time.as_secs(), time.subsec_nanos()),
        (seconds, nanos) => (nanos < 1_000_000_000_u32).then(|| Duration::new(seconds, nanos));
    for PathBuf, Schema::leaf("str"),
        path => path.as_path(),
        text => Some(<PathBuf as From<String>>::from(text));
    <T> for RangeInclusive<T>, Schema::around("inclusive[", T::describe(), "]"),
        range => unexhausted(range)?,
        (start, end) => Some(start..=end),
        {
            fn decode_outline() -> Outline {
                Outline::Container(Kind::Inclusive, vec![Target::of::<T>()])
            }

            fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
                Ok(plan.part(0).whole(decoder)?..=plan.part(0).whole(decoder)?)
            }
        };
}

/// A range that was iterated to its end keeps bounds that would make it hold an item again.
fn unexhausted<T: PartialOrd>(range: &RangeInclusive<T>) -> Result<(&T, &T), Error> {
    if range.is_empty() && range.start() <= range.end() {
        return Err(Error::custom("cannot encode an inclusive range that was iterated to its end"));
    }
    Ok((range.start(), range.end()))
}

macro_rules! non_zero {
    ($($number:ty),*) => {converted! {$(
        for NonZero<$number>, Schema::around("nonzero[", <$number as Encode>::describe(), "]"),
            number => number.get(),
            number => NonZero::<$number>::new(number);
    )*}};
}

non_zero!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

impl Encode for Path {
    fn describe() -> Schema {
        str::describe()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        let not_text = || Error::custom(format_args!("the path {} is not UTF-8", self.display()));
        self.to_str().ok_or_else(not_text)?.encode(encoder)
    }
}

impl Encode for Bytes {
    const TRIVIAL_COPY: bool = true;

    fn describe() -> Schema {
        <[u8]>::describe()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        self[..].encode(encoder)
    }
}

/// `Bytes` cannot be filled in place, so a large one is copied once. A `Vec<u8>` is not.
impl Decode for Bytes {
    fn describe() -> Schema {
        <[u8]>::describe()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        decoder.whole::<Vec<u8>>().map(Self::from)
    }
}

impl<T: ?Sized> Encode for PhantomData<T> {
    fn describe() -> Schema {
        <() as Encode>::describe()
    }

    fn encode(&self, _: &mut Encoder<'_>) -> Result<(), Error> {
        Ok(())
    }
}

impl<T: ?Sized> Decode for PhantomData<T> {
    fn describe() -> Schema {
        <() as Encode>::describe()
    }

    fn decode(_: &mut Decoder<'_>) -> Result<Self, Error> {
        Ok(Self)
    }

    fn decode_outline() -> Outline {
        // Without parts, it is never converted. This only words the refusal of another type.
        <()>::decode_outline()
    }
}
