//! Heads: where the bytes of a share lie.
//!
//! A head holds a *pattern*, which is what the rank's layout repeats, and the range of those repeats
//! that is in the round. A list of offsets costs more to send and rebuild than its bytes do to move,
//! and programs use the same few views again and again. So a large pattern goes to each aggregator
//! once and is remembered there, as far as a fixed allowance of memory goes. Past that, a head holds
//! the layout clipped to the round.

use std::sync::{Arc, Weak};

use rankwire_layout::{self as layout, Element, Kind, Layout, Node, Plain, as_bytes, as_bytes_mut};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::{Part, Share};

/// More than the decompositions that a simulation writes in turn.
const MOST_PATTERNS: usize = 16;
/// The memory that an aggregator gives to the patterns of all ranks, in buffers.
const ALLOWANCE: u64 = 4;
/// A pattern that takes no more bytes than this is sent with every head.
const SMALL: u64 = 1 << 10;
/// The number of a pattern that is not to be remembered.
const ONCE: u64 = u64::MAX;

/// The start of a head. The byte form of the pattern follows, unless the aggregator has it.
#[derive(Clone, Copy, Debug, Element, Plain)]
#[repr(C)]
struct Prefix {
    /// The rank's next share of this domain.
    next: Share,
    /// The offset in the file of displacement 0 of the first repeat.
    base: u64,
    /// The bytes of the repeats that come before the share.
    skip: u64,
    /// When this changes, the rank's earlier patterns are forgotten.
    generation: u64,
    pattern: u64,
}

fn split(head: &[u8]) -> (Prefix, &[u8]) {
    let (mut prefix, (start, rest)) = ([layout::zeroed()], head.split_at(size_of::<Prefix>()));
    as_bytes_mut(&mut prefix).copy_from_slice(start);
    (prefix[0], rest)
}

/// The share that a head announces.
pub(super) fn announced(head: &[u8]) -> Share {
    split(head).0.next
}

/// A client's side: which aggregators have which of its patterns.
#[derive(Debug, Default)]
pub(super) struct HeadWriter {
    generation: u64,
    patterns: Vec<Sent>,
    current: Wording,
}

/// How the heads of one exchange describe their shares.
#[derive(Debug, Default)]
enum Wording {
    /// By this byte form of a pattern.
    Small(Vec<u8>),
    /// By the number of this pattern.
    Remembered(usize, Layout),
    #[default]
    Clipped,
}

#[derive(Debug)]
struct Sent {
    /// A weak pointer keeps an address from being reused, without keeping the lists behind it.
    node: Weak<Node>,
    origin_and_extent: (i64, i64),
    footprint: u64,
    aggregators: FxHashSet<usize>,
}

impl HeadWriter {
    /// Prepares for the shares of `layout`, as one of so many `ranks`.
    pub(super) fn begin(&mut self, layout: &Layout, buffer: u64, ranks: usize) {
        let view = first_repeat(layout).unwrap_or_else(|| layout.clone());
        let (origin, node) = view.root();
        if room_after(node, SMALL).is_some() {
            self.current = Wording::Small(view.to_bytes());
            return;
        }
        let (weak, origin_and_extent) = (Arc::downgrade(node), (origin, view.extent()));
        let known =
            |sent: &Sent| sent.node.ptr_eq(&weak) && sent.origin_and_extent == origin_and_extent;
        let number = self.patterns.iter().position(known).or_else(|| {
            let allowance = ALLOWANCE * buffer / ranks as u64;
            let footprint = allowance - room_after(node, allowance)?;
            let used: u64 = self.patterns.iter().map(|sent| sent.footprint).sum();
            if used + footprint > allowance || self.patterns.len() == MOST_PATTERNS {
                self.patterns.clear();
                self.generation += 1;
            }
            let aggregators = FxHashSet::default();
            self.patterns.push(Sent { node: weak, origin_and_extent, footprint, aggregators });
            Some(self.patterns.len() - 1)
        });
        self.current = number.map_or(Wording::Clipped, |number| Wording::Remembered(number, view));
    }

    /// The head of `share`, which announces `next`.
    pub(super) fn write(
        &mut self,
        aggregator: usize,
        share: &Part,
        next: Share,
    ) -> Result<Vec<u8>, layout::Error> {
        let (pattern, skip, bytes) = match &self.current {
            Wording::Small(bytes) => (ONCE, share.stream().start, bytes.clone()),
            Wording::Remembered(number, view) => {
                let fresh = self.patterns[*number].aggregators.insert(aggregator);
                let bytes = if fresh { view.to_bytes() } else { Vec::new() };
                (*number as u64, share.stream().start, bytes)
            }
            Wording::Clipped => (ONCE, 0, share.layout().clip(share.stream())?.to_bytes()),
        };
        let prefix =
            Prefix { next, base: share.base(), skip, generation: self.generation, pattern };
        Ok([as_bytes(&[prefix]), &bytes].concat())
    }
}

/// What `layout` repeats, with the distance between the repeats as its extent, unless the extent
/// of all repeats would overflow.
fn first_repeat(layout: &Layout) -> Option<Layout> {
    let Kind::Repeat { count, stride, child } = layout.root().1.kind() else { return None };
    stride.checked_mul(*count as i64)?;
    layout.clip(0..child.size()).and_then(|first| first.resized(0, *stride)).ok()
}

/// What is left of `room` bytes after a copy of `node`, unless that does not fit.
fn room_after(node: &Node, room: u64) -> Option<u64> {
    let take = |words: usize| room.checked_sub((size_of::<Node>() + 8 * words) as u64);
    match node.kind() {
        Kind::Run => take(0),
        Kind::Repeat { child, .. } => room_after(child, take(0)?),
        Kind::List { offsets, child } => room_after(child, take(offsets.len())?),
        Kind::Runs { offsets, .. } => take(2 * offsets.len()),
        Kind::Sequence { children, .. } => children
            .iter()
            .try_fold(take(3 * children.len())?, |room, child| room_after(child, room)),
    }
}

/// An aggregator's side: the patterns of each rank, after their generation.
#[derive(Debug, Default)]
pub(super) struct HeadReader(FxHashMap<usize, (u64, FxHashMap<u64, Layout>)>);

impl HeadReader {
    /// The share of `len` bytes that a head describes. It must see all of a rank's heads, in order.
    pub(super) fn read(
        &mut self,
        rank: usize,
        head: &[u8],
        len: u64,
    ) -> Result<Part, layout::Error> {
        let (Prefix { base, skip, generation, pattern, .. }, bytes) = split(head);
        let repeat = |pattern: &Layout| {
            let repeats = pattern.contiguous((skip + len).div_ceil(pattern.size()) as usize)?;
            Ok(Part::new(repeats, base, skip..skip + len))
        };
        if pattern == ONCE {
            return repeat(&Layout::from_bytes(bytes)?);
        }
        let (known, patterns) = self.0.entry(rank).or_default();
        if std::mem::replace(known, generation) != generation {
            patterns.clear();
        }
        if !bytes.is_empty() {
            patterns.insert(pattern, Layout::from_bytes(bytes)?);
        }
        repeat(&patterns[&pattern])
    }
}
