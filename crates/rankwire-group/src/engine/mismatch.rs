//! Wording a failed agreement, in the same way on every member and briefly for any group size.

use rankwire_layout::Element;
use rustc_hash::FxHashMap;

use super::agreement::Discord;
use crate::ErrorKind;
use crate::collectives::part;
use crate::rank_list::RankList;

/// The different calls that an error spells out.
const MOST_CAMPS: usize = 4;
const LONGEST_TEXT: usize = 4096;

/// What a member tells all others about its side.
#[derive(Clone, Copy, Debug, Default, Element)]
#[repr(C)]
pub(super) struct Stance {
    pub(super) signature: i64,
    pub(super) operation: u64,
    pub(super) failed: u64,
    pub(super) text_len: usize,
}

pub(super) fn shorten(text: &mut String) {
    if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
        text.replace_range(end.., "...");
    }
}

/// The ranks that make each call, the most common call first. If all make the same, the one camp
/// is the ranks that failed.
fn camps(stances: &[Stance]) -> Vec<Vec<usize>> {
    let mut by_call: FxHashMap<i64, Vec<usize>> = FxHashMap::default();
    for (rank, stance) in stances.iter().enumerate() {
        by_call.entry(stance.signature).or_default().push(rank);
    }
    let mut camps: Vec<Vec<usize>> = by_call.into_values().collect();
    camps.sort_by_key(|camp| (std::cmp::Reverse(camp.len()), camp[0]));
    if let [all] = &mut camps[..] {
        all.retain(|&rank| stances[rank].failed != 0);
    }
    camps
}

/// Where each member's text ends in the gathered bytes. Only the first of a camp sends one.
pub(super) fn text_ends(stances: &[Stance]) -> Vec<usize> {
    let speakers: Vec<usize> = camps(stances).iter().take(MOST_CAMPS).map(|camp| camp[0]).collect();
    let mut end = 0;
    let advance = |(rank, stance): (usize, &Stance)| {
        end += if speakers.contains(&rank) { stance.text_len } else { 0 };
        end
    };
    stances.iter().enumerate().map(advance).collect()
}

pub(super) fn explain(stances: &[Stance], texts: &[u8]) -> Discord {
    let (camps, ends) = (camps(stances), text_ends(stances));
    let text = |camp: &[usize]| String::from_utf8_lossy(&texts[part(&ends, camp[0])]).into_owned();
    let same_operation = stances.iter().all(|stance| stance.operation == stances[0].operation);
    if let [failed] = &camps[..] {
        let kind = ErrorKind::Failed { ranks: failed.clone(), cause: text(failed) };
        return Discord { kind, same_operation };
    }
    let mut account = String::new();
    for (camp, joint) in camps.iter().take(MOST_CAMPS).zip(["", " but ", " and ", " and "]) {
        let verb = if camp.len() == 1 { "calls" } else { "call" };
        account += &format!("{joint}{} {verb} {}", RankList(camp), text(camp));
    }
    let differing = |from: usize| {
        let mut ranks: Vec<usize> = camps.iter().skip(from).flatten().copied().collect();
        ranks.sort_unstable();
        ranks
    };
    if camps.len() > MOST_CAMPS {
        account += &format!(", with still other calls on {}", RankList(&differing(MOST_CAMPS)));
    }
    Discord { kind: ErrorKind::Mismatch { ranks: differing(1), account }, same_operation }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_different_calls_make_one_short_line() {
        let stance =
            |rank: i64| Stance { signature: rank.max(2), text_len: 1, ..Stance::default() };
        let stances: Vec<Stance> = (0..1000).map(stance).collect();
        assert_eq!(text_ends(&stances)[999], 4);
        assert_eq!(
            explain(&stances, b"abcd").kind.to_string(),
            "ranks 0-2 call a but rank 3 calls b and rank 4 calls c and rank 5 calls d, \
             with still other calls on ranks 6-999"
        );
    }
}
