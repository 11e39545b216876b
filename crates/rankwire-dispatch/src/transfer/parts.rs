//! The parts of one body that are in flight.

use std::collections::VecDeque;

use rankwire_engine::Request;

/// The requests of consecutive parts. A new part starts only when the oldest is done.
#[derive(Debug, Default)]
pub(super) struct PartsInFlight {
    requests: VecDeque<Request>,
}

impl PartsInFlight {
    /// Keeps up to `window` parts in flight, and says whether `start` has run out and all are done.
    pub(super) fn advance(
        &mut self,
        window: usize,
        mut start: impl FnMut() -> Option<Request>,
    ) -> bool {
        loop {
            while self.requests.len() < window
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
