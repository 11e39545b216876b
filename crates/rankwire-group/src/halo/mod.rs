//! The ghost cells of a distributed grid.

mod cells;

use std::marker::PhantomData;

use rankwire_engine::{
    BlockMatches, Buffering, Error, ErrorKind, Flow, Number, Op, Operation, Pattern, Plan, Planner,
};
use rankwire_layout::{Block, Element, Selection, Slicer};

use self::cells::{End, Geometry};
use crate::batch::PendingBatch;
use crate::group::Group;

/// Fills the ghost cells around each rank's block of a grid with its neighbours' values.
///
/// The grid has any number of dimensions. Faces, edges and corners are filled, in one message for
/// each neighbour. Blocks may be uneven, thinner than the ghost layer, or empty. Ghost cells beyond
/// an edge that is not periodic are left alone, for the caller's boundary conditions.
///
/// Every member makes the same exchanges in the same order, and waits only for its neighbours. A
/// blocking exchange allocates nothing. Neighbours on one host go through shared memory.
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
///
/// # Threads
///
/// A halo stays on the thread that started MPI, [as a group does](Group#threads). Exchange there, and
/// lend the threads slices of the grid. They can work on it between [`start`](Self::start) and `wait`.
///
/// # Errors
///
/// An exchange fails before it sends anything if a grid is not the block with its ghost cells. It
/// fails, and so do all later ones, if a neighbour has left or makes another kind of exchange.
/// A blocking call may by then have stored the values of other partners, which a `wait` never has.
#[derive(Debug)]
pub struct Halo<T> {
    plan: Plan,
    len: usize,
    element: PhantomData<fn(&mut [T])>,
}

impl<T: Element> Halo<T> {
    /// Plans the exchange for this rank's `part` of a grid with the shape and the periodic
    /// dimensions of `slicer`. Collective.
    ///
    /// The blocks need not be the slicer's: any that tile the grid will do. A rank that has the empty
    /// block which the slicer gives to those past its grid gets no values. The halo's messages travel
    /// on a duplicate of `group`, and never meet the caller's.
    ///
    /// # Errors
    ///
    /// On every member, if they differ in the shape, the periodic dimensions, the ghost widths, the
    /// order or `T`, if a `part` is not a block of `T` with ghost cells, or if the blocks overlap or
    /// leave a gap.
    pub fn new(group: &Group, slicer: &Slicer, part: &Selection) -> Result<Self, Error> {
        Self::plan(group, slicer, part, false)
    }

    /// Like [`new`](Self::new), but leaves out edges and corners: the ghost cells that lie outside
    /// the block along more than one dimension. A star-shaped stencil needs none of them, and a block
    /// of a 3-D grid then has 6 neighbours in place of 26.
    pub fn faces_only(group: &Group, slicer: &Slicer, part: &Selection) -> Result<Self, Error> {
        Self::plan(group, slicer, part, true)
    }

    fn plan(group: &Group, slicer: &Slicer, part: &Selection, faces: bool) -> Result<Self, Error> {
        let (shape, periodic, widths) = (slicer.shape(), slicer.periodic(), part.ghost_widths());
        let most_outside = if faces { 1 } else { shape.len() };
        let geometry = Geometry { part, periodic, widths: &widths, most_outside };
        let checked = check::<T>(shape, part).and_then(|block| {
            Ok((block, geometry.regions(block).map_err(|cause| cause.to_string())?))
        });
        let detail = format!(
            "shape {shape:?}, periodic {periodic:?}, ghosts {widths:?}{}, order {:?}, {}",
            if faces { " of faces only" } else { "" },
            part.order(),
            T::SHAPE,
        );
        let mut operation = Operation::begin(group, "halo")?;
        let (planner, (block, regions)) = Planner::begin(&mut operation, &detail, checked)?;
        let is_idle =
            operation.rank() >= slicer.ranks() && *block == slicer.block(operation.rank());
        let target = (!is_idle).then_some((block, &regions[..]));
        let matches = planner.match_blocks(shape, Some(block), target, true)?;
        let plan =
            planner.finish(pattern(&geometry, block, &matches), T::SHAPE, Buffering::Whole)?;
        Ok(Self { plan, len: part.memory_len(), element: PhantomData })
    }

