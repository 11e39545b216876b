//! Copies of values that other ranks own, known by their ids.

use std::any::Any;
use std::cell::RefCell;
use std::fmt;

use rankwire_engine::{
    Buffering, Error, ExactSum, Float, Flow, Number, Op, Operation, PendingExchange, Plan, Planner,
};
use rankwire_group::Group;
use rankwire_layout::{Element, zeroed};

use crate::directory::Routes;

/// Keeps each rank's *ghosts*, which are copies of values, in step with the owners of those values.
///
/// An array holds a value for each owned id, and then one for each ghost id, in the order in which
/// [`new`](Self::new) got the ids. One plan serves arrays of any element type.
///
/// Every member makes the same exchanges in the same order, and waits only for the ranks that it
/// shares ids with. Once an exchange has run, another of its kind allocates nothing.
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
///
/// ```no_run
/// # use rankwire_exchange::{Ghosts, group::{Group, Op}};
/// # fn solve(world: &Group, owned: &[u64], halo: &[u64]) -> anyhow::Result<()> {
/// let ghosts = Ghosts::new(world, owned, halo)?;
/// let mut x = vec![0.0; owned.len() + halo.len()];
///
/// let pending = ghosts.start_update(&x)?;
/// // Work that needs no ghosts goes here.
/// pending.wait(&mut x)?;
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// An exchange fails before it sends anything if an array has the wrong length, or a reduction is not
/// defined for its type. It fails, and so do all later ones, if a partner has dropped the plan, or
/// differs in the call, the element type or the number of arrays.
/// A blocking call may by then have stored the values of other partners, which a `wait` never has.
pub struct Ghosts {
    plan: Plan,
    /// For each ghost of an owned value: that value's slot, and the ghost's place in a gather.
    /// They are sorted.
    copies: Vec<(usize, usize)>,
    /// The vector of the last gather.
    gathered: RefCell<Box<dyn Any>>,
}

impl Ghosts {
    /// Finds the owner of each of this rank's `ghosts`. Collective.
    ///
    /// Ids are any numbers, in any order. A ghost may be listed more than once, and may be an id that
    /// this rank owns. No rank learns more than about its share of all ids.
    ///
    /// # Errors
    ///
    /// On every member, if an id is owned twice, or a ghost by nobody. The error names the id.
    pub fn new(group: &Group, owned: &[u64], ghosts: &[u64]) -> Result<Self, Error> {
        let (planner, ()) = Planner::begin(&mut Operation::begin(group, "ghosts")?, "", Ok(()))?;
        let len = owned.len() + ghosts.len();
        let wanted = ghosts.iter().copied().zip(owned.len()..len).collect();
        let routes = Routes::find(&planner, "id", owned.iter().copied().zip(0..len), wanted)?;
        let mut copies = Vec::from_iter(routes.all_roots().zip(0..));
        copies.sort_unstable();
        let plan = planner.finish(routes.pattern(len, len), f64::SHAPE, Buffering::Whole)?;
        Ok(Self { plan, copies, gathered: RefCell::new(Box::new(())) })
    }

    /// Gives each ghost in `values` its owner's value.
    pub fn update<T: Element>(&self, values: &mut [T]) -> Result<(), Error> {
        self.run(Flow::FORWARD, &mut [values])
    }

    /// [`update`](Self::update) for several `arrays` in one exchange.
    pub fn update_many<T: Element>(&self, arrays: &mut [&mut [T]]) -> Result<(), Error> {
        self.run(Flow::FORWARD, arrays)
    }

    /// Starts an [`update`](Self::update) with the owned values as they are now.
    pub fn start_update<T: Element>(&self, values: &[T]) -> Result<PendingExchange<'_, T>, Error> {
        self.plan.start(Flow::FORWARD, values)
    }

    /// Combines each owned value with all its ghosts, on any rank. The ghosts keep their values.
    ///
    /// The owner's value comes first, and then the ghosts by rank and by their order there. So the
    /// result repeats exactly on the same split.
    pub fn accumulate<T: Number>(&self, values: &mut [T], op: Op) -> Result<(), Error> {
        self.run(self.accumulation(op)?, &mut [values])
    }

    /// Starts an [`accumulate`](Self::accumulate) with the ghosts as they are now. They are combined
    /// with the owned values that [`wait`](PendingExchange::wait) is given.
    pub fn start_accumulate<T: Number>(
        &self,
        values: &[T],
        op: Op,
    ) -> Result<PendingExchange<'_, T>, Error> {
        self.plan.start(self.accumulation(op)?, values)
    }

    /// Adds all its ghosts to each owned value as an [`ExactSum`] does, with one rounding. So the
    /// result has the same bits however the terms are spread over the ranks.
    ///
    /// To assemble a vector or a matrix, give each contribution a ghost of its own:
    ///
    /// ```
    /// # use rankwire_exchange::{Ghosts, group};
    /// # fn main() -> std::process::ExitCode { group::run(|world| -> anyhow::Result<()> {
    /// # let world = &world.self_group()?;
    /// let mut values = [0.0, 1e16, 1.0, -1e16];
    /// Ghosts::new(world, &[7], &[7, 7, 7])?.accumulate_exact(&mut values)?;
    /// assert_eq!(values[0], 1.0);
    /// # Ok(()) }) }
    /// ```
    pub fn accumulate_exact<T: Float>(&self, values: &mut [T]) -> Result<(), Error> {
        let last = self.gathered.replace(Box::new(())).downcast::<Vec<T>>();
        let mut terms = last.unwrap_or_else(|_| Box::new(vec![zeroed(); self.copies.len()]));
        self.plan.run(Flow::GATHER, &[values], &mut [&mut terms])?;
        for copies in self.copies.chunk_by(|left, right| left.0 == right.0) {
            let (owned, mut sum) = (&mut values[copies[0].0], ExactSum::<T>::new());
            sum += *owned;
            copies.iter().for_each(|&(_, place)| sum += terms[place]);
            *owned = sum.value();
        }
        self.gathered.replace(terms);
        Ok(())
    }

    fn accumulation<T: Number>(&self, op: Op) -> Result<Flow<T>, Error> {
        Flow::accumulate(op).map_err(|kind| self.plan.error(kind))
    }

    #[expect(unsafe_code)]
    fn run<T: Element>(&self, flow: Flow<T>, arrays: &mut [&mut [T]]) -> Result<(), Error> {
        // SAFETY: the roots are owned slots, and the leaves come after all of those.
        unsafe { self.plan.run_in_place(flow, arrays) }
    }
}

impl fmt::Debug for Ghosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ghosts").field(&self.plan).finish()
    }
}
