//! Numbers, `bool` and `char`.

use crate::plain::IsPlain;
use crate::{Decode, Decoder, Encode, Encoder, Error, Schema};

macro_rules! numbers {
    ($($type:ty: $name:literal),* $(,)?) => {$(
        impl Encode for $type {
            const PLAIN: Option<IsPlain<Self>> = IsPlain::PROOF;

            fn describe() -> Schema {
                Schema::leaf($name)
            }

            #[inline(always)]
            fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
                encoder.put(rankwire_layout::as_bytes(std::slice::from_ref(self)));
                Ok(())
            }
        }

        impl Decode for $type {
            const PLAIN: Option<IsPlain<Self>> = IsPlain::PROOF;

            fn describe() -> Schema {
                Schema::leaf($name)
            }

            #[inline(always)]
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                let plain = const { IsPlain::<Self>::PROOF.unwrap() };
                Ok(plain.read(decoder.take(size_of::<Self>())?))
            }
        }
    )*};
}

numbers! {
    u8: "u8", u16: "u16", u32: "u32", u64: "u64", u128: "u128", usize: "u64",
    i8: "i8", i16: "i16", i32: "i32", i64: "i64", i128: "i128", isize: "i64",
    f32: "f32", f64: "f64",
}
#[cfg(feature = "num-complex-0_4")]
numbers!(num_complex::Complex32: "complex32", num_complex::Complex64: "complex64");

macro_rules! checked {
    ($($type:ident: $number:ty, $check:expr;)*) => {$(
        impl Encode for $type {
            fn describe() -> Schema {
                Schema::leaf(stringify!($type))
            }

            #[inline(always)]
            fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
                encoder.put(&<$number>::from(*self).to_le_bytes());
                Ok(())
            }
        }

        impl Decode for $type {
            fn describe() -> Schema {
                <Self as Encode>::describe()
            }

            #[inline(always)]
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                let number = <$number>::decode(decoder)?;
                $check(number)
                    .ok_or_else(|| Error::damaged(format_args!("{number} is no {}", stringify!($type))))
            }
        }
    )*};
}

checked! {
    bool: u8, |byte| (byte < 2).then_some(byte == 1);
    char: u32, char::from_u32;
}
