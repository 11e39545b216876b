//! Collectives that return at once.

use rankwire_engine::{Error, Number, Op, Operation, PendingCollective, Ragged, Reduction};
use rankwire_layout::Element;

use crate::group::Group;

/// # Pending collectives
///
/// Each owns its data, and gives a [`PendingCollective`]. It is checked like its blocking twin, also
/// on an unchecked handle, and those errors come with the result. It does not match that twin: all
/// members must choose the same one.
impl Group {
    /// Starts a [`barrier`](Self::barrier). Collective.
    pub fn ibarrier(&self) -> Result<PendingCollective<()>, Error> {
        Ok(Operation::begin(self, "ibarrier")?.start_barrier())
    }

    /// Starts a [`broadcast`](Self::broadcast), whose result is the root's `data`. Collective.
    pub fn ibroadcast<T: Element>(
        &self,
        root: usize,
        data: Vec<T>,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "ibroadcast")?.start_broadcast(root, data))
    }

    /// Starts a [`reduce`](Self::reduce), after which the others get their `data` back. Collective.
    pub fn ireduce<T: Number>(
        &self,
        root: usize,
        data: Vec<T>,
        op: Op,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "ireduce")?.start_reduce(Reduction::ToRoot(root), data, op))
    }

    /// Starts an [`all_reduce`](Self::all_reduce). Collective.
    ///
    /// ```no_run
    /// # fn overlap(world: &rankwire_group::Group, a: f64, b: f64) -> anyhow::Result<()> {
    /// # fn multiply() {}
    /// let pending = world.iall_reduce(vec![a, b], rankwire_group::Op::Sum)?;
    /// multiply();
    /// let sums = pending.wait()?;
    /// # Ok(()) }
    /// ```
    pub fn iall_reduce<T: Number>(
        &self,
        data: Vec<T>,
        op: Op,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "iall_reduce")?.start_reduce(Reduction::ToAll, data, op))
    }

    /// Starts a [`scan`](Self::scan). Collective.
    pub fn iscan<T: Number>(
        &self,
        data: Vec<T>,
        op: Op,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "iscan")?.start_reduce(Reduction::Scan, data, op))
    }

    /// Starts an [`exclusive_scan`](Self::exclusive_scan). Collective.
    pub fn iexclusive_scan<T: Number>(
        &self,
        data: Vec<T>,
        op: Op,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "iexclusive_scan")?.start_reduce(
            Reduction::ExclusiveScan,
            data,
            op,
        ))
    }

    /// Starts a [`gather`](Self::gather). Collective.
    pub fn igather<T: Element>(
        &self,
        root: usize,
        share: Vec<T>,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "igather")?.start_gather(Some(root), share))
    }

    /// Starts an [`all_gather`](Self::all_gather). Collective.
    pub fn iall_gather<T: Element>(
        &self,
        share: Vec<T>,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "iall_gather")?.start_gather(None, share))
    }

    /// Starts a [`gather_ragged`](Self::gather_ragged). Collective.
    pub fn igather_ragged<T: Element>(
        &self,
        root: usize,
        share: Vec<T>,
    ) -> Result<PendingCollective<Ragged<T>>, Error> {
        Ok(Operation::begin(self, "igather_ragged")?.start_gather_ragged(Some(root), share))
    }

    /// Starts an [`all_gather_ragged`](Self::all_gather_ragged). Collective.
    pub fn iall_gather_ragged<T: Element>(
        &self,
        share: Vec<T>,
    ) -> Result<PendingCollective<Ragged<T>>, Error> {
        Ok(Operation::begin(self, "iall_gather_ragged")?.start_gather_ragged(None, share))
    }

    /// Starts an [`all_to_all`](Self::all_to_all). Collective.
    pub fn iall_to_all<T: Element>(
        &self,
        data: Vec<T>,
    ) -> Result<PendingCollective<Vec<T>>, Error> {
        Ok(Operation::begin(self, "iall_to_all")?.start_all_to_all(data))
    }

    /// Starts an [`all_to_all_ragged`](Self::all_to_all_ragged). Collective.
    pub fn iall_to_all_ragged<T: Element>(
        &self,
        parts: Ragged<T>,
    ) -> Result<PendingCollective<Ragged<T>>, Error> {
        Ok(Operation::begin(self, "iall_to_all_ragged")?.start_all_to_all_ragged(parts))
    }
}
