//! serde's data model as MessagePack with names.

use rmp::encode as pack;
use serde::ser::{self, Serialize};

use super::failure::Failure;
use super::token::{LARGE_SIGNED, LARGE_UNSIGNED, SOME_NIL};
use crate::Encoder;
use crate::encoder::Step;

type Written = Result<(), Failure>;

pub(super) struct Writer<'e, 'a> {
    pub(super) encoder: &'e mut Encoder<'a>,
}

/// An array or a map whose items are being written.
pub(super) struct Items<'w, 'e, 'a> {
    writer: &'w mut Writer<'e, 'a>,
    length: Length,
    count: usize,
    /// The levels of nesting that end with it: two inside a variant.
    levels: usize,
}

enum Length {
    Stated(usize),
    /// To be written into the four bytes before this offset.
    Before(usize),
}

#[derive(Clone, Copy)]
enum Container {
    Array,
    Map,
}

fn written<T, E: std::fmt::Display>(result: Result<T, E>) -> Written {
    result.map(drop).map_err(ser::Error::custom)
}

fn narrow(len: usize) -> Result<u32, Failure> {
    let refused = |_| ser::Error::custom(format_args!("a length of {len} is over 4294967295"));
    len.try_into().map_err(refused)
}

impl<'e, 'a> Writer<'e, 'a> {
    fn out(&mut self) -> &mut Vec<u8> {
        &mut self.encoder.output.skeleton
    }

    fn extension(&mut self, kind: i8, data: &[u8]) -> Written {
        written(pack::write_ext_meta(self.out(), narrow(data.len())?, kind))?;
        self.encoder.put(data);
        Ok(())
    }

    fn nested<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        self.encoder.enter(Step::Level)?;
        let result = value.serialize(&mut *self);
        self.encoder.leave(Step::Level);
        result
    }

    fn open(&mut self, kind: Container, len: Option<usize>) -> Result<Items<'_, 'e, 'a>, Failure> {
        self.encoder.enter(Step::Level)?;
        // The largest length takes the widest form, which has room for any other.
        let stated = len.map_or(Ok(u32::MAX), narrow)?;
        match kind {
            Container::Array => written(pack::write_array_len(self.out(), stated))?,
            Container::Map => written(pack::write_map_len(self.out(), stated))?,
        }
        let length = len.map_or(Length::Before(self.out().len()), Length::Stated);
        Ok(Items { writer: self, length, count: 0, levels: 1 })
    }

    /// A variant with data is a map from its name to those.
    fn name_variant(&mut self, name: &str) -> Written {
        written(pack::write_map_len(self.out(), 1))?;
        written(pack::write_str(self.out(), name))
    }

    fn open_variant(
        &mut self,
        name: &str,
        kind: Container,
        len: usize,
    ) -> Result<Items<'_, 'e, 'a>, Failure> {
        self.name_variant(name)?;
        self.encoder.enter(Step::Level)?;
        self.open(kind, Some(len)).map(|items| Items { levels: 2, ..items })
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $write:ident;)*) => {$(
        fn $method(self, value: $type) -> Written {
            written(pack::$write(self.out(), value.into()))
        }
    )*};
}

impl<'w, 'e, 'a> ser::Serializer for &'w mut Writer<'e, 'a> {
    type Ok = ();
    type Error = Failure;
    type SerializeSeq = Items<'w, 'e, 'a>;
    type SerializeTuple = Items<'w, 'e, 'a>;
    type SerializeTupleStruct = Items<'w, 'e, 'a>;
    type SerializeTupleVariant = Items<'w, 'e, 'a>;
    type SerializeMap = Items<'w, 'e, 'a>;
    type SerializeStruct = Items<'w, 'e, 'a>;
    type SerializeStructVariant = Items<'w, 'e, 'a>;

    scalars! {
        serialize_bool(bool) => write_bool;
        serialize_i8(i8) => write_sint;
        serialize_i16(i16) => write_sint;
        serialize_i32(i32) => write_sint;
        serialize_i64(i64) => write_sint;
        serialize_u8(u8) => write_uint;
        serialize_u16(u16) => write_uint;
        serialize_u32(u32) => write_uint;
        serialize_u64(u64) => write_uint;
        serialize_f32(f32) => write_f32;
        serialize_f64(f64) => write_f64;
    }

