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
    /// The stored type has two former names of the one at `new`.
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
/// field that is dropped. Each of `new` is a name, and then its former names.
///
/// One that does not find its name takes a former name, even from another that has this name now:
/// the stored type is from before the renaming, when the name had its earlier meaning. The other
/// then looks for its own former names. The derive refuses cycles of such names.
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
    // No two have the same former name, so each is displaced once at most.
    while let Some(position) = seeking.pop() {
        let mut former = new[position][1..].iter().filter_map(|name| indices.get(name).copied());
        match (former.next(), former.next()) {
            (Some(first), Some(second)) => {
                return Err(Unpaired::Twice { new: position, stored: [first, second] });
            }
            (Some(index), None) => seeking.extend(takers[index].replace(position)),
            (None, _) => {}
        }
    }
    match (0..stored.len()).find(|&index| stored[index].is_some() && takers[index].is_none()) {
        Some(index) => Err(Unpaired::Stored(index)),
        None => Ok(takers),
    }
}
