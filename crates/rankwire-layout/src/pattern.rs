//! What exchange plans need of layouts: patterns that serve any element, and a fast walk over runs.

use std::ops::Range;

use crate::Layout;
use crate::error::Result;
use crate::tree::{Kind, Node};

#[doc(hidden)]
impl Layout {
    /// This layout at each place of a `pattern`, in which a byte stands for one item.
    pub fn at_each(&self, pattern: &Self) -> Result<Self> {
        self.at_node(&pattern.tree.node)?.shifted(self.items(pattern.tree.origin)?)
    }

    fn at_node(&self, node: &Node) -> Result<Self> {
        let in_bytes = |offsets: &[i64]| -> Result<Vec<i64>> {
            offsets.iter().map(|&offset| self.items(offset)).collect()
        };
        match &node.kind {
            Kind::Run => self.contiguous(node.size() as usize),
            Kind::Repeat { count, stride, child } => {
                self.at_node(child)?.hvector(*count as usize, 1, self.items(*stride)?)
            }
            Kind::List { offsets, child } => {
                self.at_node(child)?.hindexed_block(1, in_bytes(offsets)?)
            }
            Kind::Runs { offsets, starts } => {
                let lens = starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize);
                self.indexed(offsets.iter().copied().zip(lens))
            }
            Kind::Sequence { offsets, children, .. } => {
                let children = children.iter().map(|child| self.at_node(child));
                let children: Vec<Self> = children.collect::<Result<_>>()?;
                Self::structure(in_bytes(offsets)?.into_iter().zip(children))
            }
        }
    }

    /// Gives `visit` the displacement and the size of each run in `range` of the stream, in order.
    /// Unlike the pieces of a cursor, runs may touch.
    #[inline]
    pub fn for_each_run(&self, range: Range<u64>, mut visit: impl FnMut(i64, usize)) {
        let range = range.start..range.end.min(self.size());
        if !range.is_empty() {
            runs(&self.tree.node, self.tree.origin, range, &mut visit);
        }
    }
}

fn runs<F: FnMut(i64, usize)>(node: &Node, first: i64, range: Range<u64>, visit: &mut F) {
    let share_of = |index: u64, visit: &mut F| {
        let part = node.part(index);
        let (first, share) = (first + part.offset, part.share(&range));
        match part.inner {
            Some(inner) => runs(inner, first, share, visit),
            None => visit(first + share.start as i64, (share.end - share.start) as usize),
        }
    };
    // Only the first and the last part can be cut.
    let mut whole = node.covering(&range);
    let (head, tail) = (whole.next(), whole.next_back());
    head.into_iter().for_each(|index| share_of(index, visit));
    match &node.kind {
        Kind::Repeat { stride, child, .. } if child.is_run() => {
            let size = child.size() as usize;
            whole.for_each(|index| visit(first + index as i64 * stride, size));
        }
        Kind::List { offsets, child } if child.is_run() => {
            let (offsets, size) =
                (&offsets[whole.start as usize..whole.end as usize], child.size());
            offsets.iter().for_each(|offset| visit(first + offset, size as usize));
        }
        _ => whole.for_each(|index| share_of(index, visit)),
    }
    tail.into_iter().for_each(|index| share_of(index, visit));
}
