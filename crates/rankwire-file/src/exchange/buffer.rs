//! Memory that stands for a span of the file.

use std::fmt;
use std::ops::Range;

use super::memory::Frame;

/// The kernel copies fastest between addresses that are aligned alike.
const ALIGNMENT: usize = 64;

/// Grows to the largest span seen.
#[derive(Default)]
pub(super) struct Buffer(Vec<u8>);

impl Buffer {
    /// The bytes for `span`. They are the same ones until the span changes, and zero if the buffer
    /// has had to grow.
    pub(super) fn frame(&mut self, span: &Range<u64>) -> Frame<'_> {
        let len = (span.end - span.start) as usize;
        if self.0.len() < len + ALIGNMENT {
            // The old memory goes before the new comes.
            self.0 = Vec::new();
            self.0 = vec![0; len + 2 * ALIGNMENT];
        }
        let skip = (span.start as usize).wrapping_sub(self.0.as_ptr().addr()) % ALIGNMENT;
        Frame { offset: span.start, bytes: &mut self.0[skip..skip + len] }
    }

    /// The bytes for `range` among those for `span`.
    pub(super) fn within(&mut self, span: &Range<u64>, range: &Range<u64>) -> &mut [u8] {
        let [start, end] = [range.start, range.end].map(|offset| (offset - span.start) as usize);
        &mut self.frame(span).bytes[start..end]
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
