//! Pairing stored fields or variants with those of a Rust type.

use rustc_hash::FxHashMap;

/// A field or variant that stands in the way, by its position on its side.
#[derive(Clone, Copy, Debug)]
pub(super) enum Unpaired {
    /// The Rust type lacks this stored one.
    Stored(usize),
    /// The stored type lacks this one.
    New(usize),
    /// A stored one is at another position in the Rust type.
    Moved { stored: usize, new: usize },
    /// The stored type has two former names of the one at `new`, and nothing else takes the older.
    Twice { new: usize, stored: [usize; 2] },
}

/// Checks that both sides have the same names in the same order, or finds the first difference.
pub(super) fn in_order(stored: &[&str], new: &[&[&str]]) -> Result<(), Unpaired> {
    let same = stored.iter().zip(new).take_while(|(stored, new)| **stored == new[0]).count();
    let moved_to = |name: &&str| new[same..].iter().position(|names| names[0] == *name);
    match (stored.get(same).map(moved_to), new.get(same)) {
        (None, None) => Ok(()),
        (Some(None), _) => Err(Unpaired::Stored(same)),
        (Some(Some(offset)), Some(names)) if stored[same..].contains(&names[0]) => {
            Err(Unpaired::Moved { stored: same, new: same + offset })
        }
        _ => Err(Unpaired::New(same)),
    }
}

/// For each of the `stored` names, the position in `new` that takes it. `None` in `stored` is a
/// field that is dropped. Each of `new` is a name, and then its former names, oldest first.
///
/// One that does not find its name takes the latest of its former names that is stored, even from
/// another that has this name now: the stored type is from before the renaming, when the name had
/// its earlier meaning. The other then looks for its own former names. The derive refuses cycles of
/// such names.
pub(super) fn by_name(
    stored: &[Option<&str>],
    new: &[&[&str]],
) -> Result<Vec<Option<usize>>, Unpaired> {
    let named = stored.iter().enumerate().filter_map(|(index, name)| Some(((*name)?, index)));
    let indices: FxHashMap<&str, usize> = named.collect();
    let (mut takers, mut seeking) = (vec![None; stored.len()], Vec::new());
    for (position, names) in new.iter().enumerate() {
        match indices.get(names[0]) {
            Some(&index) => takers[index] = Some(position),
            None => seeking.push(position),
        }
    }
    let former =
        |position: usize| new[position][1..].iter().filter_map(|name| indices.get(name).copied());
    // No two have the same former name, so each is displaced once at most.
    while let Some(position) = seeking.pop() {
        if let Some(index) = former(position).next_back() {
            seeking.extend(takers[index].replace(position));
        }
    }
    let is_left = |&index: &usize| stored[index].is_some() && takers[index].is_none();
    let Some(left) = (0..stored.len()).find(is_left) else { return Ok(takers) };
    let twice = takers.iter().enumerate().find_map(|(taken, &position)| {
        let position = position.filter(|&taker| former(taker).any(|index| index == left))?;
        (stored[taken] != Some(new[position][0]))
            .then_some(Unpaired::Twice { new: position, stored: [left, taken] })
    });
    Err(twice.unwrap_or(Unpaired::Stored(left)))
}
