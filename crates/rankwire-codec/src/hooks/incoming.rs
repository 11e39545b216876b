//! A value from a head and body parts.
//!
//! With `head.body_len() == 0`, [`decode_whole`] or [`decode_whole_into`] does everything. Otherwise:
//!
//! 1. [`accept`] the head.
//! 2. Take `head.front()`, or else receive the front into a buffer from [`size_front`], in
//!    `chunks_mut(head.part_len())`.
//! 3. Receive into each of the parts from [`Incoming::decode`], checking that it is filled.
//! 4. Call [`Incoming::finish`].
//!
//! After an error, the rest of the `head.body_len()` bytes arrive in parts of at most
//! `head.part_len()`, to be discarded.

use rankwire_format::Head;

use crate::decode::check_fingerprint;
use crate::decoder::Source;
use crate::plain::IsPlain;
use crate::{Decode, Decoder, Error, ErrorKind, Limits, Regions};

/// Checks the type and the size that a head states, without allocating.
#[inline]
pub fn accept<T: Decode>(head: &Head<'_>, limits: Limits) -> Result<(), Error> {
    check_fingerprint::<T>(head.fingerprint())?;
    limits.check_size(head.payload_len())
}

/// Accepts, decodes and finishes a message that is all in its head.
#[inline]
pub fn decode_whole<T: Decode>(head: &Head<'_>, limits: Limits) -> Result<T, Error> {
    accept::<T>(head, limits)?;
    let mut decoder = whole_decoder(head, limits)?;
    let mut value = T::decode(&mut decoder)?;
    decoder.end()?;
    value.finish_decode()?;
    Ok(value)
}

/// [`decode_whole`] into `value`, which is untouched if the head is refused.
#[inline]
pub fn decode_whole_into<T: Decode>(
    value: &mut T,
    head: &Head<'_>,
    limits: Limits,
) -> Result<(), Error> {
    accept::<T>(head, limits)?;
    let mut decoder = whole_decoder(head, limits)?;
    value.decode_into(&mut decoder)?;
    decoder.end()?;
    value.finish_decode()
}

/// Gives `buffer` the length of an accepted head's front, without touching fresh memory.
pub fn size_front(buffer: &mut Vec<u8>, head: &Head<'_>) -> Result<(), Error> {
    IsPlain::BYTE.resize(buffer, head.front_len())
}

#[inline(always)]
fn whole_decoder<'a>(head: &Head<'a>, limits: Limits) -> Result<Decoder<'a>, Error> {
    if head.body_len() != 0 {
        return Err(Error::damaged("the head announces a body where none can follow"));
    }
    let (front, regions) = head.carried().split_at(head.front_len());
    decoder(head, front, Source::Here(regions), limits)
}

#[inline(always)]
fn decoder<'a>(
    head: &Head<'_>,
    front: &'a [u8],
    source: Source<'a>,
    limits: Limits,
) -> Result<Decoder<'a>, Error> {
    if front.len() != head.front_len() {
        return Err(Error::damaged("the skeleton does not have the length that the head states"));
    }
    let (skeleton, lengths) = front.split_at(head.skeleton_len());
    let (lengths, _) = lengths.as_chunks();
    let total =
        lengths.iter().try_fold(front.len(), |total, len| match usize::from_le_bytes(*len) {
            0 => None,
            len => total.checked_add(len),
        });
    if total != Some(head.payload_len()) {
        return Err(Error::damaged("the region lengths do not add up to what the head states"));
    }
    Ok(Decoder::new(skeleton, lengths, source, limits))
}

/// The place of a value that is being received.
#[derive(Debug)]
pub struct Incoming<'v, T> {
    place: Place<'v, T>,
    staged: Option<Box<Staged>>,
}

#[derive(Debug)]
enum Place<'v, T> {
    Empty,
    Owned(T),
    Borrowed(&'v mut T),
}

/// The payload of a value that cannot be filled in place, such as a `Vec<Box<f32>>` for which the
/// sender lent a `Vec<f32>`.
#[derive(Debug)]
struct Staged {
    skeleton: Vec<u8>,
    lengths: Vec<[u8; 8]>,
    regions: Vec<u8>,
    limits: Limits,
}

