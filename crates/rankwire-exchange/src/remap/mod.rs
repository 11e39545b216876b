//! Moving an array from one split to another.

mod arrays;
mod blocks;
mod lists;
mod options;

use std::fmt;
use std::rc::Rc;

use rankwire_engine::{
    Buffering, Call, Error, ErrorKind, Flow, Operation, PendingExchange, Plan, Planner,
};
use rankwire_group::Group;
use rankwire_layout::{Element, Selection};

use self::arrays::Arrays;
pub use self::options::RemapOptions;

/// Moves an array from one split over the ranks to another, and can transpose it on the way.
///
/// Each side is a [`Selection`]: a block, with or without ghost cells, or an index list. A run writes
/// only the selected elements of its target. The two sides may differ in their order.
///
/// Every member makes the same runs in the same order, and waits only for the ranks that it shares
/// elements with. A blocking run allocates nothing, and moves its data through buffers of
/// [bounded size](RemapOptions::with_buffer_size).
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
///
/// ```no_run
/// # use rankwire_exchange::{Remap, RemapOptions, group::Group, layout::{Selection, Slicer}};
/// # fn transform(world: &Group) -> anyhow::Result<()> {
/// let slab = |shape: [usize; 3]| -> anyhow::Result<Selection> {
///     let block = Slicer::along(shape, 0, world.size())?.block(world.rank()?);
///     Ok(Selection::subarray::<f64>(shape, block)?)
/// };
/// let (zyx, xyz) = (slab([32, 64, 128])?, slab([128, 64, 32])?);
/// let there = Remap::with_options(world, &zyx, &xyz, RemapOptions::new().with_axes([2, 1, 0]))?;
/// let back = there.reversed()?;
///
/// let (mut rho, mut rho_t) = (vec![1.0; zyx.memory_len()], vec![0.0; xyz.memory_len()]);
/// there.run(&rho, &mut rho_t)?;
/// back.run(&rho_t, &mut rho)?;
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// A run fails before it sends anything if an array is not as long as its selection's memory. It
/// fails, and so do all later ones, if a partner has dropped the remap, or differs in the direction
/// or the number of arrays.
/// A blocking call may by then have stored the values of other partners, which a `wait` never has.
pub struct Remap<T> {
    plan: Rc<Plan>,
    /// The flow of this remap, and that of its reverse if it has one.
    flow: Flow<T>,
    reverse: Option<Flow<T>>,
}

impl<T: Element> Remap<T> {
    /// Plans to fill each rank's `target` from the `source` of all ranks. Collective.
    ///
    /// A rank may give `None` for either side, and then an empty slice to each run. Targets may
    /// overlap, and need not cover the array. An array of one dimension can stand for one of several,
    /// flattened, if both have the same order.
    ///
    /// Between blocks, planning takes time and memory by the number of a rank's partners. With an
    /// index list on any rank, it goes by the number of its elements.
    ///
    /// # Errors
    ///
    /// On every member, if sources overlap or leave a gap in a target, if a selection is not of `T`,
    /// or if the selections are not of one array. The error names the block or the element.
    pub fn new<'a>(
        group: &Group,
        source: impl Into<Option<&'a Selection>>,
        target: impl Into<Option<&'a Selection>>,
    ) -> Result<Self, Error> {
        Self::with_options(group, source, target, RemapOptions::new())
    }

    /// Like [`new`](Self::new), with permuted axes or another bound on memory.
    pub fn with_options<'a>(
        group: &Group,
        source: impl Into<Option<&'a Selection>>,
        target: impl Into<Option<&'a Selection>>,
        options: RemapOptions,
    ) -> Result<Self, Error> {
        let (parts, axes) = ([source.into(), target.into()], options.axes.as_deref());
        let mut elements = parts.iter().flatten().map(|part| part.element());
        let checked = match elements.find(|other| other.fingerprint != T::SHAPE.fingerprint) {
            Some(other) => Err(format!("the selection holds {other}, not {}", T::SHAPE)),
            None => Ok(()),
        };
        let permutation = axes.map(|axes| format!(", axes {axes:?}")).unwrap_or_default();
        let detail = format!("{}{permutation}", T::SHAPE);
        let (planner, ()) =
            Planner::begin(&mut Operation::begin(group, "remap")?, &detail, checked)?;
        let arrays = Arrays::agree(&planner, parts, axes)?;
        let (pattern, overlaps) = match &arrays.axes {
            Some(axes) => blocks::plan(&planner, &arrays, axes, parts)?,
            None => lists::plan(&planner, parts)?,
        };
        let any_overlap = planner.operation()?.agree(Call::default(), Ok(overlaps.into()))? > 0;
        let plan = planner.finish(pattern, T::SHAPE, Buffering::Bounded(options.buffer_size))?;
        let reverse = (!any_overlap).then_some(Flow::BACKWARD);
        Ok(Self { plan: Rc::new(plan), flow: Flow::FORWARD, reverse })
    }

    /// The remap from the targets back to the sources. It is not collective, and shares this one's
    /// buffers and its order of runs. An element that no target has is left alone.
    ///
    /// # Errors
    ///
    /// On every member that calls it, if targets overlap.
    pub fn reversed(&self) -> Result<Self, Error> {
        let cause =
            "the targets overlap, so an element would have more than one source on the way back";
        let flow = self
            .reverse
            .ok_or_else(|| self.plan.error(ErrorKind::InvalidArgument(cause.into())))?;
        Ok(Self { plan: Rc::clone(&self.plan), flow, reverse: Some(self.flow) })
    }

    /// Fills the selected elements of `target`.
    pub fn run(&self, source: &[T], target: &mut [T]) -> Result<(), Error> {
        self.plan.run(self.flow, &[source], &mut [target])
    }

    /// Fills each of `targets` from the array at its place in `sources`, in one exchange.
    pub fn run_many(&self, sources: &[&[T]], targets: &mut [&mut [T]]) -> Result<(), Error> {
        self.plan.run(self.flow, sources, targets)
    }

    /// Starts a run with the values that `source` has now.
    ///
    /// The bound on memory does not hold for this: it copies the whole source and makes room for the
    /// whole target, and the remap keeps that memory for the next start.
    pub fn start(&self, source: &[T]) -> Result<PendingExchange<'_, T>, Error> {
        self.plan.start(self.flow, source)
    }
}

impl<T> fmt::Debug for Remap<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remap").field(&self.plan).finish()
    }
}
