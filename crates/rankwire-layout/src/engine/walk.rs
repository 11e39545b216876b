//! Packing and unpacking: choosing kernels by the shape of a tree.
//!
//! Every function here has the safety contract of [`transfer`] for the bytes that it is given.

use std::ops::Range;

use super::Instructions;
#[cfg(target_arch = "x86_64")]
use super::avx512;
use super::direction::Direction;
use super::kernels::{Grid, Level, UNCACHED};
use super::places::{LINE, Listed, Places, Strided};
use crate::tree::{Kind, Node};

/// An item of at most this many pieces is moved a field at a time, across a block of items.
const FEW_PIECES: u64 = 32;
/// The memory that such a block reaches, which must stay in the first-level cache.
const BLOCK_BYTES: u64 = 8 << 10;
/// A tile of a transpose: the bytes that it takes from each row of memory, and its rows.
const TILE: (usize, usize) = (256, 32);
/// The same for a transpose in main memory, where the processor can follow a few long rows.
const UNCACHED_TILE: (usize, usize) = (1 << 10, 8);

/// Moves the `len` bytes from `position` on in the stream of `node`, whose offset 0 is at
/// `first`, to or from `packed`. Where unpacked pieces overlap, the later one wins.
///
/// # Safety
///
/// The bytes are within the stream. They and `len` bytes at `packed` do not overlap, and are
/// readable and initialised on the side of the source, and writable on that of the target.
pub(crate) unsafe fn transfer<D: Direction>(
    node: &Node,
    first: *mut u8,
    position: u64,
    packed: *mut u8,
    len: usize,
    level: Level,
) {
    if len == 0 {
        return;
    } else if node.is_run() {
        // SAFETY: a run's positions are its offsets.
        return unsafe { run::<D>(first.wrapping_add(position as usize), packed, len) };
    } else if len as u64 == node.size() {
        // SAFETY: the range is the whole stream.
        return unsafe { parts::<D>(node, first, 0..node.parts(), packed, level) };
    }
    let range = position..position + len as u64;
    let packed_at = |position: u64| packed.wrapping_add((position - range.start) as usize);
    // Moves what a part holds of the range.
    let share_of = |index: u64| {
        let part = node.part(index);
        let share = part.share(&range);
        let (first, packed) =
            (first.wrapping_offset(part.offset as isize), packed_at(part.start + share.start));
        let len = (share.end - share.start) as usize;
        // SAFETY: the share is within the range.
        unsafe {
            match part.inner {
                Some(inner) => transfer::<D>(inner, first, share.start, packed, len, level),
                None => run::<D>(first.wrapping_add(share.start as usize), packed, len),
            }
        }
    };
    let mut whole = node.covering(&range);
    let (head, tail) = (node.part(whole.start), node.part(whole.end - 1));
    let head = (head.start < range.start).then(|| whole.next()).flatten();
    let tail = (tail.start + tail.size > range.end).then(|| whole.next_back()).flatten();
    head.into_iter().for_each(share_of);
    if !whole.is_empty() {
        let packed = packed_at(node.part(whole.start).start);
        // SAFETY: these parts lie wholly within the range.
        unsafe { parts::<D>(node, first, whole, packed, level) };
    }
    tail.into_iter().for_each(share_of);
}

#[inline]
unsafe fn run<D: Direction>(scattered: *mut u8, packed: *mut u8, len: usize) {
    let (from, to) = D::ends(scattered, packed);
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping(from, len) }
}

