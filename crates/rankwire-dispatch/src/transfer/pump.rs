//! The transfers of a link, as one task of the progress loop.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rankwire_group::hooks::{Task, register};

/// Transfers that one step advances, of those that a peer may be waiting for and of the others.
const URGENT_PER_STEP: usize = 16;
const PATIENT_PER_STEP: usize = 4;

type Round = RefCell<VecDeque<Rc<dyn Task>>>;

/// Advances transfers in turn. Thousands of heads that MPI delivers by itself would make every
/// body wait for its next turn, so they have a round of their own.
#[derive(Default)]
pub(super) struct Pump {
    urgent: Round,
    patient: Round,
    registered: Cell<bool>,
}

impl Pump {
    /// Adds a transfer that goes on only when it is advanced.
    pub(super) fn drive(self: &Rc<Self>, transfer: Rc<dyn Task>) {
        self.add(&self.urgent, transfer);
    }

    /// Adds a transfer that only has to be seen to end.
    pub(super) fn watch(self: &Rc<Self>, transfer: Rc<dyn Task>) {
        self.add(&self.patient, transfer);
    }

    fn add(self: &Rc<Self>, round: &Round, transfer: Rc<dyn Task>) {
        round.borrow_mut().push_back(transfer);
        if !self.registered.replace(true) {
            register(self.clone());
        }
    }
}

impl Task for Pump {
    fn advance(&self) -> bool {
        for (round, most) in [(&self.urgent, URGENT_PER_STEP), (&self.patient, PATIENT_PER_STEP)] {
            let mut due = round.borrow().len().min(most);
            while due > 0 {
                let Some(transfer) = round.borrow_mut().pop_front() else { break };
                // What has ended costs no turn, or blocking calls could add it faster than it goes.
                if !transfer.advance() {
                    round.borrow_mut().push_back(transfer);
                    due -= 1;
                }
            }
        }
        let done = self.urgent.borrow().is_empty() && self.patient.borrow().is_empty();
        self.registered.set(!done);
        done
    }

    fn needs_loop(&self) -> Option<String> {
        self.urgent.borrow().iter().find_map(|transfer| transfer.needs_loop())
    }
}
