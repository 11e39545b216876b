//! MessagePack into serde's data model, within the decoder's limits.
//!
//! serde does not say what a `Deserialize` allocates, but it names the type of each value that it
//! builds. Each is charged as if it were boxed, and each item of a collection as a slot of a map.

use serde::de::{self, DeserializeSeed, Deserializer as _, IntoDeserializer, Visitor};

use super::failure::Failure;
use super::token::Token;
use crate::types::maps::{FIRST_SLOTS, SLOTS_PER_ENTRY};
use crate::{Decoder, Error};

pub(super) struct Reader<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    input: &'a [u8],
    /// What an option has looked at, and left for its contents.
    peeked: Option<Token<'a>>,
}

/// Where the items of an array or a map end up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    /// In a struct or a tuple, which has been charged.
    Fields,
    Collection,
}

impl<'d, 'a> Reader<'d, 'a> {
    pub(super) fn new(decoder: &'d mut Decoder<'a>, input: &'a [u8]) -> Self {
        Self { decoder, input, peeked: None }
    }

    pub(super) fn end(self) -> Result<(), Error> {
        match self.input.len() + usize::from(self.peeked.is_some()) {
            0 => Ok(()),
            left => Err(Error::damaged(format_args!("{left} bytes follow a serde value"))),
        }
    }

    /// Reads the start of a value that will be a `T`.
    fn next<T>(&mut self) -> Result<Token<'a>, Error> {
        let token = self.peeked.take().map_or_else(|| Token::read(&mut self.input), Ok)?;
        let copied = match token {
            Token::Text(text) => text.len(),
            Token::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        self.decoder.charge(size_of::<T>() + copied).map(|()| token)
    }

    fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.decoder.descend()?;
        let result = read(self);
        self.decoder.ascend();
        result
    }

    /// Runs `visit` on `len` items or entries, all of which it must take.
    fn items<T>(
        &mut self,
        len: usize,
        home: Home,
        visit: impl FnOnce(&mut Items<'_, 'd, 'a>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.nested(|reader| {
            let mut items = Items { reader, home, len, taken: 0 };
            let value = visit(&mut items)?;
            match items.taken {
                taken if taken == len => Ok(value),
                taken => Err(de::Error::invalid_length(len, &format!("{taken} items").as_str())),
            }
        })
    }

    fn some<V: Visitor<'a>>(&mut self, inner: Token<'a>, visitor: V) -> Result<V::Value, Failure> {
        self.peeked = Some(inner);
        self.nested(|reader| visitor.visit_some(reader))
    }

    fn any<V: Visitor<'a>>(&mut self, home: Home, visitor: V) -> Result<V::Value, Failure> {
        match self.next::<V::Value>()? {
            Token::Nil(0) => visitor.visit_unit(),
            Token::Nil(somes) => self.some(Token::Nil(somes - 1), visitor),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Unsigned(value) => visitor.visit_u64(value),
            Token::Signed(value) => visitor.visit_i64(value),
            Token::LargeUnsigned(value) => visitor.visit_u128(value),
            Token::LargeSigned(value) => visitor.visit_i128(value),
            Token::F32(value) => visitor.visit_f32(value),
            Token::F64(value) => visitor.visit_f64(value),
            Token::Text(value) => visitor.visit_borrowed_str(value),
            Token::Bytes(value) => visitor.visit_borrowed_bytes(value),
            Token::Array(len) => self.items(len, home, |items| visitor.visit_seq(items)),
            Token::Map(len) => self.items(len, home, |items| visitor.visit_map(items)),
        }
    }
}

impl<'a> de::Deserializer<'a> for &mut Reader<'_, 'a> {
    type Error = Failure;

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq map identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Failure> {
        self.any(Home::Collection, visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.next::<V::Value>()? {
            Token::Nil(0) => visitor.visit_none(),
            Token::Nil(somes) => self.some(Token::Nil(somes - 1), visitor),
            token => self.some(token, visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        self.decoder.charge(size_of::<V::Value>())?;
        self.nested(|reader| visitor.visit_newtype_struct(reader))
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, Failure> {
        self.any(Home::Fields, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        self.any(Home::Fields, visitor)
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        self.any(Home::Fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        match self.next::<V::Value>()? {
            Token::Text(name) => visitor.visit_enum(name.into_deserializer()),
            Token::Map(1) => self.nested(|reader| visitor.visit_enum(reader)),
            _ => Err(de::Error::invalid_type(de::Unexpected::Other("no variant"), &visitor)),
        }
    }
}

impl<'a> de::EnumAccess<'a> for &mut Reader<'_, 'a> {
    type Error = Failure;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self), Failure> {
        Ok((seed.deserialize(&mut *self)?, self))
    }
}

impl<'a> de::VariantAccess<'a> for &mut Reader<'_, 'a> {
    type Error = Failure;

    fn unit_variant(self) -> Result<(), Failure> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Failure> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'a>>(self, len: usize, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'a>>(self, _: &[&str], visitor: V) -> Result<V::Value, Failure> {
        self.any(Home::Fields, visitor)
    }
}

/// The items of an array or a map. They give no size hint, which serde would allocate unseen.
struct Items<'r, 'd, 'a> {
    reader: &'r mut Reader<'d, 'a>,
    home: Home,
    len: usize,
    taken: usize,
}

impl<'a> Items<'_, '_, 'a> {
    /// Reads an item of an array, or a key of a map.
    fn next<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        if self.taken == self.len {
            return Ok(None);
        }
        self.taken += 1;
        self.read(seed).map(Some)
    }

    fn read<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Failure> {
        if self.home == Home::Collection {
            let slots = if self.taken == 1 { FIRST_SLOTS } else { SLOTS_PER_ENTRY };
            self.reader.decoder.charge(slots * size_of::<S::Value>().max(1))?;
        }
        seed.deserialize(&mut *self.reader)
    }
}

impl<'a> de::SeqAccess<'a> for Items<'_, '_, 'a> {
    type Error = Failure;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Failure> {
        self.next(seed)
    }
}

impl<'a> de::MapAccess<'a> for Items<'_, '_, 'a> {
    type Error = Failure;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Failure> {
        self.next(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Failure> {
        self.read(seed)
    }
}