/// Moves whole parts of `node`.
unsafe fn parts<D: Direction>(
    node: &Node,
    first: *mut u8,
    indices: Range<u64>,
    packed: *mut u8,
    level: Level,
) {
    let Range { start, end } = indices.start as usize..indices.end as usize;
    let at = |offset: i64| first.wrapping_offset(offset as isize);
    // SAFETY: each arm hands on exactly those parts, and where the first of them is packed.
    unsafe {
        match &node.kind {
            Kind::Run => run::<D>(first, packed, node.size() as usize),
            Kind::Repeat { stride, child, .. } => {
                repeats::<D>(
                    child,
                    Strided::new(first, *stride).skip(start),
                    end - start,
                    packed,
                    level,
                );
            }
            Kind::List { offsets, child } => {
                let places = Listed::new(node, first, &offsets[start..end]);
                items::<D>(child, places, end - start, packed, node.summary.ascending, level);
            }
            Kind::Runs { offsets, starts } => {
                for (&offset, ends) in offsets[start..end].iter().zip(starts[start..].windows(2)) {
                    let packed = packed.wrapping_add((ends[0] - starts[start]) as usize);
                    run::<D>(at(offset), packed, (ends[1] - ends[0]) as usize);
                }
            }
            Kind::Sequence { offsets, starts, children } => {
                for index in start..end {
                    let packed = packed.wrapping_add((starts[index] - starts[start]) as usize);
                    let child = &children[index];
                    parts::<D>(child, at(offsets[index]), 0..child.parts(), packed, level);
                }
            }
        }
    }
}

/// Moves `item` at `count` evenly spaced places.
unsafe fn repeats<D: Direction>(
    item: &Node,
    places: Strided,
    count: usize,
    packed: *mut u8,
    level: Level,
) {
    let (size, width) = (item.size() as usize, item.summary.width() as usize);
    let apart = places.stride.unsigned_abs() >= width;
    #[cfg(target_arch = "x86_64")]
    if item.mask != 0
        && apart
        && places.stride > 0
        && Instructions::chosen() == Instructions::Avx512
    {
        let stride = places.stride as usize;
        let fused = (avx512::WIDTH - width) / stride + 1;
        // Runs have plain loops, which keep up unless they are short and in the cache.
        let pays = if item.is_run() {
            fused > 2 && (size < 4 || count * size < UNCACHED)
        } else {
            fused > 1
        };
        if pays {
            let mask =
                |count: usize| (0..count).fold(0, |mask, at| mask | item.mask << (at * stride));
            let (groups, rest) = (count / fused, count % fused);
            let places = Strided { stride: (fused * stride) as isize, ..places };
            let packed = Strided::new(packed, (fused * size) as i64);
            // SAFETY: the groups and the rest are the `count` items, in ascending order.
            unsafe {
                if groups > 0 {
                    avx512::masked::<D>(mask(fused), places, packed, groups);
                }
                if rest > 0 {
                    avx512::masked::<D>(mask(rest), places.skip(groups), packed.skip(groups), 1);
                }
            }
            return;
        }
    }
    let (columns, len) = match &item.kind {
        Kind::Repeat { child, .. } | Kind::List { child, .. }
            if child.is_run() && !is_masked(item) =>
        {
            (item.parts() as usize, child.size() as usize)
        }
        // SAFETY: the caller's promise.
        _ => return unsafe { items::<D>(item, places, count, packed, apart, level) },
    };
    let (to, pitch) = (Strided::new(packed, len as i64), (places.stride, size as isize));
    // SAFETY: each row of the grid is one item.
    unsafe {
        match &item.kind {
            Kind::Repeat { stride, .. } => {
                let from = Strided::new(places.first, *stride);
                let grid = Grid { from, to, size: len, count: columns, rows: count, pitch };
                if is_transpose(&grid) {
                    tiles::<D>(grid, level);
                } else if columns > 16 && from.stride.unsigned_abs() <= 16 {
                    // Each row is worth a kernel of its own, which can fuse its pieces.
                    items::<D>(item, places, count, packed, false, level);
                } else {
                    pieces::<D>(grid, level);
                }
            }
            Kind::List { offsets, .. } => {
                let from = Listed::new(item, places.first, offsets);
                pieces::<D>(
                    Grid { from, to, size: len, count: columns, rows: count, pitch },
                    level,
                );
            }
            _ => unreachable!("only those two kinds have columns"),
        }
    }
}

