//! Distributed lists: a file of the records' encodings, and an index into it.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use rankwire_codec::hooks::{Conversion, append_record, read_record};
use rankwire_codec::{Decode, Encode};
use rankwire_file::group::Op;
use rankwire_file::layout::as_bytes;
use rankwire_store::manifest::Entry;
use rankwire_store::snapshot::{BATCH, each_record};
use rankwire_store::source::{CHUNK, Source};
use rankwire_store::{Doing, Error, index};

use crate::collective::ROOT;
use crate::entry::EntryWriter;
use crate::error::of_group;
use crate::sink::Sink;
use crate::value::{self, LIMITS};

pub(crate) fn write<T: Encode>(entry: &EntryWriter<'_>, records: &[T]) -> Result<Entry, Error> {
    let EntryWriter { call, name, .. } = entry;
    // A background save needs a copy anyway. Any other encodes the records again to do without.
    let mut copy: Option<Vec<(Vec<u8>, Vec<u64>)>> = entry.staged.map(|_| Vec::new());
    let mut own = [records.len() as u64, 0];
    call.agree(encode(name, records, |bytes, ends| {
        own[1] += bytes.len() as u64;
        copy.iter_mut().for_each(|copy| copy.push((bytes.to_vec(), ends.to_vec())));
        Ok(())
    }))?;
    let [count, size] = call.combine(own, Op::Sum)?;
    let mut before = own;
    call.group.exclusive_scan(&mut before, Op::Sum).map_err(of_group)?;

    let mut list = ListWriter {
        name,
        data: entry.create("records", size)?,
        index: entry.create("index", (count + 1) * index::STRIDE)?,
        left: before[1]..before[1] + own[1],
        next: before[0],
    };
    let fill = || {
        if call.rank == ROOT {
            list.index.write(0, as_bytes(&[0_u64]).into())?;
        }
        match copy {
            Some(copy) => {
                copy.into_iter().try_for_each(|(bytes, mut ends)| list.add(bytes.into(), &mut ends))
            }
            None => encode(name, records, |bytes, ends| list.add(bytes.into(), ends)),
        }?;
        if list.left.is_empty() { Ok(()) } else { Err(list.changed()) }
    };
    call.agree(fill())?;
    Ok(Entry::Records {
        r#type: T::describe().to_string(),
        count: count as usize,
        data: list.data.seal(call)?,
        index: list.index.seal(call)?,
    })
}

/// Writes this rank's records into their place in the list.
struct ListWriter<'a> {
    name: &'a str,
    data: Sink<'a>,
    index: Sink<'a>,
    /// The bytes of `data` that this rank has yet to fill.
    left: Range<u64>,
    /// The number of its next record.
    next: u64,
}

impl ListWriter<'_> {
    /// Adds a batch of encodings. `ends` count from its start, and are changed to count from the file's.
    fn add(&mut self, bytes: Cow<'_, [u8]>, ends: &mut [u64]) -> Result<(), Error> {
        let (start, len) = (self.left.start, bytes.len() as u64);
        if len > self.left.end - start {
            return Err(self.changed());
        }
        ends.iter_mut().for_each(|end| *end = (start + *end).to_le());
        self.data.write(start, bytes)?;
        self.index.write((self.next + 1) * index::STRIDE, as_bytes(ends).into())?;
        self.left.start += len;
        self.next += ends.len() as u64;
        Ok(())
    }

    fn changed(&self) -> Error {
        let name = self.name;
        Error::invalid(format_args!("the records of {name:?} changed while they were being saved"))
    }
}

/// Gives `take` the encodings a batch at a time, and where in the batch each of them ends.
fn encode<T: Encode>(
    name: &str,
    records: &[T],
    mut take: impl FnMut(&[u8], &mut [u64]) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut bytes, mut ends) = (Vec::new(), Vec::new());
    for (number, record) in records.iter().enumerate() {
        append_record(record, &mut bytes, LIMITS).map_err(|cause| {
            Error::invalid(format_args!("cannot encode record {number} of {name:?}: {cause}"))
        })?;
        ends.push(bytes.len() as u64);
        if bytes.len() as u64 >= CHUNK || ends.len() == BATCH {
            take(&bytes, &mut ends)?;
            bytes.clear();
            ends.clear();
        }
    }
    take(&bytes, &mut ends)
}

/// Reads a `range` that lies in the list. Not collective.
pub(crate) fn read<T: Decode>(
    conversion: Option<Conversion<'_, T>>,
    data: Source,
    index: Source,
    range: Range<usize>,
) -> Result<Vec<T>, Error> {
    // A loop for each, because a branch per record would slow an unchanged type.
    match conversion {
        None => collect(data, index, range, |input| read_record(input, LIMITS)),
        Some(conversion) => {
            collect(data, index, range, |input| conversion.read_record(input, LIMITS))
        }
    }
}

fn collect<T>(
    data: Source,
    index: Source,
    range: Range<usize>,
    read: impl Fn(&mut &[u8]) -> Result<T, rankwire_codec::Error>,
) -> Result<Vec<T>, Error> {
    let path = data.path().to_owned();
    let mut records = Vec::new();
    records.try_reserve_exact(range.len()).map_err(io::Error::from).doing("read", &path)?;
    each_record(data, index, range, |bytes| {
        value::decode(bytes, &path, &read).map(|one| records.push(one))
    })?;
    Ok(records)
}
