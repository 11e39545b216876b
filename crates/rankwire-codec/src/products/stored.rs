//! One product that is kept as it arrived, so that its type need not be known.

use rankwire_format::Entry;

use super::{EventWriter, Product};
use crate::decoder::Source;
use crate::plain::IsPlain;
use crate::regions::Claim;
use crate::{Decode, Decoder, Error, ErrorKind, Limits};

#[derive(Clone, Debug, Default)]
pub(super) struct Stored {
    fingerprint: u64,
    skeleton: Vec<u8>,
    /// Only a trivial copy has them.
    columns: Option<Vec<u8>>,
    lengths: Vec<[u8; 8]>,
    /// One after the other.
    regions: Vec<u8>,
}

impl Stored {
    /// Becomes `product`, and reuses its allocations.
    pub(super) fn assign(&mut self, product: Product<'_, '_>) -> Result<(), Error> {
        self.fingerprint = product.fingerprint;
        product.enter(|decoder| self.read(decoder))
    }

    /// Takes all that the decoder holds of one product.
    fn read(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        let skeleton = std::mem::take(&mut decoder.skeleton);
        let (columns, lengths) = (decoder.columns.take(), decoder.lengths);
        decoder.charge(skeleton.len() + columns.map_or(0, <[u8]>::len) + size_of_val(lengths))?;
        skeleton.clone_into(&mut self.skeleton);
        self.columns = columns.map(Vec::from);
        lengths.clone_into(&mut self.lengths);

        // The sum cannot overflow: it was checked when the head was parsed.
        let size = lengths.iter().map(|len| usize::from_le_bytes(*len)).sum();
        decoder.charge(size)?;
        IsPlain::BYTE.resize(&mut self.regions, size)?;
        for region in self.regions_mut() {
            match decoder.next_region(region.len())? {
                Some(bytes) => region.copy_from_slice(bytes),
                None => decoder.claims.push(Claim::of(region)),
            }
        }
        Ok(())
    }

    pub(super) fn regions_mut(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let mut rest = self.regions.as_mut_slice();
        self.lengths.iter().map_while(move |len| rest.split_off_mut(..usize::from_le_bytes(*len)))
    }

    pub(super) fn decode<T: Decode>(&self, limits: Limits) -> Result<T, Error> {
        T::decode_product(Some(Product {
            decoder: &mut Decoder::new(&[], &[], Source::Here(&self.regions), limits),
            fingerprint: self.fingerprint,
            skeleton: &self.skeleton,
            columns: self.columns.as_deref(),
            lengths: &self.lengths,
        }))
    }

    pub(super) fn entry(&self) -> Entry<'_> {
        match self.columns {
            Some(_) => Entry::TrivialCopy { properties: &self.skeleton },
            None => Entry::Serialized { size: self.skeleton.len() as u64 },
        }
    }

    /// Writes the bytes that arrived. A region stays one, since only the product's type could tell
    /// where in the skeleton its items belong.
    pub(super) fn write<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error> {
        event.write_product(self.fingerprint, self.columns.is_some(), |encoder| {
            if !self.lengths.is_empty() && !encoder.takes_regions() {
                return Err(ErrorKind::NeedsRegions.into());
            }
            encoder.put(&self.skeleton);
            if let (Some(out), Some(columns)) = (&mut encoder.output.columns, &self.columns) {
                out.extend_from_slice(columns);
            }
            let (mut rest, lengths) = (self.regions.as_slice(), self.lengths.iter());
            let regions = lengths.map_while(|len| rest.split_off(..usize::from_le_bytes(*len)));
            encoder.regions.extend(regions);
            Ok(())
        })
    }
}
