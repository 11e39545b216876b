//! One step through MessagePack.

use rmp::Marker;

use crate::Error;
use crate::decoder::take;

/// The extension type of a nil inside `Some`s, whose data are their number.
pub(super) const SOME_NIL: i8 = 0;
/// The extension types of integers that need more than 64 bits.
pub(super) const LARGE_SIGNED: i8 = 1;
pub(super) const LARGE_UNSIGNED: i8 = 2;

/// A value, or the start of one that has items.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Token<'a> {
    /// Nil inside so many `Some`s.
    Nil(u32),
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    LargeUnsigned(u128),
    LargeSigned(i128),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
}

impl<'a> Token<'a> {
    /// Reads the token at the start of `input`, and moves `input` past it.
    pub fn read(input: &mut &'a [u8]) -> Result<Self, Error> {
        let [byte] = array(input)?;
        Ok(match Marker::from_u8(byte) {
            Marker::Null => Self::Nil(0),
            Marker::False => Self::Bool(false),
            Marker::True => Self::Bool(true),
            Marker::FixPos(number) => Self::Unsigned(number.into()),
            Marker::U8 => Self::Unsigned(u8::from_be_bytes(array(input)?).into()),
            Marker::U16 => Self::Unsigned(u16::from_be_bytes(array(input)?).into()),
            Marker::U32 => Self::Unsigned(u32::from_be_bytes(array(input)?).into()),
            Marker::U64 => Self::Unsigned(u64::from_be_bytes(array(input)?)),
            Marker::FixNeg(number) => Self::Signed(number.into()),
            Marker::I8 => Self::Signed(i8::from_be_bytes(array(input)?).into()),
            Marker::I16 => Self::Signed(i16::from_be_bytes(array(input)?).into()),
            Marker::I32 => Self::Signed(i32::from_be_bytes(array(input)?).into()),
            Marker::I64 => Self::Signed(i64::from_be_bytes(array(input)?)),
            Marker::F32 => Self::F32(f32::from_be_bytes(array(input)?)),
            Marker::F64 => Self::F64(f64::from_be_bytes(array(input)?)),
            Marker::FixStr(len) => Self::text(take(input, len.into())?)?,
            Marker::Str8 => Self::text(sized(input, 1)?)?,
            Marker::Str16 => Self::text(sized(input, 2)?)?,
            Marker::Str32 => Self::text(sized(input, 4)?)?,
            Marker::Bin8 => Self::Bytes(sized(input, 1)?),
            Marker::Bin16 => Self::Bytes(sized(input, 2)?),
            Marker::Bin32 => Self::Bytes(sized(input, 4)?),
            Marker::FixArray(len) => Self::Array(len.into()),
            Marker::Array16 => Self::Array(length(input, 2)?),
            Marker::Array32 => Self::Array(length(input, 4)?),
            Marker::FixMap(len) => Self::Map(len.into()),
            Marker::Map16 => Self::Map(length(input, 2)?),
            Marker::Map32 => Self::Map(length(input, 4)?),
            marker => match (marker, i8::from_be_bytes(array(input)?)) {
                (Marker::FixExt4, SOME_NIL) => Self::Nil(u32::from_be_bytes(array(input)?)),
                (Marker::FixExt16, LARGE_SIGNED) => {
                    Self::LargeSigned(i128::from_be_bytes(array(input)?))
                }
                (Marker::FixExt16, LARGE_UNSIGNED) => {
                    Self::LargeUnsigned(u128::from_be_bytes(array(input)?))
                }
                _ => return Err(Error::damaged("a serde value has an unknown extension")),
            },
        })
    }

    fn text(bytes: &'a [u8]) -> Result<Self, Error> {
        let fault = |fault| Error::damaged(format_args!("a string has {fault}"));
        str::from_utf8(bytes).map(Self::Text).map_err(fault)
    }
}

fn array<const N: usize>(input: &mut &[u8]) -> Result<[u8; N], Error> {
    take(input, N).map(|bytes| std::array::from_fn(|index| bytes[index]))
}

fn length(input: &mut &[u8], width: usize) -> Result<usize, Error> {
    Ok(take(input, width)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
}

fn sized<'a>(input: &mut &'a [u8], width: usize) -> Result<&'a [u8], Error> {
    length(input, width).and_then(|len| take(input, len))
}
