//! A group at work, and what it does in a round.

use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;
use rankwire_dispatch::{Dispatcher, Options};
use rankwire_group::Group;

use crate::{collectives, files, messages};

/// Collective over the stage. Every member draws the same numbers from the generator.
type Activity = fn(&Stage, &mut Rng) -> Result<()>;

/// The activities that start no others.
const SIMPLE: [(&str, Activity); 6] = [
    ("plain collectives", collectives::plain),
    ("collectives of values", collectives::values),
    ("sparse exchange", collectives::sparse),
    ("halo", collectives::halo),
    ("file", files::shared),
    ("checkpoint", files::checkpoint),
];

pub struct Stage<'a> {
    pub group: &'a Group,
    pub post: Dispatcher,
    pub rank: usize,
    pub size: usize,
    pub folder: &'a Path,
}

impl<'a> Stage<'a> {
    pub fn new(group: &'a Group, post: Dispatcher, folder: &'a Path) -> Result<Self> {
        Ok(Self { group, post, rank: group.rank()?, size: group.size(), folder })
    }

    /// Every activity once, in a random order.
    pub fn round(&self, plan: &mut Rng) -> Result<()> {
        let mut activities = SIMPLE.to_vec();
        activities.push(("messages", messages::traffic));
        activities.push(("new groups", new_groups));
        plan.shuffle(&mut activities);
        activities.into_iter().try_for_each(|activity| self.run(activity, plan))
    }

    /// One of the activities that start no others.
    pub fn interlude(&self, plan: &mut Rng) -> Result<()> {
        self.run(SIMPLE[plan.usize(..SIMPLE.len())], plan)
    }

    fn run(&self, (name, activity): (&str, Activity), plan: &mut Rng) -> Result<()> {
        // A fork keeps the ranks' plans in step, however much each draws from it.
        activity(self, &mut plan.fork()).with_context(|| name.to_owned())
    }
}

/// Makes groups and dispatchers, has them work side by side, and drops them.
fn new_groups(stage: &Stage, plan: &mut Rng) -> Result<()> {
    const NAME: &str = "passing";
    let mut ranks: Vec<usize> = (0..stage.size).collect();
    plan.shuffle(&mut ranks);
    let (group, colour) = if plan.bool() {
        ranks.truncate(plan.usize(1..=stage.size));
        (stage.group.subgroup(NAME, ranks)?, 0)
    } else {
        let colours: Vec<usize> = ranks.iter().map(|_| plan.usize(..2)).collect();
        (stage.group.split(NAME, colours[stage.rank], ranks[stage.rank])?, colours[stage.rank])
    };
    stage.group.unregister(NAME)?;
    if !group.is_member() {
        return Ok(());
    }
    let plan = &mut Rng::with_seed(plan.u64(..) ^ colour as u64);
    let options = Options::new().with_threshold(1 << plan.u32(8..17));
    let inner = Stage::new(&group, Dispatcher::with_options(&group, options)?, stage.folder)?;
    inner.run(("messages", messages::traffic), plan)?;
    inner.interlude(plan)
}
