//! One product of an event that is being decoded.

use std::mem::replace;

use crate::{Decoder, Error};

/// A product that is present, before it is decoded.
#[derive(Debug)]
pub struct Product<'d, 'a> {
    pub(super) decoder: &'d mut Decoder<'a>,
    pub(crate) fingerprint: u64,
    pub(super) skeleton: &'a [u8],
    pub(super) columns: Option<&'a [u8]>,
    pub(super) lengths: &'a [[u8; 8]],
}

impl<'a> Product<'_, 'a> {
    /// Runs `decode` on this product's bytes and regions alone, all of which it must take.
    pub(crate) fn enter<T>(
        self,
        decode: impl FnOnce(&mut Decoder<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let decoder = self.decoder;
        let outer = (
            replace(&mut decoder.skeleton, self.skeleton),
            replace(&mut decoder.columns, self.columns),
            replace(&mut decoder.lengths, self.lengths),
        );
        let result = decode(decoder).and_then(|value| decoder.end().map(|()| value));
        (decoder.skeleton, decoder.columns, decoder.lengths) = outer;
        result
    }
}
