//! The settings of a dispatcher.

use rankwire_codec::Limits;
use rankwire_codec::hooks::Framing;

/// The settings of a [`Dispatcher`](crate::Dispatcher).
///
/// ```
/// use rankwire_dispatch::Options;
/// use rankwire_dispatch::codec::Limits;
///
/// let options = Options::new().with_threshold(50_000).with_limits(Limits::new().with_size(1 << 30));
/// assert_eq!(options.limits().depth(), 128);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    threshold: usize,
    limits: Limits,
    part: usize,
    pub(crate) tickets: u32,
}

impl Options {
    /// The defaults.
    pub const fn new() -> Self {
        Self { threshold: 8 << 10, limits: Limits::new(), part: 8 << 20, tickets: u32::MAX }
    }

    /// Sets the size in bytes up to which a value travels as one MPI message, 8 KiB by default.
    /// It must be the same on every member.
    ///
    /// Such a value is copied once more on each side, and spares a second message and an
    /// acknowledgement. A higher threshold can pay on a network with a long latency.
    #[must_use]
    pub const fn with_threshold(self, bytes: usize) -> Self {
        Self { threshold: bytes, ..self }
    }

    /// Sets how large and how deeply nested a value may be when this rank receives it: 16 GiB and
    /// 128 levels by default. The nesting limit binds what it sends too. Members may differ.
    #[must_use]
    pub const fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets the most bytes in a body part, so that tests reach many parts with small values.
    #[doc(hidden)]
    #[must_use]
    pub const fn with_part(self, bytes: usize) -> Self {
        Self { part: bytes, ..self }
    }

    /// Sets the number of tickets for each destination, so that tests can run out of them.
    #[doc(hidden)]
    #[must_use]
    pub const fn with_tickets(self, tickets: u32) -> Self {
        Self { tickets, ..self }
    }

    /// The threshold in bytes.
    pub const fn threshold(&self) -> usize {
        self.threshold
    }

    /// The size limit and the nesting limit.
    pub const fn limits(&self) -> Limits {
        self.limits
    }

    pub(crate) fn framing(&self) -> Framing {
        let Self { threshold, limits, part, .. } = *self;
        Framing { threshold, part, limits, ..Framing::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
