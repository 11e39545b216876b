//! The start and the end of a job, in order or by a failure.

pub(crate) mod failure;
mod launcher;
pub(crate) mod panic_notes;
pub(crate) mod panics;
pub(crate) mod runtime;
pub(crate) mod unseen;
