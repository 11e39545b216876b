//! The activities that can run while messages are pending.

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::items::Padded;
use crate::stage::Stage;
use crate::{collectives, files};

/// Collective over the stage. Every member draws the same numbers from the generator.
pub type Activity = fn(&Stage, &mut Rng) -> Result<()>;

/// The activities that start no others.
pub const SIMPLE: [(&str, Activity); 9] = [
    ("reductions", collectives::reductions),
    ("collectives of words", collectives::plain::<u64>),
    ("collectives of padded structs", collectives::plain::<Padded>),
    ("collectives of values", collectives::values),
    ("sparse exchange", collectives::sparse),
    ("halo of words", collectives::halo::<u64>),
    ("halo of padded structs", collectives::halo::<Padded>),
    ("file", files::shared),
    ("checkpoint", files::checkpoint),
];

/// Runs one of [`SIMPLE`].
pub fn interlude(stage: &Stage, plan: &mut Rng) -> Result<()> {
    run(stage, SIMPLE[plan.usize(..SIMPLE.len())], plan)
}

pub fn run(stage: &Stage, (name, activity): (&str, Activity), plan: &mut Rng) -> Result<()> {
    // A fork keeps the ranks' plans in step, however much each draws from it.
    activity(stage, &mut plan.fork()).with_context(|| name.to_owned())
}
