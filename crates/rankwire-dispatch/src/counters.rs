//! How much a dispatcher has moved.

use std::cell::Cell;

use rankwire_engine::uninterrupted;

/// What this rank has sent and received through one dispatcher.
///
/// A send counts when it starts, and a receive when it succeeds. In a collective, each value that
/// the rank contributes or decodes is one message. Sizes are those of [`Envelope::size`].
///
/// [`Envelope::size`]: crate::group::Envelope::size
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    sent: Direction,
    received: Direction,
    largest: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Direction {
    messages: u64,
    bytes: u64,
    two_phase: u64,
}

impl Counters {
    /// The messages sent.
    pub fn messages_sent(&self) -> u64 {
        self.sent.messages
    }

    /// The messages received.
    pub fn messages_received(&self) -> u64 {
        self.received.messages
    }

    /// The bytes sent.
    pub fn bytes_sent(&self) -> u64 {
        self.sent.bytes
    }

    /// The bytes received.
    pub fn bytes_received(&self) -> u64 {
        self.received.bytes
    }

    /// The messages sent that were over the threshold.
    pub fn two_phase_sent(&self) -> u64 {
        self.sent.two_phase
    }

    /// The messages received that were over the threshold.
    pub fn two_phase_received(&self) -> u64 {
        self.received.two_phase
    }

    /// The bytes of the largest message in either direction.
    pub fn largest_message(&self) -> usize {
        self.largest
    }
}

/// The running counters of a dispatcher.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    group: String,
    sent: Cell<Direction>,
    received: Cell<Direction>,
    largest: Cell<usize>,
}

impl Tally {
    pub(crate) fn new(group: &str) -> Self {
        Self { group: group.to_owned(), ..Self::default() }
    }

    #[inline]
    pub(crate) fn sent(&self, bytes: usize, two_phase: bool) {
        self.count(&self.sent, bytes, two_phase);
    }

    #[inline]
    pub(crate) fn received(&self, bytes: usize, two_phase: bool) {
        self.count(&self.received, bytes, two_phase);
    }

    #[inline]
    fn count(&self, direction: &Cell<Direction>, bytes: usize, two_phase: bool) {
        direction.update(|so_far| Direction {
            messages: so_far.messages + 1,
            bytes: so_far.bytes + bytes as u64,
            two_phase: so_far.two_phase + u64::from(two_phase),
        });
        if bytes > self.largest.get() {
            self.note_largest(bytes);
        }
    }

    #[cold]
    fn note_largest(&self, bytes: usize) {
        self.largest.set(bytes);
        // A subscriber is a user's code, and this may be the middle of a collective.
        uninterrupted(
            || tracing::debug!(target: "rankwire", group = self.group, bytes, "new largest message"),
        );
    }

    pub(crate) fn read(&self) -> Counters {
        Counters {
            sent: self.sent.get(),
            received: self.received.get(),
            largest: self.largest.get(),
        }
    }
}
