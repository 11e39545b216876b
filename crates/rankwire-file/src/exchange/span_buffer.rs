//! A reusable buffer that is addressed by file offsets.

use std::fmt;
use std::ops::Range;

use super::memory::FileImage;

/// The kernel copies fastest if the address and the file offset are equal modulo this.
const ALIGNMENT: usize = 64;

/// Grows to the largest span seen.
#[derive(Default)]
pub(super) struct SpanBuffer(Vec<u8>);

impl SpanBuffer {
    /// The bytes for `span`. They are the same ones until the span changes, and zero if the buffer
    /// has had to grow.
    pub(super) fn image(&mut self, span: &Range<u64>) -> FileImage<'_> {
        let len = (span.end - span.start) as usize;
        if self.0.len() < len + ALIGNMENT {
            // Free the old allocation first, so that both never exist at once.
            self.0 = Vec::new();
            self.0 = vec![0; len + 2 * ALIGNMENT];
        }
        let skip = (span.start as usize).wrapping_sub(self.0.as_ptr().addr()) % ALIGNMENT;
        FileImage { offset: span.start, bytes: &mut self.0[skip..skip + len] }
    }

    /// The bytes for `range`, which lies within `span`.
    pub(super) fn within(&mut self, span: &Range<u64>, range: &Range<u64>) -> &mut [u8] {
        let [start, end] = [range.start, range.end].map(|offset| (offset - span.start) as usize);
        &mut self.image(span).bytes[start..end]
    }
}

impl fmt::Debug for SpanBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
