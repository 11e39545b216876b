//! The normal form of a layout: a tree of five kinds of node.
//!
//! The first byte of every node's stream is at offset 0, so each offset in a tree is the distance
//! between two bytes that the layout covers. Building checks that the widest such distance fits
//! in an `i64`, and nothing that walks a tree needs to check for overflow again.

mod build;
mod clip;
mod search;
mod summary;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub(crate) use build::{Runs, Tree};
pub(crate) use summary::Summary;

/// A part of a layout. Only the root of an empty layout has no bytes.
#[derive(Debug)]
pub struct Node {
    pub(crate) kind: Kind,
    pub(crate) summary: Summary,
    /// The levels below this one.
    pub(crate) depth: usize,
    /// A bit for each offset that it covers, if it ascends within 64 bytes, or else 0.
    pub(crate) mask: u64,
    /// The index of the piece in which every `search::MARK`th part starts.
    marks: OnceLock<Box<[u64]>>,
}

/// How a node is put together. All but a run have two or more parts, the first at offset 0.
#[derive(Debug)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Kind {
    /// Consecutive bytes.
    Run,
    /// `count` times `child`, `stride` bytes apart.
    Repeat { count: u64, stride: i64, child: Arc<Node> },
    /// `child` at each of `offsets`.
    List { offsets: Box<[i64]>, child: Arc<Node> },
    /// At `offsets[i]`, the bytes `starts[i]..starts[i + 1]` of the stream.
    Runs { offsets: Box<[i64]>, starts: Box<[u64]> },
    /// At `offsets[i]`, `children[i]`, which holds the bytes `starts[i]..starts[i + 1]`.
    Sequence { offsets: Box<[i64]>, starts: Box<[u64]>, children: Box<[Arc<Node>]> },
}

/// One of the parts of a node.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    /// Where its first byte is.
    pub(crate) offset: i64,
    /// Where it starts in the node's stream.
    pub(crate) start: u64,
    pub(crate) size: u64,
    /// What is in it, unless that is a run.
    pub(crate) inner: Option<&'a Arc<Node>>,
}

impl Part<'_> {
    pub(crate) fn summary(&self) -> Summary {
        self.inner.map_or(Summary::run(self.size), |node| node.summary)
    }

    /// What this part holds of `range` of its node's stream, as a range of its own stream.
    pub(crate) fn share(&self, range: &Range<u64>) -> Range<u64> {
        range.start.saturating_sub(self.start)..(range.end - self.start).min(self.size)
    }
}

impl Node {
    /// How it is put together.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The bytes in its stream.
    #[inline]
    pub fn size(&self) -> u64 {
        self.summary.size
    }

    /// The offsets that it reaches.
    pub fn true_bounds(&self) -> Range<i64> {
        self.summary.low..self.summary.high
    }

    #[inline]
    pub(crate) fn is_run(&self) -> bool {
        matches!(self.kind, Kind::Run)
    }

    /// The number of its parts. A run is its own only part.
    #[inline]
    pub(crate) fn parts(&self) -> u64 {
        match &self.kind {
            Kind::Run => 1,
            Kind::Repeat { count, .. } => *count,
            Kind::List { offsets, .. }
            | Kind::Runs { offsets, .. }
            | Kind::Sequence { offsets, .. } => offsets.len() as u64,
        }
    }

    #[inline]
    pub(crate) fn part(&self, index: u64) -> Part<'_> {
        let at = index as usize;
        let (offset, start, size, child) = match &self.kind {
            Kind::Run => (0, 0, self.size(), None),
            Kind::Repeat { stride, child, .. } => {
                (index as i64 * stride, index * child.size(), child.size(), Some(child))
            }
            Kind::List { offsets, child } => {
                (offsets[at], index * child.size(), child.size(), Some(child))
            }
            Kind::Runs { offsets, starts } => {
                (offsets[at], starts[at], starts[at + 1] - starts[at], None)
            }
            Kind::Sequence { offsets, starts, children } => {
                (offsets[at], starts[at], children[at].size(), Some(&children[at]))
            }
        };
        Part { offset, start, size, inner: child.filter(|child| !child.is_run()) }
    }

    /// The index of the part that holds the byte at `position` of the stream.
    #[inline]
    pub(crate) fn locate(&self, position: u64) -> u64 {
        match &self.kind {
            Kind::Run => 0,
            Kind::Repeat { child, .. } | Kind::List { child, .. } => position / child.size(),
            Kind::Runs { starts, .. } | Kind::Sequence { starts, .. } => {
                starts.partition_point(|&start| start <= position) as u64 - 1
            }
        }
    }

    /// The indices of the parts that hold `range`, which is not empty.
    pub(crate) fn covering(&self, range: &Range<u64>) -> Range<u64> {
        self.locate(range.start)..self.locate(range.end - 1) + 1
    }

    /// Goes down to the run that holds the byte at `position`.
    #[inline]
    pub(crate) fn descend(&self, mut position: u64) -> Spot<'_> {
        let (mut node, mut base) = (self, 0);
        loop {
            let index = node.locate(position);
            let part = node.part(index);
            position -= part.start;
            match part.inner {
                Some(inner) => (node, base) = (inner, base + part.offset),
                None => {
                    let offset = base + part.offset + position as i64;
                    let left = part.size - position;
                    return Spot { node, base, index, offset, left };
                }
            }
        }
    }
}

/// A byte of a stream, and the run that holds it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot<'a> {
    /// The lowest node that has the run as a part.
    pub(crate) node: &'a Node,
    /// Where that node is.
    pub(crate) base: i64,
    /// Which part it is.
    pub(crate) index: u64,
    /// Where the byte is.
    pub(crate) offset: i64,
    /// The bytes from it to the end of the run.
    pub(crate) left: u64,
}

impl Spot<'_> {
    /// The start of the next part of the same node, if there is one and it is a run.
    #[inline]
    pub(crate) fn next_run(&self) -> Option<Self> {
        let index = self.index + 1;
        let part = (index < self.node.parts()).then(|| self.node.part(index))?;
        let offset = self.base + part.offset;
        part.inner.is_none().then_some(Self { index, offset, left: part.size, ..*self })
    }
}
