//! Many values under one fingerprint: bare skeletons, one after the other.
//!
//! The caller stores `rankwire_format::VERSION`, the fingerprint, the number of records (one may
//! take no bytes) and a checksum.

use crate::decoder::Source;
use crate::{Decode, Decoder, Encode, Encoder, Error, Limits};

/// The fingerprint of `T`.
#[inline]
pub fn fingerprint<T: Encode + ?Sized>() -> u64 {
    crate::fingerprint::of(T::describe)
}

/// The text whose hash is the fingerprint of `T`.
pub fn description<T: Encode + ?Sized>() -> String {
    T::describe().to_string()
}

/// Checks that values with the fingerprint `found` are of type `T`.
#[inline]
pub fn check_fingerprint<T: Decode>(found: u64) -> Result<(), Error> {
    crate::decode::check_fingerprint::<T>(found)
}

/// Appends the skeleton of `value`, with all arrays in it. On an error, `out` is as it was.
#[inline]
pub fn append_record<T: Encode + ?Sized>(
    value: &T,
    out: &mut Vec<u8>,
    limits: Limits,
) -> Result<(), Error> {
    append(value, out, limits, false)
}

/// [`append_record`], with the entries of each map, set and heap sorted by their bytes.
///
/// Equal values then have equal records, unless they hold a hash map inside a serde value.
pub fn append_canonical<T: Encode + ?Sized>(
    value: &T,
    out: &mut Vec<u8>,
    limits: Limits,
) -> Result<(), Error> {
    append(value, out, limits, true)
}

#[inline]
fn append<T: Encode + ?Sized>(
    value: &T,
    out: &mut Vec<u8>,
    limits: Limits,
    canonical: bool,
) -> Result<(), Error> {
    let start = out.len();
    let mut encoder = Encoder::appending(std::mem::take(out), limits);
    encoder.output.canonical = canonical;
    let result = value.encode(&mut encoder);
    *out = encoder.output.skeleton;
    result.inspect_err(|_| out.truncate(start))
}

/// Decodes the record at the start of `input`, and moves `input` past it.
#[inline]
pub fn read_record<T: Decode>(input: &mut &[u8], limits: Limits) -> Result<T, Error> {
    let mut decoder = Decoder::new(input, &[], Source::Here(&[]), limits);
    let value = decoder.whole()?;
    *input = decoder.skeleton;
    Ok(value)
}