    /// Fills the ghost cells of `grid`.
    pub fn exchange(&self, grid: &mut [T]) -> Result<(), Error> {
        self.run(Flow::FORWARD, &mut [grid])
    }

    /// Fills the ghost cells of several `grids` in one exchange.
    pub fn exchange_many(&self, grids: &mut [&mut [T]]) -> Result<(), Error> {
        self.run(Flow::FORWARD, grids)
    }

    /// Sends the values that `grid` has now, so that the caller can compute until it gives the
    /// grid to [`wait`](PendingBatch::wait). Several exchanges can be pending at once.
    ///
    /// If the exchange is dropped instead, the neighbours' values are discarded when they arrive,
    /// and never reach a later exchange.
    pub fn start(&self, grid: &[T]) -> Result<PendingBatch<'_, T>, Error> {
        self.check_len(grid)?;
        self.plan
            .start(Flow::FORWARD, grid)
            .map(|exchange| PendingBatch::of_halo(exchange, self.len))
    }

    fn run(&self, flow: Flow<T>, grids: &mut [&mut [T]]) -> Result<(), Error> {
        grids.iter().try_for_each(|grid| self.check_len(grid))?;
        // SAFETY: the roots lie inside the block, and the leaves outside it.
        unsafe { self.plan.run_in_place(flow, grids) }
    }

    fn check_len(&self, grid: &[T]) -> Result<(), Error> {
        let (len, expected) = (grid.len(), self.len);
        if len == expected {
            return Ok(());
        }
        let cause =
            format!("the grid has {len} elements, but the block with its ghosts {expected}");
        Err(self.plan.error(ErrorKind::InvalidArgument(cause)))
    }
}

impl<T: Number> Halo<T> {
    /// Combines each cell of the block with all ghost cells that are copies of it, on any rank. The
    /// ghost cells keep their values, so clear them before the next deposit.
    ///
    /// A cell's own value comes first, and then the others in the order of their ranks, so the
    /// result repeats exactly on the same blocks.
    ///
    /// # Errors
    ///
    /// Also if `op` is not defined for `T`.
    pub fn accumulate(&self, grid: &mut [T], op: Op) -> Result<(), Error> {
        self.run(Flow::accumulate(op).map_err(|kind| self.plan.error(kind))?, &mut [grid])
    }
}

/// The block of `part`, if that suits a halo of `T` on a grid of `shape`.
fn check<'a, T: Element>(shape: &[usize], part: &'a Selection) -> Result<&'a Block, String> {
    let block = part.block().ok_or("the selection is an index list, and not a block")?;
    if part.shape() != shape {
        Err(format!("the selection is of {:?}, but the slicer of {shape:?}", part.shape()))
    } else if part.element().fingerprint != T::SHAPE.fingerprint {
        Err(format!("the selection holds {}, not {}", part.element(), T::SHAPE))
    } else if part.memory_shape() == block.shape() {
        Err("the selection has no ghost cells: add them with `with_ghosts`".to_owned())
    } else {
        Ok(block)
    }
}

fn pattern(
    geometry: &Geometry<'_>,
    own: &Block,
    matches: &BlockMatches,
) -> Result<Pattern, rankwire_layout::Error> {
    let len = geometry.part.memory_len();
    let mut pattern = Pattern { root_len: len, leaf_len: len, ..Pattern::default() };
    for (&rank, target) in &matches.targets {
        pattern.roots.insert(rank, geometry.cells(own, target, End::Source)?);
    }
    for (&rank, source) in &matches.sources {
        pattern.leaves.insert(rank, geometry.cells(source, own, End::Target)?);
    }
    Ok(pattern)
}
