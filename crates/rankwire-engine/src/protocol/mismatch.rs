//! Wording a failed agreement, in the same way on every member and briefly for any group size.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::proposal::{Proposal, hash};
use crate::error::ErrorKind;
use crate::rank_list::RankList;

/// The different calls that an error spells out.
const MOST_CALLS: usize = 4;
const LONGEST_TEXT: usize = 4096;

/// Why an agreement failed.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Rejection {
    pub(crate) kind: ErrorKind,
    pub(crate) same_operation: bool,
    /// If all made the same call, the error code of the lowest rank that failed.
    pub(crate) code: Option<u32>,
}

/// What a member tells all others about its proposal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    signature: u64,
    operation: u64,
    code: Option<u32>,
    text_len: usize,
}

impl Summary {
    pub(super) const WORDS: usize = 4;

    pub(super) fn of(proposal: &Proposal<'_>, text: &str) -> Self {
        Self {
            signature: proposal.signature(),
            operation: hash(0, proposal.operation),
            code: proposal.terms.err().map(|error| error.code),
            text_len: text.len(),
        }
    }

    pub(super) fn to_words(self) -> [u64; Self::WORDS] {
        [
            self.signature,
            self.operation,
            self.code.map_or(u64::MAX, u64::from),
            self.text_len as u64,
        ]
    }

    pub(super) fn from_words(&[signature, operation, code, len]: &[u64; Self::WORDS]) -> Self {
        Self { signature, operation, code: code.try_into().ok(), text_len: len as usize }
    }
}

/// What a member would say: its call if the calls differ, and else its error.
pub(super) fn text_of(proposal: &Proposal<'_>, calls_differ: bool) -> String {
    let mut text = match proposal.terms {
        Err(error) if !calls_differ => error.text.to_owned(),
        _ => proposal.to_string(),
    };
    if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
        text.replace_range(end.., "...");
    }
    text
}

/// The ranks that make each call, the most common call first. If all make the same, the one list
/// is the ranks that failed.
fn callers(summaries: &[Summary]) -> Vec<Vec<usize>> {
    let mut by_call: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    for (rank, summary) in summaries.iter().enumerate() {
        by_call.entry(summary.signature).or_default().push(rank);
    }
    let mut callers: Vec<Vec<usize>> = by_call.into_values().collect();
    callers.sort_by_key(|ranks| (std::cmp::Reverse(ranks.len()), ranks[0]));
    if let [all] = &mut callers[..] {
        all.retain(|&rank| summaries[rank].code.is_some());
    }
    callers
}

/// Where each member's text lies in the gathered bytes. Only the lowest rank of a call sends one.
pub(super) fn text_places(summaries: &[Summary]) -> Vec<Range<usize>> {
    let senders: Vec<usize> =
        callers(summaries).iter().take(MOST_CALLS).map(|ranks| ranks[0]).collect();
    let mut end = 0;
    let place = |(rank, summary): (usize, &Summary)| {
        let start = end;
        end += if senders.contains(&rank) { summary.text_len } else { 0 };
        start..end
    };
    summaries.iter().enumerate().map(place).collect()
}

pub(super) fn explain(summaries: &[Summary], texts: &[u8]) -> Rejection {
    let (callers, places) = (callers(summaries), text_places(summaries));
    let text = |ranks: &[usize]| String::from_utf8_lossy(&texts[places[ranks[0]].clone()]);
    let same_operation = summaries.iter().all(|other| other.operation == summaries[0].operation);
    if let [failed] = &callers[..] {
        let kind = ErrorKind::Failed { ranks: failed.clone(), cause: text(failed).into_owned() };
        return Rejection { kind, same_operation, code: summaries[failed[0]].code };
    }
    let mut account = String::new();
    for (ranks, joint) in callers.iter().take(MOST_CALLS).zip(["", " but ", " and ", " and "]) {
        let verb = if ranks.len() == 1 { "calls" } else { "call" };
        account += &format!("{joint}{} {verb} {}", RankList(ranks), text(ranks));
    }
    let differing = |from: usize| {
        let mut ranks: Vec<usize> = callers.iter().skip(from).flatten().copied().collect();
        ranks.sort_unstable();
        ranks
    };
    if callers.len() > MOST_CALLS {
        account += &format!(", with still other calls on {}", RankList(&differing(MOST_CALLS)));
    }
    let kind = ErrorKind::Mismatch { ranks: differing(1), account };
    Rejection { kind, same_operation, code: None }
}