/// Moves `item` at `count` places. `apart` says that no two of them share a byte.
unsafe fn items<D: Direction>(
    item: &Node,
    places: impl Places,
    count: usize,
    packed: *mut u8,
    apart: bool,
    level: Level,
) {
    let packed = Strided::new(packed, item.size() as i64);
    // SAFETY: each branch moves the items at the first `count` places. Going a field at a time
    // changes the order of writes only between items, and only when those cannot overlap.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if is_masked(item) {
            return avx512::masked::<D>(item.mask, places, packed, count);
        }
        if item.is_run() {
            pieces::<D>(Grid::row(places, packed, item.size() as usize, count), level);
        } else if is_narrow(item) && count >= 4 && (D::PACKS || apart) {
            let block = (BLOCK_BYTES / item.summary.width().max(64)) as usize;
            for done in (0..count).step_by(block) {
                fields::<D>(
                    item,
                    places.skip(done),
                    packed.skip(done),
                    block.min(count - done),
                    level,
                );
            }
        } else {
            for index in 0..count {
                parts::<D>(item, places.at(index), 0..item.parts(), packed.at(index), level);
            }
        }
    }
}

/// Whether `item` has several pieces that one masked instruction moves.
#[inline]
fn is_masked(item: &Node) -> bool {
    item.mask != 0 && !item.is_run() && Instructions::chosen() == Instructions::Avx512
}

/// Whether `item` is like a struct: few pieces, close together.
fn is_narrow(item: &Node) -> bool {
    item.summary.pieces <= FEW_PIECES && item.summary.width() <= BLOCK_BYTES / 8
}

/// Moves each run of `item` for all `count` places before the next.
unsafe fn fields<D: Direction>(
    item: &Node,
    places: impl Places,
    packed: Strided,
    count: usize,
    level: Level,
) {
    for part in (0..item.parts()).map(|index| item.part(index)) {
        let (places, packed) =
            (places.shift(part.offset as isize), packed.shift(part.start as isize));
        // SAFETY: this is one part of each item, and its share of that item's packed bytes.
        unsafe {
            match part.inner {
                Some(inner) => fields::<D>(inner, places, packed, count, level),
                None => pieces::<D>(Grid::row(places, packed, part.size as usize, count), level),
            }
        }
    }
}

/// Whether the rows of `grid` are columns in memory: short pieces, next to those of the next row,
/// and no two overlapping.
fn is_transpose(grid: &Grid<Strided, Strided>) -> bool {
    let across = grid.pitch.0.unsigned_abs();
    grid.rows > 1
        && (grid.size..=LINE).contains(&across)
        && grid.from.stride.unsigned_abs() >= across * (grid.rows - 1) + grid.size
}

/// Moves a transpose in tiles, so that each cache line is used up while it is at hand.
unsafe fn tiles<D: Direction>(grid: Grid<Strided, Strided>, level: Level) {
    let cached = grid.rows * grid.count * grid.size < UNCACHED;
    let (width, height) = if cached { TILE } else { UNCACHED_TILE };
    let band = width / grid.pitch.0.unsigned_abs();
    // Enough rows to fill a cache line of the packed stream.
    let height = height.max(LINE / grid.size);
    for row in (0..grid.rows).step_by(band) {
        let from = grid.from.shift(row as isize * grid.pitch.0);
        let to = grid.to.shift(row as isize * grid.pitch.1);
        for column in (0..grid.count).step_by(height) {
            let (rows, count) = (band.min(grid.rows - row), height.min(grid.count - column));
            let tile = Grid { from: from.skip(column), to: to.skip(column), rows, count, ..grid };
            // SAFETY: the tiles cover the grid once, and its pieces do not overlap.
            unsafe { pieces::<D>(tile, level) };
        }
    }
}

/// Moves a grid that is written as a pack.
#[inline]
unsafe fn pieces<D: Direction>(grid: Grid<impl Places, Strided>, level: Level) {
    // SAFETY: the caller's promise.
    unsafe { if D::PACKS { grid.copy(level) } else { grid.reversed().copy(level) } }
}
