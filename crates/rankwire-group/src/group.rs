//! The handle of a group.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use rankwire_engine::{Error, ErrorKind, Handle, Members, RankList};

/// A named set of ranks that exchange messages and take part in collectives.
///
/// Every rank of a group's parent gets a handle. On a rank that is no member it knows the
/// [`members`](Self::members), and every communication is an [`ErrorKind::NotMember`].
///
/// Clones are the same group. When the last one is dropped, the group closes in the background of
/// later calls, and warns of messages that nobody received. A drop never blocks.
///
/// # Threads
///
/// A handle stays on the thread that started MPI. It is neither `Send` nor `Sync`:
///
/// ```compile_fail,E0277
/// fn elsewhere(world: rankwire_group::Group) {
///     std::thread::spawn(move || world.barrier());
/// }
/// ```
///
/// ```compile_fail,E0277
/// fn shared(world: &rankwire_group::Group) {
///     std::thread::scope(|scope| drop(scope.spawn(|| world.barrier())));
/// }
/// ```
///
/// | To | Do |
/// |---|---|
/// | Send and receive on other threads | Make a `Dispatcher` of `rankwire-dispatch`. Its `serve` gives a `SharedDispatcher`, which any thread may use |
/// | Keep pending messages moving while threads compute | Start the threads within [`serve`](Self::serve) |
/// | Know the rank or the size there | Copy the numbers out first |
/// | Fill ghost cells or write a file that threads work on | Lend them slices of the array, and make the call on this thread |
/// | Reduce what threads have computed | Join them, and call the collective on this thread |
///
/// # Errors
///
/// Besides those that a method lists: this rank is no member, a rank or a tag is out of range, or
/// MPI has ended. A collective also fails, on every member alike, if the members differ in the
/// operation, the root, the type of the elements, or a length that must be equal.
#[derive(Clone, Debug)]
pub struct Group(Handle);

#[doc(hidden)]
impl From<Handle> for Group {
    #[inline]
    fn from(handle: Handle) -> Self {
        Self(handle)
    }
}

#[doc(hidden)]
impl AsRef<Handle> for Group {
    #[inline]
    fn as_ref(&self) -> &Handle {
        &self.0
    }
}

/// Prints the name, the members as world ranks, and this process's place, as in
/// `group "writers" (ranks 2-3 of the job, here rank 1)`. A long list of members is cut, except by `{:#}`.
impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "group {:?} (", self.name())?;
        RankList(self.members().world_ranks()).fmt(f)?;
        match self.0.rank() {
            Some(rank) => write!(f, " of the job, here rank {rank})"),
            None => f.write_str(" of the job, here no member)"),
        }
    }
}

impl Group {
    /// The name of the group.
    #[inline]
    pub fn name(&self) -> &str {
        self.members().name()
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.members().size()
    }

    /// This process's rank in the group, from 0.
    ///
    /// # Errors
    ///
    /// If it is no member.
    #[inline]
    pub fn rank(&self) -> Result<usize, Error> {
        self.0.rank().ok_or_else(|| self.error("rank", ErrorKind::NotMember))
    }

    /// Whether this process is a member.
    #[inline]
    pub fn is_member(&self) -> bool {
        self.0.rank().is_some()
    }

    /// The members, and the translation between their ranks and world ranks.
    pub fn members(&self) -> &Members {
        self.0.members()
    }

    /// The members of the group of that name. Not collective.
    ///
    /// A process has one registry. It holds `all`, `self`, `none`, and every group that was
    /// created over a parent that the process belongs to, also after its handles are dropped.
    ///
    /// # Errors
    ///
    /// If there is no such group.
    pub fn lookup(&self, name: &str) -> Result<Members, Error> {
        Handle::lookup(name).map_err(|kind| self.error("lookup", kind))
    }

    /// Takes a name out of this process's registry, so that it can be given again. The name of a
    /// [`split`](Self::split) takes all its colours along. Not collective, and handles stay usable.
    ///
    /// # Errors
    ///
    /// If no group has been created under that name.
    pub fn unregister(&self, name: &str) -> Result<(), Error> {
        Handle::unregister(name).map_err(|kind| self.error("unregister", kind))
    }

    /// The group `self`, of this process alone. It is made without communication.
    ///
    /// # Errors
    ///
    /// If MPI has ended. Should MPI have no communicator left, its default handler ends the job.
    pub fn self_group(&self) -> Result<Self, Error> {
        Handle::of_self().map(Self).map_err(|kind| self.error("self_group", kind))
    }

    /// The group `none`, which has no members.
    pub fn none_group(&self) -> Self {
        Self(Handle::none())
    }

    /// The same group, with a label that appears in the errors, `tracing` events and stall reports
    /// of the calls made through the returned handle.
    #[must_use]
    pub fn with_label(&self, label: impl Into<Cow<'static, str>>) -> Self {
        Self(self.0.with_label(label.into()))
    }

    /// The same group, with collectives that skip the agreement. Checked calls are seldom slower.
    ///
    /// Small reductions and scans travel as checked ones do, and give the same results. The others
    /// are bare blocking MPI calls: they give no stall report, and advance nothing else. So while
    /// this process has a receive, a collective or a dispatcher's message pending, they return an
    /// [`ErrorKind::Busy`] that names it. Creating a group stays checked, and so does all that a
    /// dispatcher, a file, a checkpoint or a report does with the handle.
    ///
    /// # Safety
    ///
    /// Whenever one member calls a collective through such a handle, every member must make the
    /// same call through such a handle, with the same root, element type and reduction, and with
    /// lengths that a checked call would accept. Otherwise MPI may write out of bounds. A member
    /// that gets an error must not go on communicating in the group, as the others are still in
    /// the call.
    ///
    /// ```compile_fail,E0133
    /// fn careless(world: &rankwire_group::Group) {
    ///     let fast = world.unchecked();
    /// }
    /// ```
    #[must_use]
    pub unsafe fn unchecked(&self) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { self.0.unchecked() })
    }

    /// Sets after how long a waiting rank prints what it waits for. It repeats that at ever longer
    /// intervals. `None` is never, and the default is 5 minutes.
    ///
    /// A rank that does nothing but poll, as with [`PendingRecv::test`](crate::PendingRecv::test),
    /// is waiting too. One that computes or communicates between its polls is not.
    ///
    /// This holds for all groups of the process. The variable `RANKWIRE_STALL_REPORT`, in seconds
    /// or `never`, overrides it.
    pub fn set_stall_report(&self, after: Option<Duration>) {
        rankwire_engine::set_stall_report(after);
    }

    /// Sets after how long a waiting rank prints what it waits for and ends the job. `None` is
    /// never, and the default.
    ///
    /// This holds for all groups of the process. The variable `RANKWIRE_STALL_ABORT`, in seconds
    /// or `never`, overrides it.
    pub fn set_stall_abort(&self, after: Option<Duration>) {
        rankwire_engine::set_stall_abort(after);
    }

    #[cold]
    pub(crate) fn error(&self, operation: &'static str, kind: ErrorKind) -> Error {
        self.0.error(operation, kind)
    }
}
