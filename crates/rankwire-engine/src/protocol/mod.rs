//! The protocols between ranks, as plain state machines. Nothing here calls MPI or reads a clock,
//! so tests step any number of ranks by hand.

pub(crate) mod agreement;
pub(crate) mod closing;
mod lanes;
pub(crate) mod ledger;
pub(crate) mod matcher;
pub(crate) mod mismatch;
pub(crate) mod proposal;
pub(crate) mod record;
pub(crate) mod schedule;
pub(crate) mod type_code;

#[cfg(test)]
mod tests;
