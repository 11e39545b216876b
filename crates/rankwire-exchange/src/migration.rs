//! Moving the columns of a struct of arrays to new owners.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;

use rankwire_engine::{
    Buffering, Call, Departures, Error, Flow, Operation, Pattern, Plan, Planner,
};
use rankwire_group::Group;
use rankwire_layout::{Element, Layout, zeroed};

/// Moves items to new ranks, one column of their data after another.
///
/// Afterwards a column holds its items ordered by the rank that had them, and then as they were
/// there. So all columns stay in step. For a vector of whole structs, `Dispatcher::redistribute`
/// does the same in one call.
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
///
/// ```no_run
/// # use rankwire_exchange::{Migration, group::Group};
/// # fn step(world: &Group, x: &mut Vec<f64>, velocity: &mut Vec<[f32; 3]>) -> anyhow::Result<()> {
/// let ranks = world.size();
/// let moves = Migration::new(world, x.iter().map(|x| (x * ranks as f64) as usize % ranks))?;
/// moves.apply(x)?;
/// moves.apply(velocity)?;
/// # Ok(()) }
/// ```
pub struct Migration {
    plan: Plan,
    departures: Departures,
    /// The items before the move.
    len: usize,
    /// How many arrive from lower ranks, and from higher ones.
    arrivals: [usize; 2],
}

impl Migration {
    /// Plans to move each of this rank's items to the rank at its place in `owners`. Collective. No
    /// rank needs to know who will send to it.
    ///
    /// # Errors
    ///
    /// On every member, if one names a rank that the group does not have.
    pub fn new(
        group: &Group,
        owners: impl IntoIterator<Item = impl Borrow<usize>>,
    ) -> Result<Self, Error> {
        let mut operation = Operation::begin(group, "migration")?;
        let (rank, size) = (operation.rank(), operation.size());
        let (mut departures, mut len) = (Departures::default(), 0);
        let mut leaving: BTreeMap<usize, Vec<i64>> = BTreeMap::new();
        let mut note = |batch: &[(usize, usize)]| {
            for &(item, owner) in batch {
                departures.push(item);
                leaving.entry(owner).or_default().push(item as i64);
            }
        };
        // Which items leave is hard to predict, so they are collected without a branch.
        let (mut batch, mut count) = ([(0, 0); 256], 0);
        for owner in owners {
            batch[count] = (len, *owner.borrow());
            (len, count) = (len + 1, count + usize::from(batch[count].1 != rank));
            if count == batch.len() {
                note(&batch[..std::mem::take(&mut count)]);
            }
        }
        note(&batch[..count]);
        let checked = leaving.range(size..).next().map_or(Ok(()), |(owner, items)| {
            Err(format!("item {} goes to rank {owner}, but the group has {size}", items[0]))
        });
        let (planner, ()) = Planner::begin(&mut operation, "", checked)?;
        let counts = leaving.iter().map(|(&owner, items)| (owner, vec![items.len() as u64]));
        let arriving = planner.deliver(counts.collect())?;
        let arriving =
            Vec::from_iter(arriving.iter().map(|(&from, words)| (from, words[0] as usize)));
        let (lower, higher) = arriving.split_at(arriving.partition_point(|&(from, _)| from < rank));
        let arrivals = [lower, higher].map(|ranks| ranks.iter().map(|&(_, count)| count).sum());
        let pattern = pattern(len, leaving, [lower, higher]);
        let plan = planner.finish(pattern, f64::SHAPE, Buffering::Transient)?;
        Ok(Self { plan, departures, len, arrivals })
    }

    /// Moves one `column`, which has an element for each owner that [`new`](Self::new) got.
    /// Collective.
    ///
    /// Items that stay move within the vector, which grows only if more arrive than leave.
    ///
    /// # Errors
    ///
    /// On every member, if they differ in `T`, or a column has the wrong length. No column changes
    /// then.
    pub fn apply<T: Element>(&self, column: &mut Vec<T>) -> Result<(), Error> {
        let (len, planned) = (column.len(), self.len);
        let cause = (len != planned)
            .then(|| format!("the column has {len} items, but the migration {planned} owners"));
        let call = Call { element: Some(T::SHAPE), ..Call::default() };
        self.plan.operation()?.agree(call, cause.as_deref().map_or(Ok(0), Err))?;
        let pending = self.plan.start(Flow::FORWARD, column)?;
        self.departures.apply(column, self.arrivals, zeroed());
        pending.wait(column)
    }
}

/// `arriving` has each rank beside its number of items: the lower ranks, and then the higher ones.
fn pattern(
    len: usize,
    leaving: BTreeMap<usize, Vec<i64>>,
    arriving: [&[(usize, usize)]; 2],
) -> Result<Pattern, rankwire_layout::Error> {
    let (mut pattern, mut staying) = (Pattern { root_len: len, ..Pattern::default() }, len);
    for (owner, items) in leaving {
        staying -= items.len();
        pattern.roots.insert(owner, Layout::bytes(1).hindexed_block(1, items)?);
    }
    for (ranks, gap) in arriving.into_iter().zip([0, staying]) {
        pattern.leaf_len += gap;
        for &(from, count) in ranks {
            pattern.leaves.insert(from, Layout::bytes(count).shifted(pattern.leaf_len as i64)?);
            pattern.leaf_len += count;
        }
    }
    Ok(pattern)
}

impl fmt::Debug for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Migration").field(&self.plan).finish()
    }
}
