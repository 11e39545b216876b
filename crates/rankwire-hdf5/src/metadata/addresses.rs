//! Where the bytes of a dataset are in its file.

use std::ops::Range;

use rankwire_codec::{Decode, Encode};

use crate::error::{Error, ErrorKind, Result, require};
use crate::ffi::{Dataset, Region, Storage, byte_count};
use crate::slabs::runs;

/// HDF5 reads shorter runs sooner than we can find them.
const SHORTEST_READ: usize = 64 << 10;
/// Every rank holds the list of a write's runs.
const MOST_RUNS: usize = 1 << 20;

/// Bytes that are consecutive both in an array and in the file.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub(crate) struct Segment {
    /// The bytes of the array before it.
    pub(crate) start: u64,
    pub(crate) len: u64,
    pub(crate) address: u64,
}

impl Segment {
    pub(crate) fn in_file(&self) -> Range<u64> {
        self.address..self.address + self.len
    }
}

/// The space for a write.
#[derive(Debug, Default, Encode, Decode)]
pub(crate) struct Reservation {
    pub(crate) segments: Vec<Segment>,
    /// New space that the write will not cover, as addresses and lengths.
    pub(crate) blank: Vec<(u64, u64)>,
    /// The element that goes there.
    pub(crate) fill: Vec<u8>,
}

impl Reservation {
    pub(crate) fn ranges(&self) -> Vec<Range<u64>> {
        let blank = self.blank.iter().map(|&(address, len)| address..address + len);
        self.segments.iter().map(Segment::in_file).chain(blank).collect()
    }
}

/// A dataset or one of its records, with bytes that the ranks can move by themselves.
#[derive(Debug)]
pub(crate) struct Part {
    dataset: Dataset,
    region: Region,
    /// A contiguous dataset is one chunk.
    chunk: Vec<usize>,
    is_chunked: bool,
    element_size: usize,
}

/// The region of a `record`, or else all of a dataset of `shape`.
pub(crate) fn region_of(shape: &[usize], record: Option<usize>) -> Region {
    let mut region = Region::whole(shape);
    if let Some(record) = record.filter(|_| !shape.is_empty()) {
        (region.start[0], region.shape[0]) = (record, 1);
    }
    region
}

impl Part {
    /// A dataset or its `record`, if the ranks can read it and that is worth it.
    pub(crate) fn readable(dataset: Dataset, record: Option<usize>) -> Result<Option<Self>> {
        let storage = dataset.storage()?;
        let Ok(part) = Self::new(dataset, storage, record) else { return Ok(None) };
        let (count, bytes) = (part.run_count(), byte_count(&part.region.shape, part.element_size)?);
        let is_worth_it = count <= 1 || count <= MOST_RUNS && bytes / count >= SHORTEST_READ;
        Ok(is_worth_it.then_some(part))
    }

    /// Its segments, if they all have space in the file.
    pub(crate) fn locate(&self) -> Result<Option<Vec<Segment>>> {
        self.segments(|index| self.dataset.address(index))
    }

    /// Moves from one record to the next, and says whether the dataset has that.
    pub(crate) fn advance(&mut self) -> bool {
        self.region.start[0] += 1;
        self.region.start[0] < self.dataset.extent.shape[0]
    }

    /// Fails if the ranks cannot write to a dataset or its `record`. It changes nothing.
    pub(crate) fn writable(dataset: Dataset, record: Option<usize>) -> Result<Self> {
        let storage = dataset.storage()?;
        let mut part = Self::new(dataset, storage, record)?;
        require!(
            part.run_count() <= MOST_RUNS,
            Unsupported,
            "its chunks cut it into too many pieces"
        );
        record.map_or(Ok(()), |record| part.move_to(record))?;
        Ok(part)
    }

