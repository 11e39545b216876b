//! Heads and bodies on their way: the state machines that the progress loop drives.

mod arrival;
mod calls;
mod completion;
mod link;
mod pool;
mod pump;
mod receiving;
mod sending;
mod target;
mod window;

use std::fmt::Display;

pub(crate) use arrival::Arrival;
pub(crate) use completion::{Completion, Finished};
pub(crate) use link::{Link, Parcel};
use rankwire_group::hooks::fail;
pub(crate) use receiving::{Outcome, Receiving};
pub(crate) use sending::{Mode, Sending};
pub(crate) use target::{Slot, Target};

/// For errors in the middle of a transfer, after which its peer would wait for ever.
#[inline]
pub(crate) fn or_fail<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| fail(&error))
}
