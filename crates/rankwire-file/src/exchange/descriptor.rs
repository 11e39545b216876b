//! Descriptors: the messages that tell an aggregator where the bytes of a share lie in the file.
//!
//! A descriptor holds a *pattern*, which is what the rank's file layout repeats (the filetype, in
//! MPI's terms), and where the share starts in those repeats. A list of offsets costs more to send
//! and rebuild than its bytes do to move, and programs use the same few views again and again. So a
//! large pattern goes to each aggregator once and is cached there, within a fixed memory budget. If
//! it exceeds the budget, each descriptor holds the layout clipped to its share.

use std::sync::{Arc, Weak};

use rankwire_layout::{self as layout, Element, Kind, Layout, Node, Plain, as_bytes, as_bytes_mut};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::{FilePart, Share};

/// The most cached patterns of one rank: more than the decompositions of a typical simulation.
const MOST_PATTERNS: usize = 16;
/// An aggregator's memory for the cached patterns of all ranks, in collective buffers.
const CACHE_BUDGET: u64 = 4;
/// A pattern that takes no more bytes than this is sent with every descriptor.
const LARGEST_INLINE: u64 = 1 << 10;
/// The id of a pattern that is not to be cached.
const UNCACHED: u64 = u64::MAX;

/// The start of a descriptor. The encoded pattern follows, unless the aggregator has cached it.
#[derive(Clone, Copy, Debug, Element, Plain)]
#[repr(C)]
struct DescriptorHeader {
    /// The rank's next share of this domain.
    next: Share,
    /// The offset in the file of displacement 0 of the first repeat.
    base: u64,
    /// The bytes of the repeats that come before the share.
    skip: u64,
    /// When this changes, the aggregator drops the patterns that it has cached for the rank.
    generation: u64,
    /// The pattern's id in the cache, or [`UNCACHED`].
    pattern: u64,
}

fn split(descriptor: &[u8]) -> (DescriptorHeader, &[u8]) {
    let (mut header, (start, rest)) =
        ([layout::zeroed()], descriptor.split_at(size_of::<DescriptorHeader>()));
    as_bytes_mut(&mut header).copy_from_slice(start);
    (header[0], rest)
}

/// The sender's next share of the domain, which a descriptor announces.
pub(super) fn next_share(descriptor: &[u8]) -> Share {
    split(descriptor).0.next
}

/// Encodes a client's descriptors, and tracks which aggregators have cached which patterns.
#[derive(Debug, Default)]
pub(super) struct DescriptorEncoder {
    generation: u64,
    patterns: Vec<CachedPattern>,
    current: Encoding,
}

/// How the descriptors of one exchange describe their shares.
#[derive(Debug, Default)]
enum Encoding {
    /// Every descriptor carries this encoded pattern.
    Inline(Vec<u8>),
    /// Descriptors name the pattern by `id`. Only the first to each aggregator carries it.
    Cached { id: usize, view: Layout },
    /// Every descriptor carries the layout, clipped to its share.
    #[default]
    Clipped,
}

#[derive(Debug)]
struct CachedPattern {
    /// Compared by address. A weak pointer reserves the address, but not the node's offset lists.
    node: Weak<Node>,
    origin_and_extent: (i64, i64),
    footprint: u64,
    aggregators: FxHashSet<usize>,
}

impl DescriptorEncoder {
    /// Chooses the encoding for the shares of `layout`. All `ranks` divide the cache evenly.
    pub(super) fn begin(&mut self, layout: &Layout, buffer: u64, ranks: usize) {
        let view = first_repeat(layout).unwrap_or_else(|| layout.clone());
        let (origin, node) = view.root();
        if room_after(node, LARGEST_INLINE).is_some() {
            self.current = Encoding::Inline(view.to_bytes());
            return;
        }
        let (weak, origin_and_extent) = (Arc::downgrade(node), (origin, view.extent()));
        let known = |cached: &CachedPattern| {
            cached.node.ptr_eq(&weak) && cached.origin_and_extent == origin_and_extent
        };
        let id = self.patterns.iter().position(known).or_else(|| {
            let budget = CACHE_BUDGET * buffer / ranks as u64;
            let footprint = budget - room_after(node, budget)?;
            let used: u64 = self.patterns.iter().map(|cached| cached.footprint).sum();
            if used + footprint > budget || self.patterns.len() == MOST_PATTERNS {
                self.patterns.clear();
                self.generation += 1;
            }
            let aggregators = FxHashSet::default();
            self.patterns.push(CachedPattern {
                node: weak,
                origin_and_extent,
                footprint,
                aggregators,
            });
            Some(self.patterns.len() - 1)
        });
        self.current = id.map_or(Encoding::Clipped, |id| Encoding::Cached { id, view });
    }

    /// The descriptor of `share`, which announces `next`.
    pub(super) fn encode(
        &mut self,
        aggregator: usize,
        share: &FilePart,
        next: Share,
    ) -> Result<Vec<u8>, layout::Error> {
        let (pattern, skip, bytes) = match &self.current {
            Encoding::Inline(bytes) => (UNCACHED, share.stream().start, bytes.clone()),
            Encoding::Cached { id, view } => {
                let fresh = self.patterns[*id].aggregators.insert(aggregator);
                let bytes = if fresh { view.to_bytes() } else { Vec::new() };
                (*id as u64, share.stream().start, bytes)
            }
            Encoding::Clipped => (UNCACHED, 0, share.layout().clip(share.stream())?.to_bytes()),
        };
        let header = DescriptorHeader {
            next,
            base: share.base(),
            skip,
            generation: self.generation,
            pattern,
        };
        Ok([as_bytes(&[header]), &bytes].concat())
    }
}

/// The pattern that `layout` repeats, resized so that its extent is the stride. It is `None` if
/// the layout is no repeat, or the extent of all repeats would overflow.
fn first_repeat(layout: &Layout) -> Option<Layout> {
    let Kind::Repeat { count, stride, child } = layout.root().1.kind() else { return None };
    stride.checked_mul(*count as i64)?;
    layout.clip(0..child.size()).and_then(|first| first.resized(0, *stride)).ok()
}

/// `room` less the bytes that a copy of `node` takes in memory, or `None` if it does not fit.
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

/// The patterns that an aggregator has cached for one rank, by id.
#[derive(Debug, Default)]
struct PatternCache {
    generation: u64,
    patterns: FxHashMap<u64, Layout>,
}

/// Decodes descriptors at an aggregator, with a cache for each rank.
#[derive(Debug, Default)]
pub(super) struct DescriptorDecoder(FxHashMap<usize, PatternCache>);

impl DescriptorDecoder {
    /// Decodes a share of `len` bytes. Each rank's descriptors must all be decoded, in order.
    pub(super) fn decode(
        &mut self,
        rank: usize,
        descriptor: &[u8],
        len: u64,
    ) -> Result<FilePart, layout::Error> {
        let (DescriptorHeader { base, skip, generation, pattern, .. }, bytes) = split(descriptor);
        let repeat = |pattern: &Layout| {
            let repeats = pattern.contiguous((skip + len).div_ceil(pattern.size()) as usize)?;
            Ok(FilePart::new(repeats, base, skip..skip + len))
        };
        if pattern == UNCACHED {
            return repeat(&Layout::from_bytes(bytes)?);
        }
        let PatternCache { generation: known, patterns } = self.0.entry(rank).or_default();
        if std::mem::replace(known, generation) != generation {
            patterns.clear();
        }
        if !bytes.is_empty() {
            patterns.insert(pattern, Layout::from_bytes(bytes)?);
        }
        repeat(&patterns[&pattern])
    }
}
