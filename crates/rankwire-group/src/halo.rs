//! Filling the ghost cells of a distributed grid.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Range;

use rankwire_engine::{Error, ErrorKind, NO_TAG, Operation};
use rankwire_layout::{Block, Element, Layout, Selection, Slicer};

use crate::batch::{Batch, PendingBatch};
use crate::group::Group;

/// Fills the ghost cells around each rank's block of a grid with its neighbours' values.
///
/// The grid has any number of dimensions. Faces, edges and corners are filled, in one message for
/// each neighbour. Blocks may be uneven, thinner than the ghost layer, or empty. Ghost cells beyond
/// an edge that is not periodic are left alone, for the caller's boundary conditions.
///
/// ```no_run
/// # fn solve(world: &rankwire_group::Group) -> anyhow::Result<()> {
/// use rankwire_group::Halo;
/// use rankwire_group::layout::{Selection, Slicer};
///
/// let slicer = Slicer::balanced([64, 64, 64], world.size())?.with_periodic([true; 3])?;
/// let block = slicer.block(world.rank()?);
/// let part = Selection::subarray::<f64>(slicer.shape(), block)?.with_ghosts(1)?;
/// let halo = Halo::new(world, &slicer, &part)?;
///
/// let mut grid = vec![0.0_f64; part.memory_len()];
/// halo.exchange(&mut grid)?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Halo<T> {
    group: Group,
    batch: Batch,
    len: usize,
    element: PhantomData<fn(&mut [T])>,
}

impl<T: Element> Halo<T> {
    /// Plans the exchange for this rank's `part` of the grid that `slicer` splits. Collective.
    ///
    /// Its messages travel on a duplicate of `group`, and never meet the caller's.
    ///
    /// # Errors
    ///
    /// On every member, if they differ in the slicer, the ghost widths, the order or `T`, if the
    /// slicer has more ranks than the group, or if a `part` is not its rank's block of `T` with
    /// ghost cells.
    pub fn new(group: &Group, slicer: &Slicer, part: &Selection) -> Result<Self, Error> {
        let mut operation = Operation::begin(group, "halo")?;
        let rank = operation.rank();
        let block = slicer.block(rank);
        let lens = part.memory_shape().iter().zip(part.block().unwrap_or(&block).shape());
        let ghosts: Vec<usize> =
            lens.map(|(outer, inner)| outer.saturating_sub(*inner) / 2).collect();
        let batch = if slicer.ranks() > group.size() {
            Err(format!("the slicer has {} ranks, but the group {}", slicer.ranks(), group.size()))
        } else if part.block() != Some(&block) || part.shape() != slicer.shape() {
            Err(format!("the selection is not the slicer's {block:?} of {:?}", slicer.shape()))
        } else if part.element().fingerprint != T::SHAPE.fingerprint {
            Err(format!("the selection holds {}, not {}", part.element(), T::SHAPE))
        } else if ghosts.iter().all(|&width| width == 0) {
            Err("the selection has no ghost cells: add them with `with_ghosts`".to_owned())
        } else {
            plan::<T>(slicer, rank, part, &ghosts).map_err(|error| error.to_string())
        };
        let detail =
            format!("{slicer:?}, ghosts {ghosts:?}, order {:?}, {}", part.order(), T::SHAPE);
        let check = batch.as_ref().map(drop).map_err(String::as_str);
        let group = operation.duplicate(&detail, check)?.into();
        let batch = batch.unwrap_or_default();
        Ok(Self { group, batch, len: part.memory_len(), element: PhantomData })
    }

    /// Fills the ghost cells of `grid`. Every member calls it, and waits only for its neighbours.
    ///
    /// # Errors
    ///
    /// If `grid` is not the block with its ghost cells, or a neighbour has left.
    pub fn exchange(&self, grid: &mut [T]) -> Result<(), Error> {
        self.start(grid)?.wait(grid).map(drop)
    }

