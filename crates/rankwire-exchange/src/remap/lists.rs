//! The pattern of a remap with index lists. An element's id is its place in the flat array.

use rankwire_engine::{Error, Pattern, Planner};
use rankwire_layout::{self as layout, Selection};

use crate::directory::{Entry, Routes};

/// As [`blocks::plan`](super::blocks::plan).
pub(super) fn plan(
    planner: &Planner,
    parts: [Option<&Selection>; 2],
) -> Result<(Result<Pattern, layout::Error>, bool), Error> {
    let entries = |part: Option<&Selection>| -> Result<Vec<Entry>, String> {
        let slots = part.map(Selection::slots).transpose().map_err(|cause| cause.to_string())?;
        Ok(slots.into_iter().flatten().map(|(index, slot)| (index as u64, slot)).collect())
    };
    let both = entries(parts[0]).and_then(|owned| Ok((owned, entries(parts[1])?)));
    let (owned, wanted) = planner.agree(both)?;
    let routes = Routes::find(planner, "element", owned.into_iter(), wanted)?;
    let [root_len, leaf_len] = parts.map(|part| part.map_or(0, Selection::memory_len));
    let mut is_sent = vec![false; root_len];
    let overlaps = routes.all_roots().any(|slot| std::mem::replace(&mut is_sent[slot], true));
    Ok((routes.pattern(root_len, leaf_len), overlaps))
}
