//! Foreign serde types, as MessagePack with named fields and variants.

use std::ops::{Deref, DerefMut};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Decode, Decoder, Encode, Encoder, Error, Schema};

/// Sends any serde type, as MessagePack with names, so that every serde attribute works.
///
/// `#[rankwire(serde)]` does the same for a field. The value is copied, never lent. All serde types
/// share one fingerprint, so only serde can notice a wrong one, and the size limit counts its
/// bytes and items but not what its `Deserialize` allocates. MessagePack has one nil, so `Some(None)`
/// and `Some(())` arrive as `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serde<T>(pub T);

impl<T> Deref for Serde<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Serde<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Serialize> Encode for Serde<T> {
    fn describe() -> Schema {
        field::describe()
    }

    fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
        field::encode(&self.0, encoder)
    }
}

impl<T: DeserializeOwned> Decode for Serde<T> {
    fn describe() -> Schema {
        field::describe()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        field::decode(decoder).map(Self)
    }
}

/// What `#[rankwire(serde)]` expands to.
///
/// Both sides are "human readable", because untagged and flattened types always read that form.
pub mod field {
    pub use serde::{Serialize, de::DeserializeOwned};

    use crate::{Decoder, Encoder, Error, Schema};

    /// The schema of every serde type.
    pub fn describe() -> Schema {
        Schema::leaf("serde")
    }

    /// Writes the length of the MessagePack, and then that.
    pub fn encode<T: Serialize + ?Sized>(
        value: &T,
        encoder: &mut Encoder<'_>,
    ) -> Result<(), Error> {
        encoder.put(&0_u64.to_le_bytes());
        let skeleton = &mut encoder.output.skeleton;
        let start = skeleton.len();
        let serializer = rmp_serde::Serializer::new(&mut *skeleton);
        value.serialize(&mut serializer.with_struct_map().with_human_readable()).map_err(failed)?;
        crate::encoder::patch_length(skeleton, start);
        Ok(())
    }

    /// Reads what `encode` wrote.
    pub fn decode<T: DeserializeOwned>(decoder: &mut Decoder<'_>) -> Result<T, Error> {
        let bytes = crate::decoder::take_sized(&mut decoder.skeleton)?;
        super::check(bytes, decoder)?;
        T::deserialize(&mut rmp_serde::Deserializer::from_read_ref(bytes).with_human_readable())
            .map_err(failed)
    }

    fn failed(error: impl std::fmt::Display) -> Error {
        Error::custom(format_args!("serde: {error}"))
    }
}

/// Checks that `bytes` are one MessagePack value within the limits, before serde recurses into it.
fn check(mut bytes: &[u8], decoder: &mut Decoder<'_>) -> Result<(), Error> {
    use rmp::Marker as M;

    use crate::decoder::take;

    decoder.charge(bytes.len())?;
    // The items still to come in each open array or map.
    let mut open = vec![1_usize];
    while let Some(left) = open.last_mut() {
        if *left == 0 {
            open.pop();
            continue;
        }
        *left -= 1;
        let marker = M::from_u8(take(&mut bytes, 1)?[0]);
        let mut number = |width: usize| -> Result<usize, Error> {
            Ok(take(&mut bytes, width)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
        };
        let (data, items) = match marker {
            M::FixPos(_) | M::FixNeg(_) | M::Null | M::True | M::False | M::Reserved => (0, 0),
            M::U8 | M::I8 => (1, 0),
            M::U16 | M::I16 | M::FixExt1 => (2, 0),
            M::U32 | M::I32 | M::F32 => (4, 0),
            M::U64 | M::I64 | M::F64 => (8, 0),
            M::FixExt2 => (3, 0),
            M::FixExt4 => (5, 0),
            M::FixExt8 => (9, 0),
            M::FixExt16 => (17, 0),
            M::FixStr(len) => (len.into(), 0),
            M::Str8 | M::Bin8 => (number(1)?, 0),
            M::Str16 | M::Bin16 => (number(2)?, 0),
            M::Str32 | M::Bin32 => (number(4)?, 0),
            M::Ext8 => (number(1)? + 1, 0),
            M::Ext16 => (number(2)? + 1, 0),
            M::Ext32 => (number(4)? + 1, 0),
            M::FixArray(len) => (0, len.into()),
            M::Array16 => (0, number(2)?),
            M::Array32 => (0, number(4)?),
            M::FixMap(len) => (0, 2 * usize::from(len)),
            M::Map16 => (0, 2 * number(2)?),
            M::Map32 => (0, 2 * number(4)?),
        };
        take(&mut bytes, data)?;
        if items > 0 {
            if open.len() > decoder.levels_left() {
                return Err(decoder.too_deep());
            }
            decoder.charge(items * size_of::<usize>())?;
            open.push(items);
        }
    }
    if bytes.is_empty() { Ok(()) } else { Err(Error::damaged("bytes follow a serde value")) }
}