impl<'v, T> Incoming<'v, T> {
    /// A place for a new value, or one that reuses the allocations of `old`.
    #[inline]
    pub fn owning(old: Option<T>) -> Self {
        Self { place: old.map_or(Place::Empty, Place::Owned), staged: None }
    }

    /// A place that overwrites `value`.
    #[inline]
    pub fn borrowing(value: &'v mut T) -> Self {
        Self { place: Place::Borrowed(value), staged: None }
    }

    /// Empties the place, and returns the value if it owned one.
    #[inline]
    pub fn take(&mut self) -> Option<T> {
        match std::mem::replace(&mut self.place, Place::Empty) {
            Place::Owned(value) => Some(value),
            Place::Empty | Place::Borrowed(_) => None,
        }
    }
}

impl<T: Decode> Incoming<'_, T> {
    /// All steps at once, for a message without a body.
    #[inline]
    pub fn decode_whole(&mut self, head: &Head<'_>, limits: Limits) -> Result<(), Error> {
        match self.place.value() {
            Some(value) => decode_whole_into(value, head, limits),
            None => decode_whole(head, limits).map(|value| self.place = Place::Owned(value)),
        }
    }

    /// Builds the value from the front of an accepted head, and lends the memory for the rest of
    /// the body. The parts are cut exactly as the sender cuts them, whatever `T` does.
    pub fn decode(
        &mut self,
        head: &Head<'_>,
        front: &[u8],
        limits: Limits,
    ) -> Result<Parts<'_>, Error> {
        self.staged = None;
        let mut decoder = decoder(head, front, Source::Later, limits)?;
        let (skeleton, lengths) = (decoder.skeleton, decoder.lengths);
        let sizes = lengths.iter().map(|len| usize::from_le_bytes(*len));
        let decoded = self.place.decode(&mut decoder);
        let regions = if decoder.stalled {
            let (skeleton, lengths) = (skeleton.to_vec(), lengths.to_vec());
            let mut regions = Vec::new();
            IsPlain::BYTE.resize(&mut regions, head.payload_len() - head.front_len())?;
            let staged = Box::new(Staged { skeleton, lengths, regions, limits });
            let mut rest = self.staged.insert(staged).regions.as_mut_slice();
            sizes.map_while(|size| rest.split_off_mut(..size)).collect()
        } else {
            decoded?;
            // A `Decode` that swallows an error can pass over a region without claiming it.
            let claimed = decoder.claims.iter().map(|claim| claim.len()).eq(sizes);
            let value = self.place.value().filter(|_| claimed).ok_or(ErrorKind::NotLent)?;
            Regions::collect(value, decoder.claims)?
        };
        let part = if head.body_len() == 0 { usize::MAX } else { head.part_len() };
        Ok(Parts { regions: regions.into_iter(), rest: &mut [], part })
    }

    /// Completes the value, once all parts are filled.
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(staged) = self.staged.take() {
            let Staged { skeleton, lengths, regions, limits } = &*staged;
            self.place.decode(&mut Decoder::new(
                skeleton,
                lengths,
                Source::Here(regions),
                *limits,
            ))?;
        }
        self.place.value().map_or(Ok(()), T::finish_decode)
    }
}

impl<T: Decode> Place<'_, T> {
    #[inline]
    fn value(&mut self) -> Option<&mut T> {
        match self {
            Self::Empty => None,
            Self::Owned(value) => Some(value),
            Self::Borrowed(value) => Some(value),
        }
    }

    fn decode(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
        match self.value() {
            Some(value) => value.decode_into(decoder)?,
            None => *self = Self::Owned(T::decode(decoder)?),
        }
        decoder.end()
    }
}

/// The memory for each body part after the front, in order.
#[derive(Debug)]
pub struct Parts<'a> {
    regions: std::vec::IntoIter<&'a mut [u8]>,
    rest: &'a mut [u8],
    part: usize,
}

impl<'a> Iterator for Parts<'a> {
    type Item = &'a mut [u8];

    fn next(&mut self) -> Option<&'a mut [u8]> {
        if self.rest.is_empty() {
            self.rest = self.regions.next()?;
        }
        self.rest.split_off_mut(..self.part.min(self.rest.len()))
    }
}
