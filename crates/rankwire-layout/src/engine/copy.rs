//! Copying from one layout to another.

use std::mem::MaybeUninit;

use super::kernels::{Grid, Level};
use super::nests::{Placed, copy_nests};
use super::places::{Listed, Places, Strided};
use super::{Pack, Unpack, transfer};
use crate::tree::{Kind, Node, Spot, Tree};

/// A run of this many bytes on one side serves as the other side's packed buffer.
const LONG_RUN: usize = 1 << 10;
/// Rows of this many equal pieces on both sides are copied by one kernel.
const LONG_ROW: usize = 16;
/// Anything else goes through a buffer of this size, which stays in the first-level cache.
const STAGE: usize = 8 << 10;

/// A position in the stream of a tree that lies in memory.
pub(crate) struct Side<'a> {
    node: &'a Node,
    first: *mut u8,
    position: u64,
}

impl<'a> Side<'a> {
    pub(crate) fn new(tree: &'a Tree, base: *mut u8, position: u64) -> Self {
        Self { node: &tree.node, first: base.wrapping_offset(tree.origin as isize), position }
    }

    fn address(&self, offset: i64) -> *mut u8 {
        self.first.wrapping_offset(offset as isize)
    }

    /// The largest node that begins at its position, if one does.
    fn outermost(&self) -> Option<Placed<'a>> {
        let (mut at, mut position) = (Placed { node: self.node, first: self.first }, self.position);
        while position > 0 {
            let part = at.node.part(at.node.locate(position));
            at =
                Placed { node: part.inner?, first: at.first.wrapping_offset(part.offset as isize) };
            position -= part.start;
        }
        Some(at)
    }

    /// The equal runs that follow each other from `spot` on, if that is the start of one.
    fn row(&self, spot: &Spot<'a>) -> Option<(Row<'a>, usize)> {
        let (row, child) = match &spot.node.kind {
            Kind::Repeat { stride, child, .. } => {
                (Row::Strided(Strided::new(self.address(spot.offset), *stride)), child)
            }
            Kind::List { offsets, child } => {
                let offsets = &offsets[spot.index as usize..];
                (Row::Listed(Listed::new(spot.node, self.address(spot.base), offsets)), child)
            }
            _ => return None,
        };
        (spot.left == child.size()).then_some((row, (spot.node.parts() - spot.index) as usize))
    }
}

#[derive(Clone, Copy)]
enum Row<'a> {
    Strided(Strided),
    Listed(Listed<'a>),
}

/// Copies the next `len` bytes of `source` to the next of `target`.
///
/// # Safety
///
/// Both streams have that many. The source's are readable and initialised, the target's are
/// writable, and no byte is both.
pub(crate) unsafe fn copy(mut source: Side<'_>, mut target: Side<'_>, mut len: usize) {
    while len > 0 {
        // SAFETY: the caller's promise, for the bytes that are left.
        let done = unsafe { step(&source, &target, len) };
        source.position += done as u64;
        target.position += done as u64;
        len -= done;
    }
}

/// Copies between 1 and `len` bytes in the way that suits them, and returns how many.
unsafe fn step(source: &Side<'_>, target: &Side<'_>, len: usize) -> usize {
    let level = Level::of(source.node);
    if let Some(from) = source.outermost()
        && let Some(to) = target.outermost()
        // SAFETY: the caller's promise, since both nodes begin at the streams' positions.
        && let Some(done) = unsafe { copy_nests(from, to, len, level) }
    {
        return done;
    }
    let (from, to) = (source.node.descend(source.position), target.node.descend(target.position));
    let (from_run, to_run) = (len.min(from.left as usize), len.min(to.left as usize));
    let rows = source.row(&from).zip(target.row(&to)).filter(|_| from.left == to.left);
    if let Some(((from_row, from_count), (to_row, to_count))) = rows {
        let size = from.left as usize;
        let count = from_count.min(to_count).min(len / size);
        if count >= LONG_ROW || count * size >= LONG_RUN {
            // SAFETY: both rows have `count` pieces of `size` bytes, all among the `len`.
            unsafe {
                match from_row {
                    Row::Strided(from) => copy_row(from, to_row, size, count, level),
                    Row::Listed(from) => copy_row(from, to_row, size, count, level),
                }
            }
            return count * size;
        }
    }
    // SAFETY: each branch moves at most `len` bytes. A run is consecutive like a packed buffer,
    // and the stage is read only as far as it was written.
    unsafe {
        let pack = |packed, len| {
            transfer::<Pack>(source.node, source.first, source.position, packed, len, level)
        };
        let unpack = |packed, len| {
            transfer::<Unpack>(target.node, target.first, target.position, packed, len, level)
        };
        // Two pieces that were entered in the middle are finished, so that rows can follow.
        let realigns = from.left == to.left && rows.is_none() && is_cut(&from) && is_cut(&to);
        if from_run.max(to_run) < len.min(LONG_RUN) && !realigns {
            let mut stage = MaybeUninit::<[u8; STAGE]>::uninit();
            let (stage, len) = (stage.as_mut_ptr().cast(), len.min(STAGE));
            pack(stage, len);
            unpack(stage, len);
            len
        } else if from_run >= to_run {
            unpack(source.address(from.offset), from_run);
            from_run
        } else {
            pack(target.address(to.offset), to_run);
            to_run
        }
    }
}

fn is_cut(spot: &Spot<'_>) -> bool {
    spot.left < spot.node.part(spot.index).size
}

unsafe fn copy_row(from: impl Places, to: Row<'_>, size: usize, count: usize, level: Level) {
    // SAFETY: the caller's promise.
    unsafe {
        match to {
            Row::Strided(to) => Grid::row(from, to, size, count).copy(level),
            Row::Listed(to) => Grid::row(from, to, size, count).copy(level),
        }
    }
}
