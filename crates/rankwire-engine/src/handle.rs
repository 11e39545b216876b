//! A process's handle on a group.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use crate::channel::close::OpenChannel;
use crate::channel::reuse;
use crate::error::{Error, ErrorKind};
use crate::ffi::comm::Comm;
use crate::ffi::query;
use crate::members::{self, Members};
use crate::process;

/// A group's members and, on a member, its open channel. Clones share the channel, and the drop of
/// the last one begins its close.
#[derive(Clone, Debug)]
pub struct Handle {
    members: Members,
    pub(crate) channel: Option<Rc<OpenChannel>>,
    pub(crate) label: Option<Cow<'static, str>>,
    pub(crate) mode: Checking,
}

crate::stays_on_mpi_thread!(Handle);

/// What a collective does before its MPI call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Checking {
    /// The agreement.
    Checked,
    /// It makes sure that nothing pending needs progress.
    Unchecked,
    /// Nothing: it is a step of a larger collective whose agreement has just succeeded.
    Agreed,
}

impl Handle {
    pub(crate) fn new(members: Members, channel: Option<Rc<OpenChannel>>) -> Self {
        Self { members, channel, label: None, mode: Checking::Checked }
    }

    /// A group on a new communicator of `members`. Collective over them.
    pub(crate) fn on_new(members: Members, comm: Comm) -> Result<Self, ErrorKind> {
        let pair = reuse::new_pair(comm, &members)?;
        process::with(|process| process.pool.borrow_mut().add(members.world_ranks(), pair.clone()));
        let channel = OpenChannel::on(pair, members.name());
        Ok(Self::new(members, Some(channel)))
    }

    /// The group `none`, which has no members.
    pub fn none() -> Self {
        Self::new(Members::new(members::NONE, Vec::new()), None)
    }

    /// The group `self`, of this process alone.
    pub fn of_self() -> Result<Self, ErrorKind> {
        process::with(|process| {
            if let Some(known) = process.self_group.get().and_then(|any| any.downcast_ref::<Self>())
            {
                return Ok(known.clone());
            }
            let group = Self::on_new(Self::lookup(members::SELF)?, Comm::alone()?)?;
            process.self_group.get_or_init(|| Box::new(group.clone()));
            Ok(group)
        })
    }

    /// The members of the group that this process knows by `name`.
    pub fn lookup(name: &str) -> Result<Members, ErrorKind> {
        match name {
            members::ALL => Ok(Members::new(name, (0..query::world_size()?).collect())),
            members::SELF => Ok(Members::new(name, vec![query::world_rank()?])),
            members::NONE => Ok(Self::none().members),
            _ => process::with(|process| process.registry.borrow().lookup(name)),
        }
    }

    /// Succeeds if a new group may take `name`, and else says why not.
    pub fn check_unused(name: &str) -> Result<(), String> {
        process::with(|process| process.registry.borrow().check_unused(name))
    }

    /// Forgets `name`, and the groups of a split under it.
    pub fn unregister(name: &str) -> Result<(), ErrorKind> {
        process::with(|process| process.registry.borrow_mut().unregister(name))
    }

    /// The name and the members.
    #[inline]
    pub fn members(&self) -> &Members {
        &self.members
    }

    /// This process's rank, if it is a member.
    #[inline]
    pub fn rank(&self) -> Option<usize> {
        self.channel.as_ref().map(|channel| channel.mailbox.rank())
    }

    /// The same group, with a label for errors, traces and stall reports.
    #[must_use]
    pub fn with_label(&self, label: Cow<'static, str>) -> Self {
        let (members, channel) = (self.members.clone(), self.channel.clone());
        Self { members, channel, label: Some(label), mode: self.mode }
    }

    /// The same group, with collectives that begin with an agreement. A crate that is given a user's
    /// handle makes its own collectives through this one.
    #[must_use]
    pub fn checked(&self) -> Self {
        Self { mode: Checking::Checked, ..self.clone() }
    }

    /// The same group, with collectives that are bare MPI calls.
    ///
    /// # Safety
    ///
    /// All members make the same calls through such handles, with lengths that a checked call would
    /// accept.
    #[must_use]
    pub unsafe fn unchecked(&self) -> Self {
        Self { mode: Checking::Unchecked, ..self.clone() }
    }

    /// The group, the name of an operation and the label, as an error begins with them.
    pub fn place(&self, operation: &'static str) -> impl fmt::Display {
        Place { group: self, operation }
    }

    /// An error of `operation` on this group.
    #[cold]
    pub fn error(&self, operation: &'static str, kind: ErrorKind) -> Error {
        Error::new(self.place(operation), kind)
    }
}

impl AsRef<Self> for Handle {
    #[inline]
    fn as_ref(&self) -> &Self {
        self
    }
}

struct Place<'a> {
    group: &'a Handle,
    operation: &'static str,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "group {:?}, {}", self.group.members.name(), self.operation)?;
        self.group.label.iter().try_for_each(|label| write!(f, " ({label})"))
    }
}
