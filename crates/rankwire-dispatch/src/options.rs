//! The settings of a dispatcher.

use rankwire_codec::Limits;
use rankwire_codec::hooks::Framing;

/// The default thresholds. A second message costs little in shared memory, and much on a network.
const ONE_HOST: usize = 8 << 10;
const MANY_HOSTS: usize = 64 << 10;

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
    threshold: Option<usize>,
    limits: Limits,
    backlog: Option<usize>,
    part: usize,
    pub(crate) tickets: u32,
}

impl Options {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            threshold: None,
            limits: Limits::new(),
            backlog: None,
            part: 8 << 20,
            tickets: u32::MAX,
        }
    }

    /// Sets the size in bytes up to which a value travels as one MPI message. It must be the same
    /// on every member. The default is 8 KiB if all run on one host, and 64 KiB otherwise.
    ///
    /// Such a value is copied once more on each side, and spares a second message and an
    /// acknowledgement. The cases `threshold` of the benchmark suite `message` compare the two.
    #[must_use]
    pub const fn with_threshold(self, bytes: usize) -> Self {
        Self { threshold: Some(bytes), ..self }
    }

    /// Sets how large and how deeply nested a value may be when this rank receives it: 16 GiB and
    /// 128 levels by default. The nesting limit binds what it sends too. Members may differ.
    #[must_use]
    pub const fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Bounds the memory that a fast sender can take up, on its receivers and on itself. It must be
    /// the same on every member. By default there is no bound.
    ///
    /// The *backlog* is what one rank has sent to another, and no receive has matched yet. A further
    /// message may be held back once that passes `bytes`, and is once it passes twice as much. Each
    /// message counts as its size plus 1 KiB, and as `bytes` at most. An
    /// [`isend`](crate::Dispatcher::isend) also waits while the unfinished sends to its rank whose
    /// handles have been dropped add up to `bytes`.
    ///
    /// A program hangs under this bound if a rank must send more than `bytes` before its peer
    /// receives any of it. Collectives are not held back.
    #[must_use]
    pub const fn with_backlog(self, bytes: usize) -> Self {
        Self { backlog: Some(bytes), ..self }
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

    /// The threshold in bytes, if it is set. In a dispatcher's own options it always is.
    pub const fn threshold(&self) -> Option<usize> {
        self.threshold
    }

    /// The size limit and the nesting limit.
    pub const fn limits(&self) -> Limits {
        self.limits
    }

    /// The bound on the backlog in bytes, if there is one.
    pub const fn backlog(&self) -> Option<usize> {
        self.backlog
    }

    /// The same, with the default threshold for so many hosts if none is set.
    pub(crate) fn settled(self, hosts: usize) -> Self {
        self.with_threshold(self.threshold.unwrap_or(if hosts == 1 {
            ONE_HOST
        } else {
            MANY_HOSTS
        }))
    }

    pub(crate) fn framing(&self) -> Framing {
        let Self { threshold, limits, part, .. } = *self;
        let threshold = threshold.unwrap_or(ONE_HOST);
        Framing { threshold, part, limits, ..Framing::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
