//! How large and how deep a value may be.

use crate::{Error, ErrorKind};

/// The stack that one level of nesting may take on average.
const STACK_PER_LEVEL: usize = 8 << 10;

/// Bounds on what decoding accepts: 16 GiB and 128 levels of nesting by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    size: usize,
    depth: usize,
}

impl Limits {
    /// The defaults.
    pub const fn new() -> Self {
        Self { size: 16 << 30, depth: 128 }
    }

    /// Bounds the bytes of a message and, separately, the heap memory of the value decoded from it.
    ///
    /// That memory is the size of the value's items. It leaves out the allocator's overhead, spare
    /// capacity, reference counts, and the passing copy that makes an `Rc<[T]>` or an `Arc<[T]>`.
    #[must_use]
    pub const fn with_size(self, bytes: usize) -> Self {
        Self { size: bytes, ..self }
    }

    /// Bounds how many boxes and collections may enclose each other, when encoding and decoding.
    ///
    /// Strings and arrays of plain elements do not count. Decoding also stops once it has taken
    /// 8 KiB of stack per allowed level, and at least 1 MiB, which only a recursive type with large
    /// fixed-size arrays reaches. A higher limit needs a thread with that much stack.
    #[must_use]
    pub const fn with_depth(self, levels: usize) -> Self {
        Self { depth: levels, ..self }
    }

    /// The size limit in bytes.
    pub const fn size(&self) -> usize {
        self.size
    }

    /// The nesting limit.
    pub const fn depth(&self) -> usize {
        self.depth
    }

    #[inline]
    pub(crate) fn stack(&self) -> usize {
        self.depth.max(Self::new().depth).saturating_mul(STACK_PER_LEVEL)
    }

    #[inline]
    pub(crate) fn check_size(&self, needed: usize) -> Result<(), Error> {
        if needed > self.size {
            return Err(ErrorKind::TooLarge { needed, limit: self.size }.into());
        }
        Ok(())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new()
    }
}
