//! Which cells of one block are ghost cells of another.

use std::ops::Range;

use rankwire_layout::{Block, Error, Layout, Selection};

/// The grid and the ghost layer, which are the same on all ranks, and this rank's memory.
pub(super) struct Geometry<'a> {
    pub(super) part: &'a Selection,
    pub(super) periodic: &'a [bool],
    pub(super) widths: &'a [usize],
    /// Along how many dimensions at most a ghost cell lies outside its block.
    pub(super) most_outside: usize,
}

/// The two ends of a copy.
#[derive(Clone, Copy)]
pub(super) enum End {
    Source,
    Target,
}

/// Indices of one dimension that a source block has, and a target block or its ghost layer too.
#[derive(Clone, Copy)]
struct Segment {
    /// Where it begins in the buffer of each [`End`].
    starts: [i64; 2],
    len: usize,
    /// Whether it is in the target's ghost layer.
    is_outside: bool,
}

impl Geometry<'_> {
    /// The parts of the array that `block` and its ghost cells are copies of.
    pub(super) fn regions(&self, block: &Block) -> Result<Vec<Block>, Error> {
        let along = |(axis, own): (usize, Range<usize>)| -> Vec<Range<usize>> {
            let (len, width) = (self.part.shape()[axis], self.widths[axis]);
            let inner = own.start.saturating_sub(width)..len.min(own.end + width);
            if !self.periodic[axis] {
                return vec![inner];
            }
            let wrapped = [
                len.saturating_sub(width.saturating_sub(own.start))..len,
                0..len.min((own.end + width).saturating_sub(len)),
            ];
            wrapped.into_iter().chain([inner]).filter(|range| !range.is_empty()).collect()
        };
        let region = |ranges: Vec<Range<usize>>| {
            let (start, shape): (Vec<usize>, Vec<usize>) =
                ranges.into_iter().map(|range| (range.start, range.len())).unzip();
            Block::new(start, shape)
        };
        product(block.ranges().enumerate().map(along)).into_iter().map(region).collect()
    }

    /// The cells of `source` that fill ghost cells of `target`, or those ghost cells. This rank has
    /// the block at that `end`. Both ends list the cells in the same order.
    pub(super) fn cells(&self, source: &Block, target: &Block, end: End) -> Result<Layout, Error> {
        let (strides, count) = (self.part.memory_strides(), self.widths.len());
        let axes = Vec::from_iter(self.part.order().fastest_first(count));
        let mut segments = axes.iter().map(|&axis| self.segments(axis, source, target));
        // All segments of a row are moved together, as they often share cache lines.
        let row = segments.next().unwrap_or_default();
        let mut boxes = Vec::new();
        for outer in product(segments) {
            let outside = outer.iter().filter(|segment| segment.is_outside).count();
            let is_ghost = |segment: &&Segment| {
                (1..=self.most_outside).contains(&(outside + usize::from(segment.is_outside)))
            };
            let runs = row.iter().filter(is_ghost).map(|run| (run.starts[end as usize], run.len));
            let (mut cells, mut offset) = (Layout::bytes(1).hindexed(runs)?, 0);
            for (segment, &axis) in outer.iter().zip(&axes[1..]) {
                cells = cells.hvector(segment.len, 1, strides[axis])?;
                offset += segment.starts[end as usize] * strides[axis];
            }
            boxes.push((offset, cells));
        }
        Layout::structure(boxes)
    }

    /// Where `source` and its periodic images meet `target` and its ghost layer along `axis`.
    fn segments(&self, axis: usize, source: &Block, target: &Block) -> Vec<Segment> {
        let range = |block: &Block| {
            let start = block.start()[axis] as i128;
            start..start + block.shape()[axis] as i128
        };
        let (source, target) = (range(source), range(target));
        let (len, width) = (self.part.shape()[axis] as i128, self.widths[axis] as i128);
        let zones =
            [target.start - width..target.start, target.clone(), target.end..target.end + width];
        let mut segments = Vec::new();
        for (zone, is_outside) in zones.into_iter().zip([true, false, true]) {
            let images = match self.periodic[axis] {
                true => zone.start.div_euclid(len)..=(zone.end - 1).div_euclid(len),
                false => 0..=0,
            };
            for shift in images.map(|image| image * len) {
                let start = zone.start.max(source.start + shift);
                let len = zone.end.min(source.end + shift) - start;
                let starts = [start - shift - source.start, start - target.start];
                let starts = starts.map(|start| (start + width) as i64);
                segments.extend((len > 0).then_some(Segment {
                    starts,
                    len: len as usize,
                    is_outside,
                }));
            }
        }
        segments
    }
}

/// Every way to choose one item of each list.
fn product<T: Clone>(lists: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    lists.fold(vec![Vec::new()], |chosen, list| {
        let extended = |item: &T| {
            Vec::from_iter(chosen.iter().map(|rest| [rest, std::slice::from_ref(item)].concat()))
        };
        list.iter().flat_map(extended).collect()
    })
}
