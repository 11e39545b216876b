//! Foreign serde types, as MessagePack with named fields and variants.
//!
//! The reader and the writer are ours, as `rmp-serde` turns `Some(None)` into `None`, lets options
//! recurse without bound, and hides from the size limit what it builds. Nor can a new release of a
//! dependency change what is stored.

mod failure;
mod reader;
mod token;
mod writer;

use std::ops::{Deref, DerefMut};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Decode, Decoder, Encode, Encoder, Error, Schema};

/// Sends any serde type, as MessagePack with names, so that every serde attribute works.
///
/// `#[rankwire(serde)]` does the same for a field. The value is copied, never lent. All serde types
/// share one fingerprint, so only serde can notice a wrong one.
///
/// Each option, newtype, struct, variant and collection is a level of nesting. The size limit
/// counts an estimate from the sizes of those types, which is several times the real memory.
///
/// The [`Limits`](crate::Limits) cannot see what a `Deserialize` does without reading: what it
/// allocates for defaults, and its second pass over flattened fields and untagged, internally or
/// adjacently tagged enums. In that pass, serde itself recurses without end on a wrong value for
/// a type that holds nothing but an option of itself.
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
/// Both sides are "human readable", serde's default, because untagged and flattened types always read that form.
pub mod field {
    pub use serde::{Serialize, de::DeserializeOwned};

    pub use super::token::Token;
    use super::{reader::Reader, writer::Writer};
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
        let start = encoder.output.skeleton.len();
        value.serialize(&mut Writer { encoder }).map_err(|failure| failure.0)?;
        crate::encoder::patch_length(&mut encoder.output.skeleton, start);
        Ok(())
    }

    /// Reads what `encode` wrote.
    pub fn decode<T: DeserializeOwned>(decoder: &mut Decoder<'_>) -> Result<T, Error> {
        let bytes = crate::decoder::take_sized(&mut decoder.skeleton)?;
        let mut reader = Reader::new(decoder, bytes);
        let value = T::deserialize(&mut reader).map_err(|failure| failure.0)?;
        reader.end().map(|()| value)
    }
}
