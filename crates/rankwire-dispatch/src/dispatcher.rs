//! The handle of a dispatcher.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use rankwire_codec::format::VERSION;
use rankwire_engine::Operation;
use rankwire_group::Group;

use crate::collectives::shared::Collectives;
use crate::counters::{Counters, Tally};
use crate::error::Error;
use crate::options::Options;
use crate::transfer::endpoint::Endpoint;

/// Sends and receives Rust values among the members of a group.
///
/// Its messages never meet those of the group or of another dispatcher. Its collectives take their
/// turn among the group's: all members must call both kinds in the same order.
///
/// Clones are the same dispatcher. When the last one is dropped, it closes in the background of
/// later calls, and warns of messages that nobody received. A drop never blocks.
///
/// # Threads
///
/// A handle stays on the thread that started MPI. It is neither `Send` nor `Sync`:
///
/// ```compile_fail,E0277
/// fn elsewhere(post: rankwire_dispatch::Dispatcher) {
///     std::thread::spawn(move || post.send(0, 0, "hello"));
/// }
/// ```
///
/// Call [`serve`](Self::serve), and give the threads its [`SharedDispatcher`](crate::SharedDispatcher):
///
/// ```
/// fn elsewhere(post: rankwire_dispatch::Dispatcher) -> Result<(), rankwire_dispatch::Error> {
///     post.serve(|shared| {
///         let shared = shared.clone();
///         std::thread::spawn(move || shared.send(0, 0, "hello")).join().unwrap()
///     })?
/// }
/// ```
///
/// # Errors
///
/// Besides those that a method lists: a rank or a tag is out of range, or MPI has ended.
///
/// A collective fails on every member alike if they differ in the operation, the root or the type,
/// or if one of them cannot encode its value. If a member refuses a value that it receives, it
/// gets that error, and the others finish.
///
/// An `Encode` or a `Decode` must not communicate. Where it runs while a peer waits or MPI holds
/// borrowed memory, such a call is an error, and a panic ends the job even if it is caught.
#[derive(Clone)]
pub struct Dispatcher {
    /// The group that it was created on, where collectives agree.
    pub(crate) group: Group,
    /// Where its messages travel.
    pub(crate) endpoint: Endpoint,
    pub(crate) collectives: Rc<Collectives>,
    options: Options,
}

impl Dispatcher {
    /// Creates a dispatcher with the default [`Options`]. Collective.
    ///
    /// # Errors
    ///
    /// If this rank is no member of the group.
    pub fn new(group: &Group) -> Result<Self, Error> {
        Self::with_options(group, Options::new())
    }

    /// [`new`](Self::new) with other options. Collective.
    ///
    /// # Errors
    ///
    /// Also if the members differ in the threshold or the backlog.
    pub fn with_options(group: &Group, options: Options) -> Result<Self, Error> {
        let threshold = options.threshold().map_or("by default".into(), |bytes| bytes.to_string());
        let backlog = options.backlog().map_or(String::new(), |bytes| format!(", backlog {bytes}"));
        let detail = &format!("threshold {threshold}{backlog}, format {VERSION}");
        let mut operation = Operation::begin(group, "Dispatcher::new")?;
        let copy = operation.duplicate(detail, Ok(()))?;
        let options = options.settled(operation.hosts().count());
        let collectives = Rc::new(Collectives::new(Operation::begin(&copy, "open")?.serial()));
        let tally = Rc::new(Tally::new(group.name()));
        let endpoint = Endpoint::with_backlog(copy, &options, tally, options.backlog())?;
        Ok(Self { group: group.clone(), endpoint, collectives, options })
    }

    /// The group that it was created on.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// This process's rank in the group, from 0.
    #[inline]
    pub fn rank(&self) -> usize {
        self.endpoint.link.mailbox.rank()
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.endpoint.link.mailbox.size()
    }

    /// The options that it was created with, and the threshold that it uses.
    pub fn options(&self) -> Options {
        self.options
    }

    /// What this rank has sent and received so far.
    pub fn counters(&self) -> Counters {
        self.endpoint.link.tally.read()
    }

    /// The same dispatcher, with a label that appears in the errors, `tracing` events and stall
    /// reports of the calls made through the returned handle.
    #[must_use]
    pub fn with_label(&self, label: impl Into<Cow<'static, str>>) -> Self {
        let label = label.into();
        let group = self.endpoint.group.with_label(label.clone());
        let endpoint = Endpoint { group, ..self.endpoint.clone() };
        Self { group: self.group.with_label(label), endpoint, ..self.clone() }
    }
}

impl fmt::Debug for Dispatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dispatcher")
            .field("group", &self.group.name())
            .field("rank", &self.rank())
            .field("options", &self.options)
            .finish()
    }
}
