//! A head on its way into a buffer.

use rankwire_codec::hooks::Head;
use rankwire_engine::{Envelope, OrFail, Request};

/// A head that has been matched. It must not be dropped before it [is here](Self::is_here).
#[derive(Debug)]
pub(crate) struct MatchedHead {
    /// That of the MPI message.
    pub(super) message: Envelope,
    /// As long as the longest head that it has held, so that it is zeroed only once.
    pub(crate) buffer: Vec<u8>,
    pub(super) request: Request,
}

impl MatchedHead {
    #[inline]
    pub(super) fn is_here(&self) -> bool {
        self.request.test()
    }

    /// The head, which is here.
    #[inline(always)]
    pub(crate) fn parse(&self) -> Head<'_> {
        // Only a dispatcher of the same format can have written it. Were it damaged, the size of
        // its body would be unknown, and its sender could never finish.
        Head::parse(&self.buffer[..self.message.size()]).or_fail()
    }

    /// The envelope of the value that `head` begins.
    #[inline]
    pub(crate) fn envelope(&self, head: &Head<'_>) -> Envelope {
        Envelope::new(self.message.source(), self.message.tag(), head.payload_len())
    }
}
