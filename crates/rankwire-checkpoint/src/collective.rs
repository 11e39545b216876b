//! One collective call, in which each member's error becomes every member's.

use std::ops::Range;
use std::path::Path;

use rankwire_engine::{Call, Operation};
use rankwire_file::group::{Group, Op};
use rankwire_store::Error;
use rankwire_store::folder::Folder;

use crate::error::{Shared, of_group};
use crate::pending::wait_for_saves;

/// The member that looks after the folder.
pub(crate) const ROOT: usize = 0;

/// A call whose members have agreed on its arguments.
///
/// What a rank does alone must reach [`agree`](Self::agree) as an outcome. An early return would
/// leave the others waiting.
#[derive(Clone, Copy)]
pub(crate) struct Collective<'a> {
    pub(crate) group: &'a Group,
    pub(crate) rank: usize,
    name: &'static str,
}

impl<'a> Collective<'a> {
    /// Checks that all members call `name` with the same `arguments`.
    pub(crate) fn begin(
        group: &'a Group,
        name: &'static str,
        arguments: &str,
    ) -> Result<Self, Error> {
        let call = Self { group, rank: group.rank().map_err(of_group)?, name };
        call.compare(arguments).map(|()| call)
    }

    /// The folder at `path`, once this process has no background save into it under way.
    pub(crate) fn folder(&self, path: &Path) -> Result<Folder, Error> {
        let folder = self.agree(Folder::new(path))?;
        wait_for_saves(&self.operation()?, folder.path());
        Ok(folder)
    }

    pub(crate) fn operation(&self) -> Result<Operation<'a>, Error> {
        Operation::begin(self.group, self.name).map_err(of_group)
    }

    /// Checks that `detail` is the same on all members.
    pub(crate) fn compare(&self, detail: &str) -> Result<(), Error> {
        self.share(detail, Ok(()))
    }

    /// This member's `outcome` if all have succeeded, and else the error of the lowest that has not.
    pub(crate) fn agree<T>(&self, outcome: Result<T, Error>) -> Result<T, Error> {
        self.share("", outcome)
    }

    /// Has the root alone do `work`, and all learn whether it failed.
    pub(crate) fn on_root<T>(
        &self,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        self.agree((self.rank == ROOT).then(work).transpose())
    }

    /// The root's bytes, on every member.
    pub(crate) fn broadcast(&self, bytes: Option<Vec<u8>>) -> Result<Vec<u8>, Error> {
        let mut bytes = bytes.unwrap_or_default();
        self.group.broadcast_vec(ROOT, &mut bytes).map_err(of_group)?;
        Ok(bytes)
    }

    /// Combines the numbers of all members.
    pub(crate) fn combine<const N: usize>(
        &self,
        mut numbers: [u64; N],
        op: Op,
    ) -> Result<[u64; N], Error> {
        self.group.all_reduce(&mut numbers, op).map_err(of_group)?;
        Ok(numbers)
    }

    /// This member's part of `len` things.
    pub(crate) fn even_share(&self, len: usize) -> Range<usize> {
        self.share_start(self.rank, len)..self.share_start(self.rank + 1, len)
    }

    /// Where the part of `rank` starts, which is where a `Slicer` would put it.
    pub(crate) fn share_start(&self, rank: usize, len: usize) -> usize {
        (len as u128 * rank as u128).div_ceil(self.group.size() as u128) as usize
    }

    fn share<T>(&self, detail: &str, outcome: Result<T, Error>) -> Result<T, Error> {
        let shared = self.operation()?.share(Call::detailed(detail), outcome.map_err(Shared));
        shared.map_err(|shared| shared.0)
    }
}

/// The handle for the collectives of a checkpoint, which are checked even if the user's are not.
pub(crate) fn checked(group: &Group) -> Group {
    group.as_ref().checked().into()
}
