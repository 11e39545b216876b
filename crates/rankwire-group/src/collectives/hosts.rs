//! The members that share a host.

use rankwire_engine::{Error, HostTable, Operation};
use rankwire_layout::Element;

use crate::group::Group;

impl Group {
    /// The group of the members on this rank's host, in their order here. Collective.
    ///
    /// It is a [`split`](Self::split) whose colours number the hosts from 0, in the order of their
    /// lowest ranks. Hosts are told apart by `MPI_Get_processor_name`.
    ///
    /// # Errors
    ///
    /// If the name is taken.
    pub fn split_by_host(&self, name: &str) -> Result<Self, Error> {
        let operation = Operation::begin(self, "split_by_host")?;
        self.split(name, operation.hosts().of(operation.rank()), 0)
    }

    /// A read-only table of `len` elements that exists once on each host. Collective.
    ///
    /// The members of a host fill it together. Each is given an equal part, in rank order and full of
    /// zeros, and the offset of that part. `fill` must not communicate. Without shared memory, each
    /// rank ends with a copy of the same table.
    ///
    /// ```no_run
    /// # fn load(world: &rankwire_group::Group, file: &std::fs::File) -> anyhow::Result<()> {
    /// use std::os::unix::fs::FileExt;
    ///
    /// let table = world.share_on_host(1 << 24, |offset, part: &mut [f64]| {
    ///     file.read_exact_at(rankwire_group::layout::as_bytes_mut(part), 8 * offset as u64)
    /// })?;
    /// std::thread::scope(|scope| drop(scope.spawn(|| table[0] + table[1])));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// On every member, if `fill` fails on one, or the table does not fit the memory or the
    /// `/dev/shm` of a host.
    pub fn share_on_host<T: Element, E: Into<Box<dyn std::error::Error>>>(
        &self,
        len: usize,
        fill: impl FnOnce(usize, &mut [T]) -> Result<(), E>,
    ) -> Result<HostTable<T>, Error> {
        let fill = |offset: usize, part: &mut [T]| fill(offset, part).map_err(describe);
        Operation::begin(self, "share_on_host")?.share_on_host(len, usize::MAX, fill)
    }

    /// [`share_on_host`](Self::share_on_host), where the lowest member of each host fills the whole
    /// table. The others do not call `fill`. Collective.
    pub fn share_on_host_from_first<T: Element, E: Into<Box<dyn std::error::Error>>>(
        &self,
        len: usize,
        fill: impl FnOnce(&mut [T]) -> Result<(), E>,
    ) -> Result<HostTable<T>, Error> {
        let fill = |_: usize, whole: &mut [T]| fill(whole).map_err(describe);
        Operation::begin(self, "share_on_host_from_first")?.share_on_host(len, 1, fill)
    }
}

fn describe(error: impl Into<Box<dyn std::error::Error>>) -> String {
    crate::runtime::with_causes(&*error.into())
}
