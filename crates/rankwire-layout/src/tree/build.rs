//! Building trees in normal form: what can be merged is merged, and what is regular is a repeat.

use std::sync::{Arc, OnceLock};

use super::{Kind, Node, Summary};
use crate::error::{Error, MAX_DEPTH, Result, narrow};

/// A list of runs keeps equal lengths, which copy without a branch, unless merging its neighbours
/// leaves fewer than one in this many.
const MERGE_GAIN: u64 = 8;

/// A sequence takes in the parts of a member that has no more than this many.
const INLINE_PARTS: u64 = 8;

/// A node, and the displacement of its first byte. Every byte's displacement fits in an `i64`.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub(crate) origin: i64,
    pub(crate) node: Arc<Node>,
}

impl Tree {
    pub(crate) fn empty() -> Self {
        Self { origin: 0, node: Node::new(Kind::Run, Summary::run(0), 0) }
    }

    pub(crate) fn run(origin: i64, size: u64) -> Result<Self> {
        narrow(size)?;
        Self::at(origin, Node::new(Kind::Run, Summary::run(size), 0))
    }

    pub(crate) fn at(origin: i64, node: Arc<Node>) -> Result<Self> {
        Self { origin: 0, node }.shifted(origin)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.node.size() == 0
    }

    pub(crate) fn shifted(self, by: i64) -> Result<Self> {
        if self.is_empty() {
            return Ok(self);
        }
        let origin = i128::from(self.origin) + i128::from(by);
        narrow(origin + i128::from(self.node.summary.low))?;
        narrow(origin + i128::from(self.node.summary.high))?;
        Ok(Self { origin: origin as i64, node: self.node })
    }

    /// This tree `count` times, `stride` bytes apart.
    pub(crate) fn repeat(&self, count: u64, stride: i64) -> Result<Self> {
        if count == 0 || self.is_empty() {
            return Ok(Self::empty());
        } else if count == 1 {
            return Ok(self.clone());
        }
        let size = narrow(u128::from(count) * u128::from(self.node.size()))? as u64;
        let (count, stride, child) = match &self.node.kind {
            Kind::Run if stride == self.node.summary.end => return Self::run(self.origin, size),
            Kind::Repeat { count: inner, stride: step, child }
                if step.checked_mul(*inner as i64) == Some(stride) =>
            {
                (count * inner, *step, child)
            }
            _ => (count, stride, &self.node),
        };
        let summary = child.summary.repeat(count, stride)?;
        let kind = Kind::Repeat { count, stride, child: child.clone() };
        Self::at(self.origin, Node::new(kind, summary, above(child)?))
    }

    /// This tree moved by each of `offsets`.
    pub(crate) fn list(&self, mut offsets: Vec<i64>) -> Result<Self> {
        let Some(&first) = offsets.first().filter(|_| !self.is_empty()) else {
            return Ok(Self::empty());
        };
        let head = self.clone().shifted(first)?;
        rebase(&mut offsets)?;
        let count = offsets.len() as u64;
        let stride = offsets.get(1).copied().unwrap_or(0);
        if offsets.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(stride)) {
            return head.repeat(count, stride);
        }
        let each = self.node.summary;
        let summary = offsets[1..].iter().try_fold(each, |sum, &offset| sum.then(offset, &each))?;
        if self.node.is_run() && summary.pieces <= count / MERGE_GAIN {
            let mut runs = Runs::default();
            offsets.iter().try_for_each(|&offset| runs.push(offset, each.size))?;
            return runs.finish()?.shifted(head.origin);
        }
        let kind = Kind::List { offsets: offsets.into(), child: head.node };
        Self::at(head.origin, Node::new(kind, summary, above(&self.node)?))
    }

    /// One tree after the other.
    pub(crate) fn sequence(members: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        let mut trees = Vec::new();
        for member in members {
            trees.extend(Some(member?).filter(|tree| !tree.is_empty()));
        }
        if let Some(first) = trees.first()
            && trees.iter().all(|tree| Arc::ptr_eq(&tree.node, &first.node))
        {
            let offsets =
                trees.iter().map(|tree| narrow(i128::from(tree.origin) - i128::from(first.origin)));
            return first.list(offsets.collect::<Result<_>>()?);
        }
        let mut sequence = Sequence::default();
        trees.into_iter().try_for_each(|tree| sequence.push(tree))?;
        sequence.finish()
    }
}