    fn serialize_i128(self, value: i128) -> Written {
        match i64::try_from(value) {
            Ok(small) => self.serialize_i64(small),
            Err(_) => self.extension(LARGE_SIGNED, &value.to_be_bytes()),
        }
    }

    fn serialize_u128(self, value: u128) -> Written {
        match u64::try_from(value) {
            Ok(small) => self.serialize_u64(small),
            Err(_) => self.extension(LARGE_UNSIGNED, &value.to_be_bytes()),
        }
    }

    fn serialize_char(self, value: char) -> Written {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Written {
        narrow(value.len())?;
        written(pack::write_str(self.out(), value))
    }

    fn serialize_bytes(self, value: &[u8]) -> Written {
        narrow(value.len())?;
        written(pack::write_bin(self.out(), value))
    }

    fn serialize_none(self) -> Written {
        self.serialize_unit()
    }

    /// `Some` is its contents, unless those would read as `None`, or as fewer `Some`s.
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        const NIL: u8 = rmp::Marker::Null.to_u8();
        const EXTENSION: u8 = rmp::Marker::FixExt4.to_u8();
        let start = self.out().len();
        self.nested(value)?;
        let somes = match self.out()[start..] {
            [NIL] => 0,
            [EXTENSION, kind, a, b, c, d] if kind as i8 == SOME_NIL => {
                u32::from_be_bytes([a, b, c, d])
            }
            _ => return Ok(()),
        };
        self.out().truncate(start);
        self.extension(SOME_NIL, &(somes + 1).to_be_bytes())
    }

    fn serialize_unit(self) -> Written {
        written(pack::write_nil(self.out()))
    }

    fn serialize_unit_struct(self, _: &str) -> Written {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Written {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        self.nested(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Written {
        self.name_variant(name)?;
        self.nested(value)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Self::SerializeSeq, Failure> {
        self.open(Container::Array, len)
    }

    fn serialize_tuple(self, len: usize) -> Result<Self::SerializeSeq, Failure> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Self::SerializeSeq, Failure> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        len: usize,
    ) -> Result<Self::SerializeSeq, Failure> {
        self.open_variant(name, Container::Array, len)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Self::SerializeMap, Failure> {
        self.open(Container::Map, len)
    }

    fn serialize_struct(self, _: &str, len: usize) -> Result<Self::SerializeMap, Failure> {
        self.serialize_map(Some(len))
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &str,
        len: usize,
    ) -> Result<Self::SerializeMap, Failure> {
        self.open_variant(name, Container::Map, len)
    }
}

impl Items<'_, '_, '_> {
    /// Writes an item of an array, or a key of a map.
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        self.count += 1;
        value.serialize(&mut *self.writer)
    }

    fn close(self) -> Written {
        let Self { writer, length, count, levels } = self;
        (0..levels).for_each(|_| writer.encoder.leave(Step::Level));
        match length {
            Length::Stated(len) if len == count => Ok(()),
            Length::Stated(len) => Err(ser::Error::custom(format_args!(
                "a `Serialize` announces {len} items and writes {count}"
            ))),
            Length::Before(end) => narrow(count)
                .map(|count| writer.out()[end - 4..end].copy_from_slice(&count.to_be_bytes())),
        }
    }
}

macro_rules! containers {
    ($($kind:ident { $($methods:tt)* })*) => {$(
        impl ser::$kind for Items<'_, '_, '_> {
            type Ok = ();
            type Error = Failure;

            containers!(@ $($methods)*);

            fn end(self) -> Written {
                self.close()
            }
        }
    )*};
    (@ item: $method:ident $(, value: $value:ident)?) => {
        fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Written {
            self.item(item)
        }
        $(fn $value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
            value.serialize(&mut *self.writer)
        })?
    };
    (@ named) => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Written {
            ser::SerializeMap::serialize_entry(self, name, value)
        }
    };
}

containers! {
    SerializeSeq { item: serialize_element }
    SerializeTuple { item: serialize_element }
    SerializeTupleStruct { item: serialize_field }
    SerializeTupleVariant { item: serialize_field }
    SerializeMap { item: serialize_key, value: serialize_value }
    SerializeStruct { named }
    SerializeStructVariant { named }
}
