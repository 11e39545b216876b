//! The order in which a write takes its windows.
//!
//! Writers that interleave start at the same place, and their locks then keep them in step. Each
//! rewrites pages that are in the other's cache, which is slower than taking turns for the whole
//! request. So a writer that sees another just ahead skips half of what it has left, and returns
//! to that later.

use std::collections::VecDeque;

use crate::access::Access;
use crate::plan::{Plan, Route, Window};

/// Another writer is near within this many bytes of the file.
const NEAR: u64 = 8 << 20;
/// The bytes between two looks for one, so that small windows do not pay for a look each.
const LOOK_EVERY: u64 = 1 << 20;

/// The windows of a plan up to a position of its request.
struct Leg {
    plan: Plan,
    stop: u64,
    /// The offset in the file from which it looks again.
    next_look: u64,
}

/// The windows of a plan, each once.
pub(crate) struct Course {
    leg: Leg,
    skipped: VecDeque<Leg>,
}

impl Course {
    pub(crate) fn new(plan: Plan) -> Self {
        Self { leg: Leg { stop: plan.request.len, plan, next_look: 0 }, skipped: VecDeque::new() }
    }

    /// Goes back to `position`, where the last window started, and on without touching a hole.
    pub(crate) fn stop_sieving(&mut self, position: u64) {
        self.leg.plan.stop_sieving(position);
    }

    pub(crate) fn next(&mut self, access: &mut Access<'_>) -> Option<Window> {
        while self.leg.plan.served() >= self.leg.stop {
            self.leg = self.skipped.pop_front()?;
        }
        let Leg { plan, stop, next_look } = &mut self.leg;
        let window = plan.next()?;
        let Window { file, data, route } = &window;
        if *route == Route::Sieved && file.start >= *next_look && !access.holds(file) {
            *next_look = file.start + LOOK_EVERY;
            let has_room = plan.request.offset(*stop - 1) >= file.end + 2 * NEAR;
            // A look is only advice. If locks are failing, taking the next one will say so.
            if has_room && access.is_locked_by_another(file.start..file.end + NEAR).unwrap_or(false)
            {
                let (before, middle) = (plan.clone(), data.end.midpoint(*stop));
                while plan.served() < middle && plan.next().is_some() {}
                self.skipped.push_back(Leg { plan: before, stop: plan.served(), next_look: 0 });
            }
        }
        Some(window)
    }
}
