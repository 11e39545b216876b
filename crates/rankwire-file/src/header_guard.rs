//! Keeping raw arrays and a `.npy` header out of each other's way.
//!
//! Raw calls count from byte 0 of the file, where a `.npy` file has its header. Views and layouts
//! name their bytes, and are not checked: a program may patch a header through them.

use std::path::Path;

use rankwire_engine::warn;
use rankwire_layout::{Element, Selection};
use rankwire_sieve::hooks::{Direction, record_start};

use crate::error::Error;

/// What every `.npy` file begins with.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// Where a raw call finds its array.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ArrayAt {
    /// In a file that repeats the array from byte 0.
    Record(u64),
    Byte(u64),
}

/// What one handle has seen of the start of its file.
#[derive(Debug, Default)]
pub(crate) struct HeaderGuard {
    /// The length of the header that it has written or read.
    header_len: Option<u64>,
    /// What the records behind that header are.
    record_type: String,
    /// The lowest byte of a raw array that it has written while there was none.
    lowest_array: Option<u64>,
    /// Whether the file began with a header when it was opened, which this handle has not read.
    has_unread_header: bool,
}

impl HeaderGuard {
    pub(crate) fn with_header(len: u64, record_type: String) -> Self {
        Self { header_len: Some(len), record_type, ..Self::default() }
    }

    pub(crate) fn with_unread_header() -> Self {
        Self { has_unread_header: true, ..Self::default() }
    }

    /// Forgets what a resize has cut away.
    pub(crate) fn cut_to(&mut self, size: u64) {
        self.header_len.take_if(|len| size < *len);
        self.lowest_array.take_if(|start| size <= *start);
        self.has_unread_header &= size >= MAGIC.len() as u64;
    }

    /// The byte at which the array starts, unless that takes the file for one without a header.
    pub(crate) fn start_of(
        &self,
        path: &Path,
        at: ArrayAt,
        selection: &Selection,
        direction: Direction,
    ) -> Result<u64, Error> {
        let (start, counts_from_0) = match at {
            ArrayAt::Record(record) => (record_start(record, selection)?, true),
            ArrayAt::Byte(start) => (start, false),
        };
        let Some(header_len) = self.header_len.filter(|_| !selection.is_empty()) else {
            return Ok(start);
        };
        let is_between_records = matches!(at, ArrayAt::Record(1..))
            && !header_len.is_multiple_of(selection.file().extent() as u64);
        let is_clear = first_byte(start, selection) >= header_len && !is_between_records;
        // Whoever reads bytes, or writes them to a place of their choice, may mean the header.
        let may_mean_header = selection.element().fingerprint == u8::SHAPE.fingerprint
            && (direction == Direction::Read || !counts_from_0);
        if is_clear || may_mean_header {
            return Ok(start);
        }
        let problem = format!(
            "it has a .npy header of {header_len} bytes, but this call takes byte {start} for the \
             start of an array: use the calls for .npy files, such as `write_npy_record_all`, or \
             count from `NpyHeader::data_start`"
        );
        Err(Error::Npy { path: path.into(), problem })
    }

    /// Notes that elements of a raw array at `start` have been written.
    ///
    /// To go over an unread header is no error, as a program may mean to replace an older file.
    pub(crate) fn written(&mut self, path: &Path, start: u64, selection: &Selection) {
        if self.header_len.is_none() && !selection.is_empty() {
            let first = first_byte(start, selection);
            self.lowest_array = Some(self.lowest_array.map_or(first, |lowest| lowest.min(first)));
            let is_bytes = selection.element().fingerprint == u8::SHAPE.fingerprint;
            if first < MAGIC.len() as u64
                && std::mem::take(&mut self.has_unread_header)
                && !is_bytes
            {
                warn(&format_args!(
                    "a raw array has overwritten the .npy header of {}. To add to that file, use \
                     `write_npy_record_all`; to replace it, open it with `create`",
                    path.display()
                ));
            }
        }
    }

    /// Fails if a header of `len` bytes would go over an array that has been written without it, or
    /// would look for the file's records at another byte.
    pub(crate) fn check_room(&self, path: &Path, len: u64, record_type: &str) -> Result<(), Error> {
        if let Some(old) =
            self.header_len.filter(|&old| old != len && self.record_type == record_type)
        {
            let problem = format!(
                "a .npy header of {len} bytes in place of one of {old} would move the records: \
                 copy them to a new file"
            );
            return Err(Error::Npy { path: path.into(), problem });
        }
        let Some(start) = self.lowest_array.filter(|&start| start < len) else { return Ok(()) };
        let problem = format!(
            "a .npy header of {len} bytes would overwrite the array that was written at byte \
             {start}: write the header first, or count from `NpyHeader::data_start`"
        );
        Err(Error::Npy { path: path.into(), problem })
    }
}

fn first_byte(start: u64, selection: &Selection) -> u64 {
    start.saturating_add(selection.file().true_lower_bound() as u64)
}
