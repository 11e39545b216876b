//! One round of work.

use anyhow::Result;
use fastrand::Rng;
use rankwire_dispatch::{Dispatcher, Options};

use crate::items::Padded;
use crate::stage::Stage;
use crate::{activities, messages, shifts, streams};

/// Every activity once, in a random order.
pub fn run(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let mut all = activities::SIMPLE.to_vec();
    all.push(("messages", messages::traffic));
    all.push(("threads", streams::on_threads));
    all.push(("futures", streams::as_futures));
    all.push(("shift of words", shifts::shift::<u64>));
    all.push(("shift of padded structs", shifts::shift::<Padded>));
    all.push(("new groups", new_groups));
    plan.shuffle(&mut all);
    all.into_iter().try_for_each(|activity| activities::run(stage, activity, plan))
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
    activities::run(&inner, ("messages", messages::traffic), plan)?;
    activities::interlude(&inner, plan)?;

    // The lists of `traffic` may send more than any bound before they receive. Streams do not.
    let bounded = Dispatcher::with_options(&group, options.with_backlog(1 << plan.u32(..20)))?;
    let inner = Stage::new(&group, bounded, stage.folder)?;
    activities::run(&inner, ("one stream under a bound", streams::on_one_stream), plan)
}
