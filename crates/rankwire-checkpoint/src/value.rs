//! Replicated values, and the encoding that they share with records.

use std::path::Path;

use rankwire_codec::hooks::append_canonical;
use rankwire_codec::{Encode, Limits, format};
use rankwire_store::manifest::Entry;
use rankwire_store::{Error, ErrorKind};

use crate::entry::EntryWriter;

const _: () = assert!(format::VERSION == 1, "records and values are in version 1 of the encoding");

/// What has been saved must open, so only memory bounds its size.
pub(crate) const LIMITS: Limits = Limits::new().with_size(usize::MAX);

pub(crate) fn write<T: Encode + ?Sized>(
    entry: &EntryWriter<'_>,
    value: &T,
) -> Result<Entry, Error> {
    let EntryWriter { call, name, .. } = entry;
    let mut bytes = Vec::new();
    let encoded = append_canonical(value, &mut bytes, LIMITS);
    call.agree(
        encoded.map_err(|cause| Error::invalid(format_args!("cannot encode {name:?}: {cause}"))),
    )?;
    let (len, checksum) = (bytes.len(), crc32fast::hash(&bytes));
    call.compare(&format!("{len} bytes with checksum {checksum:08x}")).map_err(|mismatch| {
        let has_serde = T::describe().to_string().contains("serde");
        let hint = if has_serde { ", if only in the order of a hash map inside serde" } else { "" };
        Error::invalid(format_args!("the value {name:?} differs between ranks{hint}: {mismatch}"))
    })?;
    let mut sink = entry.create("value", len as u64)?;
    call.on_root(|| sink.write(0, bytes.into()))?;
    Ok(Entry::Value { r#type: T::describe().to_string(), data: sink.seal(call)? })
}

/// Decodes all of `bytes`, which come from the file at `path` and have matched their checksums.
pub(crate) fn decode<T>(
    mut bytes: &[u8],
    path: &Path,
    read: impl FnOnce(&mut &[u8]) -> Result<T, rankwire_codec::Error>,
) -> Result<T, Error> {
    let problem = match read(&mut bytes) {
        Ok(value) if bytes.is_empty() => return Ok(value),
        Ok(_) => format!("{} bytes are left over", bytes.len()),
        Err(cause) => cause.to_string(),
    };
    let message = format_args!("cannot decode what {} holds: {problem}", path.display());
    Err(Error::new(ErrorKind::WrongType, message))
}
