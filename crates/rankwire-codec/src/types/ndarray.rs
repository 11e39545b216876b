//! `ndarray` arrays: their shape, and their items in row-major order.

use ndarray::{Array, ArrayBase, Data, Dimension};

use super::sequences::finish_items;
use crate::changes::{Outline, Plan, Target};
use crate::description::Kind;
use crate::{Decode, Decoder, Encode, Encoder, Error, Regions, Schema, varint};

fn describe<D: Dimension>(item: Schema) -> Schema {
    let axes = D::NDIM.map_or("dyn".to_owned(), |axes| axes.to_string());
    Schema::around("ndarray[", item, &format!(";{axes}]"))
}

impl<T: Encode, S: Data<Elem = T>, D: Dimension> Encode for ArrayBase<S, D> {
    const TRIVIAL_COPY: bool = <[T]>::TRIVIAL_COPY;

    fn describe() -> Schema {
        describe::<D>(T::describe())
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        varint::put(self.ndim(), &mut encoder.output.skeleton);
        encoder.put(rankwire_layout::as_bytes(self.shape()));
        match self.as_slice() {
            Some(items) => items.encode(encoder),
            None => encoder.scattered(self.iter()),
        }
    }
}

impl<T: Decode, D: Dimension> Decode for Array<T, D> {
    fn describe() -> Schema {
        describe::<D>(T::describe())
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        assemble(decode_shape(decoder)?, Vec::decode(decoder)?)
    }

    fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        let start = decoder.skeleton;
        let same_shape = decode_shape::<D>(decoder)? == self.raw_dim();
        match self.as_slice_mut() {
            Some(items) if same_shape && decoder.peek_len() == Some(items.len()) => {
                decoder.refill(items)
            }
            _ => {
                decoder.skeleton = start;
                Self::decode(decoder).map(|new| *self = new)
            }
        }
    }

    fn decode_outline() -> Outline {
        Outline::Container(Kind::Ndarray { axes: D::NDIM }, vec![Target::of::<T>()])
    }

    fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
        assemble(decode_shape(decoder)?, Vec::decode_converted(decoder, plan)?)
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        regions.offer_items(self.as_slice_mut().unwrap_or_default());
    }

    fn finish_decode(&mut self) -> Result<(), Error> {
        finish_items(self.as_slice_mut().unwrap_or_default())
    }
}

fn assemble<T, D: Dimension>(shape: D, items: Vec<T>) -> Result<Array<T, D>, Error> {
    Array::from_shape_vec(shape, items)
        .map_err(|_| Error::damaged("an array's shape does not fit its items"))
}

fn decode_shape<D: Dimension>(decoder: &mut Decoder<'_>) -> Result<D, Error> {
    let axes = varint::take(&mut decoder.skeleton)?;
    if D::NDIM.is_some_and(|expected| expected != axes) {
        return Err(Error::damaged("an array has the wrong number of axes"));
    }
    let lengths = decoder.take(axes.saturating_mul(size_of::<u64>()))?;
    // A shape and its strides.
    decoder.charge(2 * lengths.len())?;
    let mut shape = D::zeros(axes);
    for (axis, len) in lengths.as_chunks().0.iter().enumerate() {
        shape[axis] = usize::from_le_bytes(*len);
    }
    Ok(shape)
}
