//! Which elements a rank exchanges with each partner.

use std::collections::{BTreeMap, BTreeSet};

use rankwire_layout::{Layout, Shape};

/// A rank's side of a plan. In its layouts a byte stands for an element, so they serve any type.
///
/// A rank's roots for a partner correspond, in order, to that partner's leaves for it. A rank can be
/// its own partner. Empty layouts count as none.
#[derive(Clone, Debug, Default)]
pub struct Pattern {
    /// The length of the arrays that hold the roots.
    pub root_len: usize,
    /// The length of those that hold the leaves.
    pub leaf_len: usize,
    /// The roots, by the rank that has copies of them.
    pub roots: BTreeMap<usize, Layout>,
    /// The leaves, by the rank that has their roots.
    pub leaves: BTreeMap<usize, Layout>,
}

/// How much memory a plan moves its chunks through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffering {
    /// One array of the planned element makes one chunk for each partner.
    Whole,
    /// The same, for a plan that runs too seldom to repay the mapping of shared memory.
    Transient,
    /// A blocking exchange uses at most so many bytes, or 2 KiB for each partner if that is more.
    Bounded(usize),
}

/// The arrays that a flow starts or ends in.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Side {
    Roots,
    Leaves,
    /// One element for each entry of the roots, in the order of the partners.
    Gathered,
}

/// What a rank exchanges with one partner.
#[derive(Debug)]
pub(super) struct Part {
    pub(super) peer: usize,
    sides: [Layout; 3],
}

impl Part {
    #[inline]
    pub(super) fn side(&self, side: Side) -> &Layout {
        &self.sides[side as usize]
    }

    /// The larger of the two ways.
    pub(super) fn size(&self) -> usize {
        self.side(Side::Roots).size().max(self.side(Side::Leaves).size()) as usize
    }
}

/// A pattern that has been checked, for elements of one size. Every layout lies within the fields
/// of an array of its side's length.
#[derive(Debug)]
pub(super) struct Parts {
    pub(super) lens: [usize; 3],
    /// In the order of the partners.
    pub(super) others: Vec<Part>,
    /// This rank's own part, whose sides have one size.
    pub(super) own: Option<Part>,
    /// How many partners have a lower rank.
    pub(super) lower: usize,
}

impl Parts {
    pub(super) fn new(pattern: Pattern, rank: usize) -> Result<Self, rankwire_layout::Error> {
        let Pattern { root_len, leaf_len, mut roots, mut leaves } = pattern;
        let partners = roots.iter().chain(&leaves).filter(|(_, layout)| !layout.is_empty());
        let (mut others, mut gathered_len) = (Vec::new(), 0);
        for peer in BTreeSet::from_iter(partners.map(|(&peer, _)| peer)) {
            let [roots, leaves] = [&mut roots, &mut leaves]
                .map(|side| side.remove(&peer).unwrap_or_else(|| Layout::bytes(0)));
            roots.check_fits::<u8>(root_len)?;
            leaves.check_fits::<u8>(leaf_len)?;
            assert!(
                peer != rank || roots.size() == leaves.size(),
                "a rank copies all its own roots"
            );
            let gathered = Layout::bytes(roots.size() as usize).shifted(gathered_len as i64)?;
            gathered_len += roots.size() as usize;
            others.push(Part { peer, sides: [roots, leaves, gathered] });
        }
        let lower = others.partition_point(|part| part.peer < rank);
        let has_own = others.get(lower).is_some_and(|part| part.peer == rank);
        let own = has_own.then(|| others.remove(lower));
        Ok(Self { lens: [root_len, leaf_len, gathered_len], others, own, lower })
    }

    /// The same parts with an `element` for each byte.
    pub(super) fn of(&self, element: &Shape) -> Result<Self, rankwire_layout::Error> {
        let item = Layout::of_shape(element)?;
        let typed = |part: &Part| -> Result<Part, rankwire_layout::Error> {
            let [roots, leaves, gathered] = part.sides.each_ref().map(|side| item.at_each(side));
            Ok(Part { peer: part.peer, sides: [roots?, leaves?, gathered?] })
        };
        let others = self.others.iter().map(typed).collect::<Result<_, _>>()?;
        Ok(Self { others, own: self.own.as_ref().map(typed).transpose()?, ..*self })
    }

    /// All parts in the order of their ranks, each with the index of its link.
    pub(super) fn in_rank_order(&self) -> impl Iterator<Item = (Option<usize>, &Part)> {
        let others = || self.others.iter().enumerate().map(|(link, part)| (Some(link), part));
        let own = self.own.iter().map(|part| (None, part));
        others().take(self.lower).chain(own).chain(others().skip(self.lower))
    }
}
