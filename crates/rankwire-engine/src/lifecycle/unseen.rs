//! Failures of background work that the program has not asked about.

use std::cell::Cell;
use std::rc::Rc;

use super::failure::{fail, warn};
use crate::process;

/// A failure that ends the job when this is dropped or MPI ends, unless it is dismissed before.
///
/// A drop alone would not do, as `exit` drops nothing.
pub struct UnseenFailure(Rc<Cell<Option<String>>>);

impl UnseenFailure {
    /// `report` is the cause with which the job would end.
    pub fn new(report: String) -> Self {
        let report = Rc::new(Cell::new(Some(report)));
        process::with(|process| {
            let mut all = process.unseen_failures.borrow_mut();
            all.retain(|other| other.strong_count() > 0);
            all.push(Rc::downgrade(&report));
        });
        Self(report)
    }

    /// Notes that the program has been given the error.
    pub fn dismiss(&self) {
        self.0.take();
    }
}

impl Drop for UnseenFailure {
    fn drop(&mut self) {
        match self.0.take() {
            // Ending the job here would hide the panic, which is the first cause.
            Some(report) if std::thread::panicking() => warn(&report),
            Some(report) => fail(&report),
            None => {}
        }
    }
}

impl std::fmt::Debug for UnseenFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UnseenFailure").finish_non_exhaustive()
    }
}

/// Ends the job if there is one.
pub(crate) fn fail_if_any() {
    let all = process::with(|process| process.unseen_failures.take());
    if let Some(report) = all.iter().find_map(|report| report.upgrade()?.take()) {
        fail(&report);
    }
}
