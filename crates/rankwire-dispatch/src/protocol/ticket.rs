//! What pairs a body with its head.

/// So many bodies between two ranks are eager whatever their size, and so many have a clear-to-send.
pub(super) const BODIES_AT_ONCE: usize = 16;
/// So many parts to one destination are given to MPI at once, and move while their sender computes.
pub(super) const EAGER_PARTS: usize = 256;
/// Beyond those, the parts of one body in flight: enough to keep a network busy, and few enough to
/// bound what MPI buffers for a late receiver.
pub(crate) const PARTS_IN_FLIGHT: usize = 32;

const RENDEZVOUS: u32 = 1 << 31;

/// The MPI tag of a body's parts, and whether the body waits for a clear-to-send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(u32);

impl Ticket {
    /// The tag of clear-to-send messages, which no body has.
    pub(crate) const CLEAR_TO_SEND: u32 = 0;

    pub(super) fn new(number: u32, rendezvous: bool) -> Self {
        Self(if rendezvous { number | RENDEZVOUS } else { number })
    }

    /// The ticket that a head names.
    pub(crate) fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub(crate) fn to_bits(self) -> u32 {
        self.0
    }

    pub(crate) fn number(self) -> u32 {
        self.0 & !RENDEZVOUS
    }

    pub(crate) fn is_rendezvous(self) -> bool {
        self.0 & RENDEZVOUS != 0
    }
}
