//! Values as self-checking bytes, without MPI.

use bytes::BufMut;

use crate::decode::check_fingerprint;
use crate::decoder::{take, take_u64};
use crate::hooks::{append_record, read_record};
use crate::{Decode, Encode, Error, Limits, fingerprint};

const MAGIC: &[u8; 3] = b"RWV";
/// Stored values outlive a job, so they do not follow the version of message heads.
const STORED_VERSION: u8 = 1;
const LENGTH_OFFSET: usize = 12;
const HEADER_LEN: usize = 20;

/// Encodes a value with the format's version, its type's fingerprint and a checksum.
///
/// # Errors
///
/// If it is past the default nesting limit, or a part of it cannot be read.
pub fn to_bytes<T: Encode + ?Sized>(value: &T) -> Result<Vec<u8>, Error> {
    to_bytes_with(value, Limits::new())
}

/// [`to_bytes`] with another nesting limit.
///
/// # Errors
///
/// As for `to_bytes`.
pub fn to_bytes_with<T: Encode + ?Sized>(value: &T, limits: Limits) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::with_capacity(128);
    bytes.put_slice(MAGIC);
    bytes.put_u8(STORED_VERSION);
    bytes.put_u64_le(fingerprint::of(T::describe));
    bytes.put_u64_le(0);
    append_record(value, &mut bytes, limits)?;
    let len = bytes.len() - HEADER_LEN;
    bytes[LENGTH_OFFSET..HEADER_LEN].copy_from_slice(&len.to_le_bytes());
    let checksum = crc32fast::hash(&bytes);
    bytes.reserve_exact(size_of_val(&checksum));
    bytes.put_u32_le(checksum);
    Ok(bytes)
}

/// Decodes what [`to_bytes`] wrote, within the default [`Limits`].
///
/// # Errors
///
/// If the bytes are damaged, cut short, of another version or another type, or over a limit.
pub fn from_bytes<T: Decode>(bytes: &[u8]) -> Result<T, Error> {
    from_bytes_with(bytes, Limits::new())
}

/// [`from_bytes`] within other limits.
///
/// # Errors
///
/// As for `from_bytes`.
pub fn from_bytes_with<T: Decode>(bytes: &[u8], limits: Limits) -> Result<T, Error> {
    let mut rest = bytes
        .strip_prefix(MAGIC)
        .ok_or_else(|| Error::damaged("they do not start as those of `to_bytes` do"))?;
    let version = take(&mut rest, 1)?[0];
    if version != STORED_VERSION {
        return Err(Error::damaged(format_args!(
            "format version {version} is unknown: this release reads version {STORED_VERSION}"
        )));
    }
    let found = take_u64(&mut rest)?;
    let len = take_u64(&mut rest)? as usize;
    let mut skeleton = take(&mut rest, len)?;
    limits.check_size(len)?;
    let checksum = take(&mut rest, size_of::<u32>())?;
    if checksum != crc32fast::hash(&bytes[..HEADER_LEN + len]).to_le_bytes() {
        return Err(Error::damaged("the checksum does not match"));
    }
    check_fingerprint::<T>(found)?;
    let value = read_record(&mut skeleton, limits)?;
    match skeleton.len() + rest.len() {
        0 => Ok(value),
        left => Err(Error::damaged(format_args!("{left} bytes follow the value"))),
    }
}