/// Collects runs, and merges those that touch.
#[derive(Default)]
pub(crate) struct Runs {
    offsets: Vec<i64>,
    starts: Vec<u64>,
    size: u64,
    end: Option<i64>,
}

impl Runs {
    #[inline]
    pub(crate) fn push(&mut self, offset: i64, size: u64) -> Result<()> {
        if size > 0 {
            if self.end != Some(offset) {
                self.offsets.push(offset);
                self.starts.push(self.size);
            }
            self.end = Some(narrow(i128::from(offset) + i128::from(size))?);
            self.size = narrow(u128::from(self.size) + u128::from(size))? as u64;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Tree> {
        let Self { mut offsets, mut starts, size, .. } = self;
        let Some(&origin) = offsets.first() else { return Ok(Tree::empty()) };
        starts.push(size);
        let sizes = || starts.windows(2).map(|pair| pair[1] - pair[0]);
        if sizes().all(|size| size == starts[1]) {
            return Tree::run(0, starts[1])?.list(offsets);
        }
        rebase(&mut offsets)?;
        let summary = offsets
            .iter()
            .zip(sizes())
            .skip(1)
            .try_fold(Summary::run(starts[1]), |sum, (&offset, size)| {
                sum.then(offset, &Summary::run(size))
            })?;
        let kind = Kind::Runs { offsets: offsets.into(), starts: starts.into() };
        Tree::at(origin, Node::new(kind, summary, 1))
    }
}

/// Collects trees, and gathers each stretch of runs among them in one node.
#[derive(Default)]
struct Sequence {
    members: Vec<Tree>,
    runs: Runs,
}

impl Sequence {
    fn push(&mut self, tree: Tree) -> Result<()> {
        let node = &tree.node;
        let inline = node.depth <= 1 || matches!(node.kind, Kind::Sequence { .. });
        if !inline || node.parts() > INLINE_PARTS {
            return self.push_whole(tree);
        }
        (0..node.parts()).map(|index| node.part(index)).try_for_each(|part| {
            let origin = tree.origin + part.offset;
            match part.inner {
                Some(inner) => self.push_whole(Tree { origin, node: inner.clone() }),
                None => self.runs.push(origin, part.size),
            }
        })
    }

    fn push_whole(&mut self, tree: Tree) -> Result<()> {
        self.close_runs()?;
        self.members.push(tree);
        Ok(())
    }

    fn close_runs(&mut self) -> Result<()> {
        if self.runs.size > 0 {
            self.members.push(std::mem::take(&mut self.runs).finish()?);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Tree> {
        self.close_runs()?;
        if self.members.len() < 2 {
            return Ok(self.members.pop().unwrap_or_else(Tree::empty));
        }
        let (mut offsets, children): (Vec<i64>, Vec<Arc<Node>>) =
            self.members.into_iter().map(|tree| (tree.origin, tree.node)).unzip();
        let origin = offsets[0];
        rebase(&mut offsets)?;
        let (mut summary, mut depth) = (children[0].summary, above(&children[0])?);
        let mut starts = vec![0, summary.size];
        for (&offset, child) in offsets.iter().zip(&children).skip(1) {
            summary = summary.then(offset, &child.summary)?;
            depth = depth.max(above(child)?);
            starts.push(summary.size);
        }
        let (offsets, starts, children) = (offsets.into(), starts.into(), children.into());
        Tree::at(origin, Node::new(Kind::Sequence { offsets, starts, children }, summary, depth))
    }
}

impl Node {
    fn new(kind: Kind, summary: Summary, depth: usize) -> Arc<Self> {
        let mut node = Self { kind, summary, depth, mask: 0, marks: OnceLock::new() };
        if summary.ascending && (1..=64).contains(&summary.high) {
            node.mask = (0..node.parts()).map(|index| node.part(index)).fold(0, |mask, part| {
                let run = u64::MAX >> (64 - part.size);
                mask | part.inner.map_or(run, |inner| inner.mask) << part.offset
            });
        }
        Arc::new(node)
    }
}

/// The depth of a parent of `child`.
fn above(child: &Node) -> Result<usize> {
    if child.depth < MAX_DEPTH { Ok(child.depth + 1) } else { Err(Error::TooDeep) }
}

/// Counts `offsets` from the first of them.
fn rebase(offsets: &mut [i64]) -> Result<()> {
    let first = offsets[0];
    for offset in offsets {
        *offset = narrow(i128::from(*offset) - i128::from(first))?;
    }
    Ok(())
}
