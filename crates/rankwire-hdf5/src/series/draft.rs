//! A step that is not finished.

use super::backing::Backing;
use super::timeline::Slot;
use crate::error::{Error, ErrorKind, Result};
use crate::session::Session;

/// It is taken back when it is dropped.
#[derive(Debug)]
pub(super) struct Draft<'a> {
    backing: &'a mut Backing,
    time: f64,
    /// An error that may have left a part of its work in the file.
    failure: Option<Error>,
}

/// What a field or a species needs of its step, without the step's lifetime.
#[derive(Debug)]
pub(super) struct Target<'a> {
    session: &'a mut Session,
    slot: Slot,
    failure: &'a mut Option<Error>,
}

impl<'a> Draft<'a> {
    /// Collective.
    pub(super) fn begin(backing: &'a mut Backing, time: f64) -> Result<Self> {
        let draft = Self { backing, time, failure: None };
        draft.backing.begin_step(time)?;
        Ok(draft)
    }

    pub(super) fn target(&mut self) -> Target<'_> {
        let slot = self.backing.slot();
        Target { session: self.backing.session(), slot, failure: &mut self.failure }
    }

    /// Collective.
    pub(super) fn finish(mut self) -> Result<()> {
        match self.failure.take() {
            Some(error) => Err(error.at("the step is dropped, as a part of it has failed")),
            None => self.backing.finish_step(self.time),
        }
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // The next call on the series tries again, and reports the error.
        let _ = self.backing.abandon_step();
    }
}

impl Target<'_> {
    /// Bad arguments are found before anything changes. After any other error, the step cannot be
    /// finished.
    pub(super) fn write(self, work: impl FnOnce(&mut Session, Slot) -> Result<()>) -> Result<()> {
        work(self.session, self.slot).inspect_err(|error| {
            use ErrorKind::{Format, Io, StorageFull, Unsupported};
            if matches!(error.kind(), Io | StorageFull | Format | Unsupported) {
                self.failure.get_or_insert_with(|| error.clone());
            }
        })
    }
}
