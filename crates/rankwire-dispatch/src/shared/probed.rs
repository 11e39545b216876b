//! A message that a probe has handed out.

use std::fmt;

use rankwire_codec::Decode;
use rankwire_engine::Envelope;

use super::call::Call;
use super::job::Origin;
use super::pending::SharedPending;
use crate::error::Error;

/// A message that a probe of a [`SharedDispatcher`](crate::SharedDispatcher) has found. No other
/// receive or probe gets it, as with `MPI_Mprobe`.
///
/// If it is dropped, the message goes back to its place, and on to the next receive.
#[must_use = "dropping it puts the message back"]
pub struct ProbedMessage {
    pub(super) probe: Call,
    pub(super) envelope: Envelope,
}

impl ProbedMessage {
    /// Its sender, its tag and its size.
    pub fn envelope(&self) -> Envelope {
        self.envelope
    }

    /// Receives this very message.
    ///
    /// # Errors
    ///
    /// As for [`SharedDispatcher::recv`](crate::SharedDispatcher::recv).
    pub fn recv<T: Decode + Send>(self) -> Result<(T, Envelope), Error> {
        self.probe.connection.receive(self.origin())
    }

    /// [`recv`](Self::recv) into a value whose allocations are reused.
    pub fn recv_into<T: Decode + Send>(self, value: &mut T) -> Result<Envelope, Error> {
        self.probe.connection.receive_into(self.origin(), value)
    }

    /// [`recv`](Self::recv) without blocking.
    pub fn irecv<T: Decode + Send + 'static>(self) -> Result<SharedPending<(T, Envelope)>, Error> {
        self.probe.connection.start_receive(self.origin(), None)
    }

    fn origin(&self) -> Origin {
        Origin::Probe(self.probe.answer.clone())
    }
}

impl fmt::Debug for ProbedMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ProbedMessage").field(&self.envelope).finish()
    }
}
