//! Blocking collectives on slices and vectors.

use rankwire_engine::{Error, Number, Op, Operation, Ragged, Reduction};
use rankwire_layout::Element;

use crate::group::Group;

impl Group {
    /// Returns when every member has called it. Collective.
    ///
    /// An unchecked handle calls `MPI_Barrier`.
    #[inline]
    pub fn barrier(&self) -> Result<(), Error> {
        Operation::begin(self, "barrier")?.barrier()
    }

    /// Combines all members' `data`, item by item, into the root's. The data of
    /// the others is unchanged. Collective.
    ///
    /// # Errors
    ///
    /// As for every reduction: if `op` is not defined for `T`.
    pub fn reduce<T: Number>(&self, root: usize, data: &mut [T], op: Op) -> Result<(), Error> {
        Operation::begin(self, "reduce")?.reduce(Reduction::ToRoot(root), data, op)
    }

    /// Combines all members' `data`, item by item, on every member. All get the same bits. Collective.
    #[inline]
    pub fn all_reduce<T: Number>(&self, data: &mut [T], op: Op) -> Result<(), Error> {
        Operation::begin(self, "all_reduce")?.reduce(Reduction::ToAll, data, op)
    }

    /// Combines the `data` of the ranks up to and including this one. Collective.
    pub fn scan<T: Number>(&self, data: &mut [T], op: Op) -> Result<(), Error> {
        Operation::begin(self, "scan")?.reduce(Reduction::Scan, data, op)
    }

    /// Combines the `data` of the ranks below this one. Collective.
    ///
    /// Rank 0 gets the identity of `op`, so a sum of counts gives every rank its offset.
    pub fn exclusive_scan<T: Number>(&self, data: &mut [T], op: Op) -> Result<(), Error> {
        Operation::begin(self, "exclusive_scan")?.reduce(Reduction::ExclusiveScan, data, op)
    }

    /// Overwrites `data` with the root's, which has the same length. Collective.
    #[inline]
    pub fn broadcast<T: Element>(&self, root: usize, data: &mut [T]) -> Result<(), Error> {
        Operation::begin(self, "broadcast")?.broadcast(root, data)
    }

    /// Makes `data` equal to the root's, whatever its length. Collective.
    pub fn broadcast_vec<T: Element>(&self, root: usize, data: &mut Vec<T>) -> Result<(), Error> {
        Operation::begin(self, "broadcast_vec")?.broadcast_vec(root, data)
    }

    /// Gives the root every member's `share`, all of one length, in rank order.
    /// The others get an empty vector. Collective.
    pub fn gather<T: Element>(&self, root: usize, share: &[T]) -> Result<Vec<T>, Error> {
        fresh(|all| self.gather_into(root, share, all))
    }

    /// [`gather`](Self::gather) into a vector whose memory is reused.
    pub fn gather_into<T: Element>(
        &self,
        root: usize,
        share: &[T],
        all: &mut Vec<T>,
    ) -> Result<(), Error> {
        Operation::begin(self, "gather")?.gather(Some(root), share, all)
    }

    /// Gives every member every member's `share`, all of one length, in rank order. Collective.
    pub fn all_gather<T: Element>(&self, share: &[T]) -> Result<Vec<T>, Error> {
        fresh(|all| self.all_gather_into(share, all))
    }

    /// [`all_gather`](Self::all_gather) into a vector whose memory is reused.
    #[inline]
    pub fn all_gather_into<T: Element>(&self, share: &[T], all: &mut Vec<T>) -> Result<(), Error> {
        Operation::begin(self, "all_gather")?.gather(None, share, all)
    }

    /// Gives the root every member's `share`, of any length. The others get no
    /// parts. Collective.
    pub fn gather_ragged<T: Element>(&self, root: usize, share: &[T]) -> Result<Ragged<T>, Error> {
        fresh(|all| self.gather_ragged_into(root, share, all))
    }

