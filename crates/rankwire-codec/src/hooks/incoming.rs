//! A value from a head and body parts.
//!
//! With `head.body_len() == 0`, [`decode_whole`] or [`decode_whole_into`] does everything. Otherwise:
//!
//! 1. [`accept`] the head.
//! 2. Take `head.front()`, or else receive the front into a buffer from [`size_front`], in
//!    `chunks_mut(head.part_len())`.
//! 3. [`decode`] or [`decode_into`].
//! 4. Receive into each of the parts from [`Pending::lend`], checking that it is filled.
//! 5. Call [`Decode::finish`].
//!
//! After an error, the rest of the `head.body_len()` bytes arrive in parts of at most
//! `head.part_len()`, to be discarded.

use rankwire_format::Head;

use crate::decoder::Source;
use crate::plain::IsPlain;
use crate::regions::Claim;
use crate::{Decode, Decoder, Error, Limits, Regions, fingerprint};

/// Checks the type and the size that a head states, without allocating.
#[inline]
pub fn accept<T: Decode>(head: &Head<'_>, limits: Limits) -> Result<(), Error> {
    fingerprint::check::<T>(head.fingerprint())?;
    limits.check_size(head.payload_len())
}

/// Accepts, decodes and finishes a message that is all in its head.
#[inline]
pub fn decode_whole<T: Decode>(head: &Head<'_>, limits: Limits) -> Result<T, Error> {
    accept::<T>(head, limits)?;
    let mut decoder = whole_decoder(head, limits)?;
    let mut value = T::decode(&mut decoder)?;
    decoder.end()?;
    value.finish()?;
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
    value.finish()
}

/// Gives `buffer` the length of an accepted head's front, without touching fresh memory.
pub fn size_front(buffer: &mut Vec<u8>, head: &Head<'_>) -> Result<(), Error> {
    IsPlain::BYTE.resize(buffer, head.front_len())
}

/// Builds a value from the front of an accepted head.
pub fn decode<T: Decode>(
    head: &Head<'_>,
    front: &[u8],
    limits: Limits,
) -> Result<(T, Pending), Error> {
    let mut decoder = decoder(head, front, Source::Later, limits)?;
    let value = T::decode(&mut decoder)?;
    Ok((value, Pending::new(decoder, head)?))
}

/// [`decode`] into `value`.
pub fn decode_into<T: Decode>(
    value: &mut T,
    head: &Head<'_>,
    front: &[u8],
    limits: Limits,
) -> Result<Pending, Error> {
    let mut decoder = decoder(head, front, Source::Later, limits)?;
    value.decode_into(&mut decoder)?;
    Pending::new(decoder, head)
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

/// The regions that a decoded value still waits for. The value may move meanwhile.
#[derive(Debug)]
#[must_use = "the value's large arrays have no contents yet"]
pub struct Pending {
    claims: Vec<Claim>,
    part: usize,
}

impl Pending {
    fn new(decoder: Decoder<'_>, head: &Head<'_>) -> Result<Self, Error> {
        decoder.end()?;
        let part = if head.body_len() == 0 { usize::MAX } else { head.part_len() };
        Ok(Self { claims: decoder.claims, part })
    }

    /// The memory that the rest of the body goes into, cut exactly as the sender cuts it.
    pub fn lend<T: Decode>(self, value: &mut T) -> Result<Parts<'_>, Error> {
        let regions = Regions::collect(value, self.claims)?.into_iter();
        Ok(Parts { regions, rest: &mut [], part: self.part })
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
