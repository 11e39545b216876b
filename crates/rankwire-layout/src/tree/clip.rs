//! Cutting a tree down to a range of its stream.

use std::ops::Range;
use std::sync::Arc;

use super::{Kind, Node, Runs, Tree};
use crate::error::Result;

impl Node {
    /// The bytes `range` of the stream, which is not empty, at their offsets.
    pub(crate) fn clip(self: &Arc<Self>, range: Range<u64>) -> Result<Tree> {
        if range == (0..self.size()) {
            return Tree::at(0, self.clone());
        }
        let mut parts = self.covering(&range);
        let clip_part = |index: u64| {
            let part = self.part(index);
            let share = part.share(&range);
            match part.inner {
                Some(inner) => inner.clip(share)?.shifted(part.offset),
                None => Tree::run(part.offset + share.start as i64, share.end - share.start),
            }
        };
        let child = match &self.kind {
            Kind::Repeat { child, .. } | Kind::List { child, .. } => Tree::at(0, child.clone())?,
            Kind::Run | Kind::Sequence { .. } => return Tree::sequence(parts.map(clip_part)),
            Kind::Runs { .. } => {
                let mut runs = Runs::default();
                for part in parts.map(|index| self.part(index)) {
                    let share = part.share(&range);
                    runs.push(part.offset + share.start as i64, share.end - share.start)?;
                }
                return runs.finish();
            }
        };
        let is_cut = |position: u64| !position.is_multiple_of(child.node.size());
        let head = is_cut(range.start).then(|| parts.next()).flatten();
        let tail = is_cut(range.end).then(|| parts.next_back()).flatten();
        let whole = match &self.kind {
            _ if parts.is_empty() => Tree::empty(),
            Kind::Repeat { stride, .. } => child
                .repeat(parts.end - parts.start, *stride)?
                .shifted(self.part(parts.start).offset)?,
            _ => child.list(parts.map(|index| self.part(index).offset).collect())?,
        };
        Tree::sequence(
            [head.map(clip_part), Some(Ok(whole)), tail.map(clip_part)].into_iter().flatten(),
        )
    }
}
