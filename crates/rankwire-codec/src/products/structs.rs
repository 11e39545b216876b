//! Events whose products are the fields of a struct.

use super::names::Names;
use super::{EventReader, EventWriter};
use crate::{Decode, Decoder, Encode, Encoder, Error, ErrorKind, Regions, Schema};

/// An event whose products are the fields of a struct. A field that is `None` is a missing product.
///
/// `#[derive(Products)]` implements this, [`Encode`] and [`Decode`]. Its items are hidden, and may
/// change in any release. Vectors of plain elements, strings and types that set
/// [`Encode::TRIVIAL_COPY`] are trivial copies, and all other products are serialized.
///
/// The struct can be received as [`Filtered`] or as [`ReceivedProducts`](crate::ReceivedProducts),
/// and can receive a [`ProductList`](crate::ProductList) of the same types.
pub trait Products: Encode + Decode {
    #[doc(hidden)]
    const NAMES: &'static str;
    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    fn write_products<'a>(&'a self, event: &mut EventWriter<'_, 'a>) -> Result<(), Error>;
    #[doc(hidden)]
    fn read_products(event: &mut EventReader<'_, '_>) -> Result<Self, Error>;
    #[doc(hidden)]
    fn read_products_into(&mut self, event: &mut EventReader<'_, '_>) -> Result<(), Error>;
}

/// The schema of every event. Each product's own fingerprint travels beside the metadata.
pub fn describe_event() -> Schema {
    Schema::leaf("event")
}

/// `Encode::encode` of a struct of products.
pub fn encode_event<'a, P: Products>(event: &'a P, encoder: &mut Encoder<'a>) -> Result<(), Error> {
    EventWriter::write(encoder, const { Names::new(P::NAMES) }, |writer| {
        event.write_products(writer)
    })
}

/// `Decode::decode` of a struct of products.
pub fn decode_event<P: Products>(decoder: &mut Decoder<'_>) -> Result<P, Error> {
    P::read_products(&mut open::<P>(decoder)?.ok_or(ErrorKind::Filtered)?)
}

/// `Decode::decode_into` of a struct of products.
pub fn decode_event_into<P: Products>(
    event: &mut P,
    decoder: &mut Decoder<'_>,
) -> Result<(), Error> {
    event.read_products_into(&mut open::<P>(decoder)?.ok_or(ErrorKind::Filtered)?)
}

fn open<'d, 'a, P: Products>(
    decoder: &'d mut Decoder<'a>,
) -> Result<Option<EventReader<'d, 'a>>, Error> {
    let reader = EventReader::open(decoder)?;
    reader.map(|reader| reader.expect(P::COUNT, const { Names::new(P::NAMES) })).transpose()
}

/// An event that a filter may have rejected. One that was kept travels exactly as the bare event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filtered<P> {
    /// The event passed.
    Kept(P),
    /// The event was filtered out, and has no products.
    #[default]
    Out,
}

impl<P> Filtered<P> {
    /// The event, if it passed.
    pub fn kept(self) -> Option<P> {
        if let Self::Kept(event) = self { Some(event) } else { None }
    }
}

impl<P> From<Option<P>> for Filtered<P> {
    fn from(event: Option<P>) -> Self {
        event.map_or(Self::Out, Self::Kept)
    }
}

impl<P: Products> Encode for Filtered<P> {
    fn describe() -> Schema {
        describe_event()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        match self {
            Self::Kept(event) => encode_event(event, encoder)?,
            Self::Out => EventWriter::write_filtered(encoder),
        }
        Ok(())
    }
}

impl<P: Products> Decode for Filtered<P> {
    fn describe() -> Schema {
        describe_event()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        let mut event = Self::Out;
        event.decode_into(decoder).map(|()| event)
    }

    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        match (open::<P>(decoder)?, &mut *self) {
            (None, _) => *self = Self::Out,
            (Some(mut reader), Self::Kept(event)) => event.read_products_into(&mut reader)?,
            (Some(mut reader), Self::Out) => *self = Self::Kept(P::read_products(&mut reader)?),
        }
        Ok(())
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        if let Self::Kept(event) = self {
            event.lend_regions(regions);
        }
    }

    fn finish_decode(&mut self) -> Result<(), Error> {
        if let Self::Kept(event) = self { event.finish_decode() } else { Ok(()) }
    }
}
