//! How much a dispatcher has moved.

use std::cell::Cell;

/// What this rank has sent and received through one dispatcher.
///
/// A send counts when it starts, and a receive when it succeeds. In a collective, each value that
/// the rank contributes or decodes is one message. Sizes are those of [`Envelope::size`].
///
/// [`Envelope::size`]: crate::group::Envelope::size
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// The messages sent.
    pub messages_sent: u64,
    /// The messages received.
    pub messages_received: u64,
    /// The bytes sent.
    pub bytes_sent: u64,
    /// The bytes received.
    pub bytes_received: u64,
    /// The messages sent that were over the threshold.
    pub two_phase_sent: u64,
    /// The messages received that were over the threshold.
    pub two_phase_received: u64,
    /// The bytes of the largest message in either direction.
    pub largest_message: usize,
}

/// The running counters of a dispatcher.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    group: String,
    sent: Direction,
    received: Direction,
    largest: Cell<usize>,
}

#[derive(Debug, Default)]
struct Direction {
    messages: Cell<u64>,
    bytes: Cell<u64>,
    two_phase: Cell<u64>,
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
    fn count(&self, direction: &Direction, bytes: usize, two_phase: bool) {
        direction.messages.update(|messages| messages + 1);
        direction.bytes.update(|total| total + bytes as u64);
        direction.two_phase.update(|messages| messages + u64::from(two_phase));
        if bytes > self.largest.get() {
            self.note_largest(bytes);
        }
    }

    #[cold]
    fn note_largest(&self, bytes: usize) {
        self.largest.set(bytes);
        tracing::debug!(target: "rankwire", group = self.group, bytes, "new largest message");
    }

    pub(crate) fn read(&self) -> Counters {
        Counters {
            messages_sent: self.sent.messages.get(),
            messages_received: self.received.messages.get(),
            bytes_sent: self.sent.bytes.get(),
            bytes_received: self.received.bytes.get(),
            two_phase_sent: self.sent.two_phase.get(),
            two_phase_received: self.received.two_phase.get(),
            largest_message: self.largest.get(),
        }
    }
}
