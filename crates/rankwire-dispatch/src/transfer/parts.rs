//! The parts of one body that are in flight.

use std::collections::VecDeque;

use rankwire_engine::Request;

/// Enough to keep a network busy, and few enough to bound what MPI buffers for a late receiver.
pub(super) const PARTS_IN_FLIGHT: usize = 32;

/// The requests of consecutive parts. A new part starts only when the oldest is done.
#[derive(Debug, Default)]
pub(super) struct PartsInFlight {
    requests: VecDeque<Request>,
}

impl PartsInFlight {
    /// Starts parts while there is room, and says whether `start` has run out and all are done.
    pub(super) fn advance(&mut self, mut start: impl FnMut() -> Option<Request>) -> bool {
        loop {
            while self.requests.len() < PARTS_IN_FLIGHT
                && let Some(request) = start()
            {
                self.requests.push_back(request);
            }
            match self.requests.front() {
                None => return true,
                Some(oldest) if oldest.test() => drop(self.requests.pop_front()),
                Some(_) => return false,
            }
        }
    }
}
