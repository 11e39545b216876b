//! Keeping raw arrays and a `.npy` header out of each other's way.
//!
//! Raw calls count from byte 0 of the file, where a `.npy` file has its header. Views and layouts
//! name their bytes, and are not checked: a program may patch a header through them.

use std::path::Path;

use rankwire_layout::{Element, Selection};
use rankwire_sieve::hooks::{Direction, record_start};

use crate::error::Error;

/// Where a raw call finds its array.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ArrayAt {
    /// In a file that repeats the array from byte 0.
    Record(u64),
    Byte(u64),
}

/// What one handle has seen of the start of its file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HeaderGuard {
    /// The length of the header that it has written or read.
    header_len: Option<u64>,
    /// The lowest start of a raw array that it has written since then.
    lowest_array: Option<u64>,
}

impl HeaderGuard {
    pub(crate) fn with_header(len: u64) -> Self {
        Self { header_len: Some(len), lowest_array: None }
    }

    /// Forgets what a resize has cut away.
    pub(crate) fn cut_to(&mut self, size: u64) {
        self.header_len.take_if(|len| size < *len);
        self.lowest_array.take_if(|start| size <= *start);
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
        let record_len = selection.file().extent() as u64;
        let is_clear =
            start >= header_len && (!counts_from_0 || header_len.is_multiple_of(record_len));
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
    pub(crate) fn written(&mut self, start: u64, selection: &Selection) {
        if self.header_len.is_none() && !selection.is_empty() {
            self.lowest_array = Some(self.lowest_array.map_or(start, |lowest| lowest.min(start)));
        }
    }

    /// Fails if a header of `len` bytes would go over an array that has been written without it.
    pub(crate) fn check_room(&self, path: &Path, len: u64) -> Result<(), Error> {
        let Some(start) = self.lowest_array.filter(|&start| start < len) else { return Ok(()) };
        let problem = format!(
            "a .npy header of {len} bytes would overwrite the array that was written at byte \
             {start}: write the header first, or count from `NpyHeader::data_start`"
        );
        Err(Error::Npy { path: path.into(), problem })
    }
}