    /// [`gather_ragged`](Self::gather_ragged) into parts whose memory is reused.
    pub fn gather_ragged_into<T: Element>(
        &self,
        root: usize,
        share: &[T],
        all: &mut Ragged<T>,
    ) -> Result<(), Error> {
        Operation::begin(self, "gather_ragged")?.gather_ragged(Some(root), share, all)
    }

    /// Gives every member every member's `share`, of any length. Collective.
    pub fn all_gather_ragged<T: Element>(&self, share: &[T]) -> Result<Ragged<T>, Error> {
        fresh(|all| self.all_gather_ragged_into(share, all))
    }

    /// [`all_gather_ragged`](Self::all_gather_ragged) into parts whose memory is reused.
    pub fn all_gather_ragged_into<T: Element>(
        &self,
        share: &[T],
        all: &mut Ragged<T>,
    ) -> Result<(), Error> {
        Operation::begin(self, "all_gather_ragged")?.gather_ragged(None, share, all)
    }

    /// Cuts the root's `all` into equal shares and gives each member its own.
    /// The others' `all` is ignored. Collective.
    ///
    /// # Errors
    ///
    /// On every member, if the root's elements do not divide evenly.
    pub fn scatter<T: Element>(&self, root: usize, all: &[T]) -> Result<Vec<T>, Error> {
        fresh(|share| self.scatter_into(root, all, share))
    }

    /// [`scatter`](Self::scatter) into a vector whose memory is reused.
    pub fn scatter_into<T: Element>(
        &self,
        root: usize,
        all: &[T],
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        Operation::begin(self, "scatter")?.scatter(root, all, share)
    }

    /// Gives each member its part of the root's `parts`. The others' `parts` are
    /// ignored. Collective.
    ///
    /// # Errors
    ///
    /// On every member, unless the root has one part for each.
    pub fn scatter_ragged<T: Element>(
        &self,
        root: usize,
        parts: &Ragged<T>,
    ) -> Result<Vec<T>, Error> {
        fresh(|share| self.scatter_ragged_into(root, parts, share))
    }

    /// [`scatter_ragged`](Self::scatter_ragged) into a vector whose memory is reused.
    pub fn scatter_ragged_into<T: Element>(
        &self,
        root: usize,
        parts: &Ragged<T>,
        share: &mut Vec<T>,
    ) -> Result<(), Error> {
        Operation::begin(self, "scatter_ragged")?.scatter_ragged(root, parts, share)
    }

    /// Cuts `data`, of one length on all members, into equal shares and sends each member its own,
    ///. Returns the shares for this member in rank order. Collective.
    ///
    /// # Errors
    ///
    /// If the elements do not divide evenly.
    pub fn all_to_all<T: Element>(&self, data: &[T]) -> Result<Vec<T>, Error> {
        fresh(|received| self.all_to_all_into(data, received))
    }

    /// [`all_to_all`](Self::all_to_all) into a vector whose memory is reused.
    pub fn all_to_all_into<T: Element>(
        &self,
        data: &[T],
        received: &mut Vec<T>,
    ) -> Result<(), Error> {
        Operation::begin(self, "all_to_all")?.all_to_all(data, received)
    }

    /// Sends each member its part of `parts`, and returns the part from each.
    /// Collective.
    ///
    /// # Errors
    ///
    /// On every member, unless all have one part for each.
    pub fn all_to_all_ragged<T: Element>(&self, parts: &Ragged<T>) -> Result<Ragged<T>, Error> {
        fresh(|received| self.all_to_all_ragged_into(parts, received))
    }

    /// [`all_to_all_ragged`](Self::all_to_all_ragged) into parts whose memory is reused.
    pub fn all_to_all_ragged_into<T: Element>(
        &self,
        parts: &Ragged<T>,
        received: &mut Ragged<T>,
    ) -> Result<(), Error> {
        Operation::begin(self, "all_to_all_ragged")?.all_to_all_ragged(parts, received)
    }
}

/// The value that `fill` leaves in an empty one.
fn fresh<V: Default>(fill: impl FnOnce(&mut V) -> Result<(), Error>) -> Result<V, Error> {
    let mut value = V::default();
    fill(&mut value).map(|()| value)
}
