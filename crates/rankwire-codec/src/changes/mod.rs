//! Reading a value that an earlier version of its type has stored.
//!
//! Each type gives an [`Outline`] of itself. Before any value is read, the planner pairs that with
//! the stored description, and makes a [`Plan`] for each pair or names the difference. The hidden
//! `Decode::decode_converted` then follows the plan. A part that has not changed is read by its
//! ordinary `Decode::decode`, so it may have any encoding.

mod conversion;
mod mismatch;
mod names;
mod outline;
mod plan;
mod planner;

pub use conversion::Conversion;
pub use outline::{Field, Members, Outline, Removed, Rule, Target, Variant};
pub use plan::{Plan, StoredFields, assign, was_stored};
