//! Finding the owners of ids, in a directory that is spread over the ranks.
//!
//! ```text
//! owner                       keeper of the id                     asker
//!   |------- id, its slot ---------->|<------------- id -------------|
//!   |<======== agreement: each id has one owner, or an error =======>|
//!   |                                |------ owner, its slot ------->|
//!   |<------------------ the slots to send, in order ----------------|
//! ```

use std::collections::BTreeMap;

use rankwire_engine::{Error, Mail, Op, Pattern, Planner, Reduction};
use rankwire_layout::Layout;

/// Consecutive ids have one keeper, and a rank's share of the ids makes about so many such ranges.
/// So keepers have even loads, and a rank whose ids are consecutive talks to only a few.
const RANGES_PER_RANK: u64 = 8;

/// An id, and its place in a rank's array.
pub(crate) type Entry = (u64, usize);

/// The slots that a rank exchanges with each other rank, or with itself.
#[derive(Debug, Default)]
pub(crate) struct Routes {
    /// The owned slots that each rank has copies of, in ascending order.
    pub(crate) roots: BTreeMap<usize, Vec<usize>>,
    /// The slots that are copies of each rank's, in the order of those.
    pub(crate) leaves: BTreeMap<usize, Vec<usize>>,
}

impl Routes {
    /// Pairs each of the `wanted` entries with the `owned` one that has its id, on any rank.
    /// Collective. An error calls an id by this `noun`.
    pub(crate) fn find(
        planner: &Planner,
        noun: &str,
        owned: impl ExactSizeIterator<Item = Entry>,
        mut wanted: Vec<Entry>,
    ) -> Result<Self, Error> {
        let (operation, mut total) = (planner.operation()?, [owned.len() as u64]);
        let size = operation.size() as u64;
        operation.reduce(Reduction::ToAll, &mut total, Op::Sum)?;
        let shift = (total[0] / size / RANGES_PER_RANK).max(1).ilog2();
        let keeper = |id: u64| {
            let hash = (id >> shift).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            ((u128::from(hash) * u128::from(size)) >> u64::BITS) as usize
        };

        // A message is the number of claims, each claim's id and slot, and then the questions.
        let mut mail = Mail::new();
        for (id, slot) in owned {
            let words = mail.entry(keeper(id)).or_insert_with(|| vec![0]);
            words[0] += 1;
            words.extend([id, slot as u64]);
        }
        wanted.sort_unstable_by_key(|&(id, slot)| (keeper(id), id, slot));
        let questions = || wanted.chunk_by(|left, right| left.0 == right.0);
        for &(id, _) in questions().map(|copies| &copies[0]) {
            mail.entry(keeper(id)).or_insert_with(|| vec![0]).push(id);
        }
        let answers = answer(noun, planner.deliver(mail)?);
        let answers = planner.deliver(planner.agree(answers)?)?;

        let mut pairs: BTreeMap<usize, Vec<(u64, usize)>> = BTreeMap::new();
        let answers = answers.values().flat_map(|words| words.as_chunks().0);
        for (copies, &[owner, root]) in questions().zip(answers) {
            let leaves = copies.iter().map(|&(_, leaf)| (root, leaf));
            pairs.entry(owner as usize).or_default().extend(leaves);
        }
        let (mut routes, mut requests) = (Self::default(), Mail::new());
        for (owner, mut pairs) in pairs {
            pairs.sort_unstable();
            let (roots, leaves) = pairs.into_iter().unzip();
            requests.insert(owner, roots);
            routes.leaves.insert(owner, leaves);
        }
        for (asker, roots) in planner.deliver(requests)? {
            routes.roots.insert(asker, roots.into_iter().map(|slot| slot as usize).collect());
        }
        Ok(routes)
    }

    /// The pattern for arrays of these lengths.
    pub(crate) fn pattern(
        &self,
        root_len: usize,
        leaf_len: usize,
    ) -> Result<Pattern, rankwire_layout::Error> {
        let listed = |(&rank, slots): (&usize, &Vec<usize>)| {
            Ok((rank, Layout::bytes(1).hindexed_block(1, slots.iter().map(|&slot| slot as i64))?))
        };
        let [roots, leaves] = [&self.roots, &self.leaves]
            .map(|side| side.iter().map(listed).collect::<Result<_, rankwire_layout::Error>>());
        Ok(Pattern { root_len, leaf_len, roots: roots?, leaves: leaves? })
    }

    /// The owned slot of each copy, in the order of the ranks that have the copies.
    pub(crate) fn all_roots(&self) -> impl Iterator<Item = usize> {
        self.roots.values().flatten().copied()
    }
}

/// What a keeper says to the mail that it has `heard`: the owner and its slot, for each question.
fn answer(noun: &str, heard: Mail) -> Result<Mail, String> {
    let messages =
        || heard.iter().map(|(&rank, words)| (rank, words[1..].split_at(2 * words[0] as usize)));
    let mut claims: Vec<[u64; 3]> = Vec::new();
    for (rank, (own, _)) in messages() {
        claims.extend(own.as_chunks().0.iter().map(|&[id, slot]| [id, rank as u64, slot]));
    }
    claims.sort_unstable();
    if let Some(&[[id, first, _], [_, second, _]]) =
        claims.windows(2).find(|two| two[0][0] == two[1][0])
    {
        return Err(format!("{noun} {id} is owned twice: by rank {first} and by rank {second}"));
    }
    let mut answers = Mail::new();
    for (rank, (_, questions)) in messages() {
        for id in questions {
            let at = claims.binary_search_by_key(id, |claim| claim[0]);
            let at = at.map_err(|_| format!("nobody owns {noun} {id}, which rank {rank} needs"))?;
            answers.entry(rank).or_default().extend(&claims[at][1..]);
        }
    }
    Ok(answers)
}
