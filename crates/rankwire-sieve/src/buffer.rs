//! The memory that holds a window.

use std::fmt;

use crate::error::Error;

/// The kernel copies fastest between addresses that are aligned alike.
const ALIGNMENT: usize = 64;

/// Grows to the largest window seen, and is kept from call to call.
#[derive(Default)]
pub(crate) struct Buffer(Vec<u8>);

impl Buffer {
    /// `len` bytes with any contents. A window is never longer than a `usize` option.
    pub(crate) fn of_len(&mut self, len: u64) -> Result<&mut [u8], Error> {
        let bytes = len as usize;
        let needed = bytes.saturating_add(ALIGNMENT);
        if self.0.len() < needed {
            self.0 = Vec::new();
            self.0.try_reserve_exact(needed).map_err(|_| Error::Buffer { bytes })?;
            self.0.resize(needed, 0);
        }
        let skip = self.0.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Ok(&mut self.0[skip..skip + bytes])
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
