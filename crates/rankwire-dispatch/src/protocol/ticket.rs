//! What pairs a body with its head.

const ON_CALL: u32 = 1 << 31;

/// The MPI tag of a body's parts, and whether the body waits for the receiver's call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(u32);

impl Ticket {
    /// The tag of calls, which no body has.
    pub(crate) const CALLS: u32 = 0;

    pub(super) fn new(number: u32, on_call: bool) -> Self {
        Self(if on_call { number | ON_CALL } else { number })
    }

    /// The ticket that a head names.
    pub(crate) fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub(crate) fn to_bits(self) -> u32 {
        self.0
    }

    pub(crate) fn number(self) -> u32 {
        self.0 & !ON_CALL
    }

    pub(crate) fn is_on_call(self) -> bool {
        self.0 & ON_CALL != 0
    }
}