    /// Makes it another `record` of its dataset, unless there can be none of that number.
    pub(crate) fn move_to(&mut self, record: usize) -> Result<()> {
        let limit = self.dataset.extent.limit.first().copied().unwrap_or(0);
        require!(
            record < limit,
            WrongShape,
            "it has room for {limit} records, and so none for number {record}"
        );
        byte_count(&[&[record + 1], &self.region.shape[1..]].concat(), self.element_size)?;
        self.region.start[0] = record;
        Ok(())
    }

    fn new(dataset: Dataset, storage: Storage, record: Option<usize>) -> Result<Self> {
        let (chunk, is_chunked) = match storage {
            Storage::Contiguous => {
                (dataset.extent.shape.iter().map(|&len| len.max(1)).collect(), false)
            }
            Storage::Chunks(shape) => (shape, true),
            Storage::Opaque(words) => {
                return Err(ErrorKind::Unsupported
                    .because(format_args!("it is {words}, so it can only be read")));
            }
        };
        let (region, element_size) =
            (region_of(&dataset.extent.shape, record), dataset.element_size()?);
        Ok(Self { dataset, region, chunk, is_chunked, element_size })
    }

    /// Gives it the space that it lacks, for a write that covers it or not.
    pub(crate) fn reserve(&mut self, is_covered: bool) -> Result<Reservation> {
        if let (Some(&first), Some(&len)) =
            (self.region.start.first(), self.dataset.extent.shape.first())
            && first + self.region.shape[0] > len
        {
            self.dataset.set_len(first + 1)?;
        }
        let mut blank = Vec::new();
        let segments = self.segments(|index| {
            if let Some(address) = self.dataset.address(index)? {
                return Ok(Some(address));
            }
            let corner: Vec<usize> =
                index.iter().zip(&self.chunk).map(|(at, len)| at - at % len).collect();
            let size = byte_count(&self.chunk, self.element_size)?;
            let start = match self.is_chunked {
                true => self.dataset.allocate_chunk(&corner, size)?,
                false => self.dataset.allocate().and_then(|()| self.dataset.address(&corner))?,
            };
            if !is_covered || self.reaches_outside(&corner) {
                blank.push((start.ok_or_else(no_address)?, size as u64));
            }
            if index == corner { Ok(start) } else { self.dataset.address(index) }
        })?;
        let fill = if blank.is_empty() { Vec::new() } else { self.dataset.fill()? };
        Ok(Reservation { segments: segments.ok_or_else(no_address)?, blank, fill })
    }

    /// Whether the chunk at `corner` has elements outside the region, or will when the dataset grows.
    fn reaches_outside(&self, corner: &[usize]) -> bool {
        let Region { start, shape } = &self.region;
        (0..corner.len()).any(|axis| {
            let end = (corner[axis] + self.chunk[axis]).min(self.dataset.extent.limit[axis]);
            corner[axis] < start[axis] || end > start[axis] + shape[axis]
        })
    }

    fn run_count(&self) -> usize {
        runs(&self.region.shape, &self.chunk).len()
    }

    /// `address` is asked for the first element of each run.
    fn segments(
        &self,
        mut address: impl FnMut(&[usize]) -> Result<Option<u64>>,
    ) -> Result<Option<Vec<Segment>>> {
        let (mut segments, mut start) = (Vec::new(), 0);
        for run in runs(&self.region.shape, &self.chunk) {
            let index: Vec<usize> =
                run.start.iter().zip(&self.region.start).map(|(a, b)| a + b).collect();
            let Some(address) = address(&index)? else { return Ok(None) };
            let len = byte_count(&run.shape, self.element_size)? as u64;
            require!(
                address.saturating_add(len) <= self.dataset.end_of_file(),
                Format,
                "it is damaged: its data lies past the end of the file"
            );
            segments.push(Segment { start, len, address });
            start += len;
        }
        Ok(Some(segments))
    }
}

fn no_address() -> Error {
    ErrorKind::Unsupported.because("HDF5 does not show where its data is in this file")
}
