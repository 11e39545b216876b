//! The memory that holds a window.

use std::fmt;
use std::ops::Range;

use crate::error::Error;

/// The kernel copies about a third faster between addresses that lie alike in their cache lines.
const LINE: usize = 64;

/// Grows to the largest window seen, and is kept from call to call.
#[derive(Default)]
pub(crate) struct Buffer(Vec<u8>);

impl Buffer {
    /// Room for `window` of the file, with any contents. It is no longer than a `usize` option.
    pub(crate) fn for_window(&mut self, window: &Range<u64>) -> Result<&mut [u8], Error> {
        let bytes = (window.end - window.start) as usize;
        let needed = bytes.saturating_add(LINE);
        if self.0.len() < needed {
            self.0 = Vec::new();
            self.0.try_reserve_exact(needed).map_err(|_| Error::Buffer { bytes })?;
            self.0.resize(needed, 0);
        }
        let skip = (window.start as usize).wrapping_sub(self.0.as_ptr().addr()) % LINE;
        Ok(&mut self.0[skip..skip + bytes])
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