    /// Sends the values that `grid` has now, so that the caller can compute until it gives the
    /// grid to [`wait`](PendingBatch::wait).
    ///
    /// If the exchange is dropped instead, the neighbours' values are discarded when they arrive,
    /// and never reach a later exchange.
    pub fn start(&self, grid: &[T]) -> Result<PendingBatch<'_, T>, Error> {
        if grid.len() != self.len {
            let (len, expected) = (grid.len(), self.len);
            let cause =
                format!("the grid has {len} elements, but the block with its ghosts {expected}");
            return Err(self.group.error("halo", ErrorKind::InvalidArgument(cause)));
        }
        PendingBatch::start(&self.group, "halo", &self.batch, grid).map(PendingBatch::keep_posted)
    }
}

/// What passes, along one dimension, between this rank and the one `steps` away. The ranges are
/// indices into the local buffer.
#[derive(Clone, Debug)]
struct Overlap {
    steps: isize,
    sent: Range<usize>,
    received: Range<usize>,
}

/// The overlaps along `dimension`, by ascending steps.
fn overlaps(slicer: &Slicer, rank: usize, dimension: usize, width: usize) -> Vec<Overlap> {
    let len_of = |rank: usize| slicer.block(rank).shape()[dimension];
    let (start, end) = (width, width + len_of(rank));
    let mut found = vec![Overlap { steps: 0, sent: start..end, received: start..end }];
    for direction in [-1, 1] {
        // The cells of the blocks in between.
        let (mut steps, mut gap) = (direction, 0);
        while let Some(peer) = slicer.neighbor(rank, dimension, steps).filter(|_| gap < width) {
            let (sent, received) = (len_of(rank).min(width - gap), len_of(peer).min(width - gap));
            let (sent, received) = if direction < 0 {
                (start..start + sent, start - gap - received..start - gap)
            } else {
                (end - sent..end, end + gap..end + gap + received)
            };
            found.push(Overlap { steps, sent, received });
            (steps, gap) = (steps + direction, gap + len_of(peer));
        }
    }
    found.sort_by_key(|overlap| overlap.steps);
    found
}

fn plan<T: Element>(
    slicer: &Slicer,
    rank: usize,
    part: &Selection,
    ghosts: &[usize],
) -> Result<Batch, rankwire_layout::Error> {
    if rank >= slicer.ranks() || part.array_len() == 0 {
        return Ok(Batch::new());
    }
    let mut neighbours: Vec<(usize, Vec<Overlap>)> = vec![(rank, Vec::new())];
    for (dimension, &width) in ghosts.iter().enumerate() {
        let along = overlaps(slicer, rank, dimension, width);
        let extend = |(peer, path): &(usize, Vec<Overlap>), overlap: &Overlap| {
            let peer = slicer.neighbor(*peer, dimension, overlap.steps)?;
            Some((peer, [path, std::slice::from_ref(overlap)].concat()))
        };
        neighbours = (neighbours.iter())
            .flat_map(|neighbour| along.iter().filter_map(|overlap| extend(neighbour, overlap)))
            .collect();
    }
    neighbours.retain(|(_, path)| path.iter().any(|overlap| overlap.steps != 0));

    let cells = |path: &[Overlap], side: fn(&Overlap) -> &Range<usize>| {
        let (start, shape): (Vec<usize>, Vec<usize>) =
            path.iter().map(side).map(|range| (range.start, range.len())).unzip();
        Layout::of::<T>().subarray(part.memory_shape(), &Block::new(start, shape)?, part.order())
    };
    let mut by_peer: BTreeMap<usize, [Vec<(i64, Layout)>; 2]> = BTreeMap::new();
    for (peer, path) in &neighbours {
        let [sent, received] = by_peer.entry(*peer).or_default();
        sent.push((0, cells(path, |overlap| &overlap.sent)?));
        received.push((0, cells(path, |overlap| &overlap.received)?));
    }
    let mut batch = Batch::new();
    for (peer, [sent, received]) in by_peer {
        // The peer sees each step with the opposite sign, and so the parts in the opposite order.
        let (sent, received) =
            (Layout::structure(sent.into_iter().rev())?, Layout::structure(received)?);
        if !sent.is_empty() {
            batch = batch.send(peer, NO_TAG, sent);
        }
        if !received.is_empty() {
            batch = batch.recv(peer, NO_TAG, received);
        }
    }
    Ok(batch)
}
