//! Encoding an event.

use std::mem::take;

use bytes::BufMut;
use rankwire_format::{Entry, Metadata, MetadataBuilder};

use super::names::Names;
use crate::encoder::patch_length;
use crate::{Encoder, Error};

/// Takes an event's products in order.
#[derive(Debug)]
pub struct EventWriter<'e, 'a> {
    /// Its skeleton takes the serialized buffer directly.
    pub(crate) encoder: &'e mut Encoder<'a>,
    metadata: MetadataBuilder,
    directory: Vec<u8>,
    names: Names,
    index: usize,
}

impl<'a> EventWriter<'_, 'a> {
    /// Writes an event with the products that `add` adds.
    pub(super) fn write(
        encoder: &mut Encoder<'a>,
        names: Names,
        add: impl FnOnce(&mut EventWriter<'_, 'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let outer_columns = encoder.output.columns.take();
        let [block, mut directory] = take(&mut encoder.output.spare);
        directory.clear();
        encoder.put(&0_u64.to_le_bytes());
        let start = encoder.output.skeleton.len();

        let metadata = MetadataBuilder::with_buffer(block);
        let mut writer = EventWriter { encoder, metadata, directory, names, index: 0 };
        let result = add(&mut writer);

        let EventWriter { encoder: Encoder { output, .. }, metadata, directory, .. } = writer;
        patch_length(&mut output.skeleton, start);
        output.skeleton.put_u64_le(metadata.as_bytes().len() as u64);
        output.skeleton.put_slice(metadata.as_bytes());
        output.skeleton.put_u64_le(names.hash);
        output.skeleton.put_slice(&directory);
        output.spare = [metadata.into_bytes(), directory];
        output.columns = outer_columns;
        result
    }

    pub(super) fn write_filtered(encoder: &mut Encoder<'_>) {
        encoder.put(rankwire_layout::as_bytes(&[0, Metadata::FILTERED.len()]));
        encoder.put(Metadata::FILTERED);
    }

    /// Runs `write` for the next product, and names that product in its error.
    #[inline(always)]
    pub(crate) fn with_next(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        write(self).map_err(|error| self.names.blame(self.index, error))?;
        self.index += 1;
        Ok(())
    }

    pub(crate) fn missing(&mut self) -> Result<(), Error> {
        Ok(self.metadata.push(Entry::Missing)?)
    }

    /// Writes a product that is not missing, whose bytes come from `encode`.
    #[inline(always)]
    pub(crate) fn write_product(
        &mut self,
        fingerprint: u64,
        trivial_copy: bool,
        encode: impl FnOnce(&mut Encoder<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { encoder, metadata, directory, .. } = self;
        let (start, regions_before) = (encoder.output.skeleton.len(), encoder.regions.len());
        directory.put_u64_le(fingerprint);
        directory.put_u64_le(0);
        let columns_start = directory.len();

        encoder.output.columns = trivial_copy.then(|| take(directory));
        let result = encode(encoder);
        let columns = encoder.output.columns.take();
        let is_lost = trivial_copy && columns.is_none();
        if let Some(columns) = columns {
            *directory = columns;
        }
        result?;
        if is_lost {
            return Err(Error::custom(
                "its `encode` caught a panic, and went on without its columns",
            ));
        }
        patch_length(directory, columns_start);
        directory.put_u64_le((encoder.regions.len() - regions_before) as u64);

        let written = &encoder.output.skeleton[start..];
        if trivial_copy {
            metadata.push(Entry::TrivialCopy { properties: written })?;
            encoder.output.skeleton.truncate(start);
        } else {
            metadata.push(Entry::Serialized { size: written.len() as u64 })?;
        }
        Ok(())
    }
}
