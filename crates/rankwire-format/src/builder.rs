//! Writing the block that lists an event's products.

use alloc::vec::Vec;

use bytes::BufMut;
use zerocopy::IntoBytes;

use crate::metadata::{HEADER_LEN, Header};
use crate::{Entry, Error};

/// Writes a metadata block, which is valid after every step.
///
/// A filtered event needs no builder: its block is [`Metadata::FILTERED`](crate::Metadata::FILTERED).
#[derive(Clone, Debug)]
pub struct MetadataBuilder {
    header: Header,
    bytes: Vec<u8>,
}

impl MetadataBuilder {
    /// A block without products.
    pub fn new() -> Self {
        Self::with_buffer(Vec::new())
    }

    /// A block without products, which reuses the allocation of `buffer`.
    #[inline]
    pub fn with_buffer(mut buffer: Vec<u8>) -> Self {
        buffer.clear();
        buffer.put_bytes(0, HEADER_LEN);
        Self { header: Header::default(), bytes: buffer }
    }

    /// Adds a product.
    ///
    /// # Errors
    ///
    /// If it is the 32,768th, or takes the serialized total past `i32::MAX`. The block is unchanged.
    #[inline]
    pub fn push(&mut self, entry: Entry<'_>) -> Result<(), Error> {
        self.header.add(entry).map_err(|kind| Error::new(self.bytes.len(), kind))?;
        self.bytes[..HEADER_LEN].copy_from_slice(self.header.as_bytes());
        self.bytes.put_u8(entry.kind());
        match entry {
            Entry::Missing => {}
            Entry::Serialized { size } => self.bytes.put_u64_le(size),
            Entry::TrivialCopy { properties } => {
                self.bytes.put_u64_le(properties.len() as u64);
                self.bytes.put_slice(properties);
            }
        }
        Ok(())
    }

    /// The block so far.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The finished block.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl Default for MetadataBuilder {
    fn default() -> Self {
        Self::new()
    }
}
