//! Strings, which are never lent, because they must be validated before they are strings.

use crate::{Decode, Decoder, Encode, Encoder, Error, Schema};

impl Encode for str {
    const TRIVIAL_COPY: bool = true;

    fn describe() -> Schema {
        Schema::leaf("str")
    }

    #[inline(always)]
    fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
        encoder.copied_array(self.len(), self.as_bytes());
        Ok(())
    }
}

impl Encode for String {
    const TRIVIAL_COPY: bool = true;

    fn describe() -> Schema {
        str::describe()
    }

    #[inline(always)]
    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        self.as_str().encode(encoder)
    }
}

impl Decode for String {
    fn describe() -> Schema {
        str::describe()
    }

    #[inline(always)]
    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        let mut text = Self::new();
        text.decode_into(decoder)?;
        Ok(text)
    }

    #[inline(always)]
    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        crate::plain::assign_text(self, decoder.text()?)
    }
}
