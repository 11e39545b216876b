//! Distributed lists: a file of the records' encodings, and an index into it.

use std::io;
use std::ops::Range;

use rankwire_codec::hooks::append_record;
use rankwire_codec::{Decode, Encode};
use rankwire_file::group::Op;

use crate::collective::ROOT;
use crate::entry::EntryWriter;
use crate::error::{Doing, Error};
use crate::index::{self, parse_index};
use crate::manifest::Entry;
use crate::sink::Sink;
use crate::source::{CHUNK, Source};
use crate::value::{self, LIMITS};

/// The most records that are handled at once, so that their offsets fill no more than a chunk.
const BATCH: usize = (CHUNK / index::STRIDE) as usize;

pub(crate) fn write<T: Encode>(entry: &EntryWriter<'_>, records: &[T]) -> Result<Entry, Error> {
    let EntryWriter { call, name, .. } = entry;
    let mut own = [records.len() as u64, 0];
    call.agree(encode(name, records, |bytes, _| {
        own[1] += bytes.len() as u64;
        Ok(())
    }))?;
    let [count, size] = call.combine(own, Op::Sum)?;
    let mut before = own;
    call.group.exclusive_scan(&mut before, Op::Sum).map_err(Error::of_group)?;

    let mut data = entry.create("records", size)?;
    let mut index = entry.create("index", (count + 1) * index::STRIDE)?;
    let start = if call.rank == ROOT { index.write(0, &0_u64.to_le_bytes()) } else { Ok(()) };
    let bytes = before[1]..before[1] + own[1];
    call.agree(
        start.and_then(|()| fill(name, records, (&mut data, bytes), (&mut index, before[0]))),
    )?;
    Ok(Entry::Records {
        r#type: T::describe().to_string(),
        count: count as usize,
        data: data.seal(call)?,
        index: index.seal(call)?,
    })
}

/// Writes this rank's records into the bytes that are `left` for them, from number `next` on.
fn fill<T: Encode>(
    name: &str,
    records: &[T],
    (data, mut left): (&mut Sink<'_>, Range<u64>),
    (index, mut next): (&mut Sink<'_>, u64),
) -> Result<(), Error> {
    let changed = || {
        Error::invalid(format_args!("the records of {name:?} changed while they were being saved"))
    };
    encode(name, records, |bytes, ends| {
        if bytes.len() as u64 > left.end - left.start {
            return Err(changed());
        }
        let offsets: Vec<[u8; 8]> =
            ends.iter().map(|end| (left.start + end).to_le_bytes()).collect();
        data.write(left.start, bytes)?;
        index.write((next + 1) * index::STRIDE, offsets.as_flattened())?;
        left.start += bytes.len() as u64;
        next += ends.len() as u64;
        Ok(())
    })?;
    if left.is_empty() { Ok(()) } else { Err(changed()) }
}

/// Gives `take` the encodings a batch at a time, and where in the batch each of them ends.
fn encode<T: Encode>(
    name: &str,
    records: &[T],
    mut take: impl FnMut(&[u8], &[u64]) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut bytes, mut ends) = (Vec::new(), Vec::new());
    for (number, record) in records.iter().enumerate() {
        append_record(record, &mut bytes, LIMITS).map_err(|cause| {
            Error::invalid(format_args!("cannot encode record {number} of {name:?}: {cause}"))
        })?;
        ends.push(bytes.len() as u64);
        if bytes.len() as u64 >= CHUNK || ends.len() == BATCH {
            take(&bytes, &ends)?;
            bytes.clear();
            ends.clear();
        }
    }
    take(&bytes, &ends)
}

/// Reads a `range` that lies in the list. Not collective.
pub(crate) fn read<T: Decode>(
    mut data: Source,
    mut index: Source,
    range: Range<usize>,
) -> Result<Vec<T>, Error> {
    let path = data.path().to_owned();
    let mut records = Vec::new();
    records.try_reserve_exact(range.len()).map_err(io::Error::from).doing("read", &path)?;
    for first in range.clone().step_by(BATCH) {
        let span = index::span(&(first..range.end.min(first + BATCH)));
        let offsets = parse_index(index.bytes(span)?, data.len());
        let offsets = offsets.map_err(|problem| Error::damaged(index.path(), problem))?;
        let mut rest = &offsets[..];
        while let &[start, _, ..] = rest {
            let count = rest[1..].partition_point(|&end| end - start <= CHUNK).max(1);
            let bytes = data.bytes(start..rest[count])?;
            for pair in rest[..=count].windows(2) {
                let record = &bytes[(pair[0] - start) as usize..(pair[1] - start) as usize];
                records.push(value::decode(record, &path)?);
            }
            rest = &rest[count..];
        }
    }
    Ok(records)
}
