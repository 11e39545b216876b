//! Waiting for many sends and receives at once.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use rankwire_group as group;
use rankwire_group::hooks::{Operation, step};

use crate::transfer::{Completion, Finished};
use crate::{Error, ErrorKind};

/// A [`PendingSend`](crate::PendingSend) or a [`PendingRecv`](crate::PendingRecv). No other type
/// can implement it.
pub trait Pending: Member + Sized + 'static {
    /// What its wait gives.
    type Output;

    #[doc(hidden)]
    fn wait(self) -> Result<Self::Output, Error>;
}

/// What a list needs of its messages. Users cannot name it.
pub trait Member {
    #[doc(hidden)]
    fn completion(&self) -> &Completion;

    /// Begins a wait for it.
    #[doc(hidden)]
    fn operation(&self) -> Result<Operation<'_>, Error>;

    /// Whether it awaits a message that nobody can send any more.
    #[doc(hidden)]
    fn is_deserted(&self) -> bool;
}

trait Entry: Member + Any {}

impl<P: Pending> Entry for P {}

/// Pending sends and receives of any types and dispatchers, to be waited for together.
///
/// The waits tell which messages have finished, each one once, by its [index](Key::index). Its
/// value, or why it was refused, comes from [`take`](Self::take). A wait takes no longer for the
/// messages that are still pending. Dropping the list drops what is left in it.
///
/// ```no_run
/// # fn neighbours(post: &rankwire_dispatch::Dispatcher) -> anyhow::Result<()> {
/// use rankwire_dispatch::MessageList;
///
/// let mut list = MessageList::new();
/// let name = list.push(post.irecv::<String>(1, 0)?);
/// let field = list.push(post.irecv::<Vec<f64>>(2, 0)?);
/// list.push(post.isend(1, 0, (7_u32, "seven"))?);
/// while let Some(index) = list.wait_any()? {
///     if index == name.index() {
///         println!("the name is here");
///     }
/// }
/// let (name, _) = list.take(name)?;
/// let (field, _) = list.take(field)?;
/// # Ok(()) }
/// ```
#[derive(Default)]
pub struct MessageList {
    /// The messages that no wait has told of, and those that one has.
    unreported: BTreeMap<usize, Box<dyn Entry>>,
    reported: BTreeMap<usize, Box<dyn Entry>>,
    finished: Finished,
    pushed: usize,
}

/// Names a message of a [`MessageList`], and knows its type.
pub struct Key<P> {
    index: usize,
    list: Finished,
    pending: PhantomData<fn() -> P>,
}

impl<P> Key<P> {
    /// How many messages were pushed onto the list before this one.
    pub fn index(&self) -> usize {
        self.index
    }
}

impl MessageList {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a send or a receive.
    pub fn push<P: Pending>(&mut self, pending: P) -> Key<P> {
        let index = self.pushed;
        self.pushed += 1;
        pending.completion().watch(&self.finished, index);
        self.unreported.insert(index, Box::new(pending));
        Key { index, list: Rc::clone(&self.finished), pending: PhantomData }
    }

    /// The number of messages that have not been taken.
    pub fn len(&self) -> usize {
        self.unreported.len() + self.reported.len()
    }

    /// Whether all messages have been taken.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits until every message is finished.
    ///
    /// # Errors
    ///
    /// As for [`wait_any`](Self::wait_any).
    pub fn wait_all(&mut self) -> Result<(), Error> {
        while self.wait_any()?.is_some() {}
        Ok(())
    }

    /// Waits for one more message to finish, and returns its index, or `None` if none is left.
    ///
    /// # Errors
    ///
    /// If only receives are left whose senders have all finished, or MPI has ended.
    pub fn wait_any(&mut self) -> Result<Option<usize>, Error> {
        loop {
            if let Some(index) = self.report() {
                return Ok(Some(index));
            }
            let Some((_, first)) = self.unreported.first_key_value() else { return Ok(None) };
            let operation = first.operation()?;
            let any_finished = operation.wait(|long| match self.finished.borrow().is_empty() {
                false => Some(true),
                true => (long && self.unreported.values().all(|entry| entry.is_deserted()))
                    .then_some(false),
            });
            if !any_finished {
                return Err(operation.error(group::ErrorKind::Deserted(operation.peer().0)).into());
            }
        }
    }

    /// Waits for one more message to finish, and returns the indices of all that have. They are
    /// none only if none is left.
    ///
    /// # Errors
    ///
    /// As for [`wait_any`](Self::wait_any).
    pub fn wait_some(&mut self) -> Result<Vec<usize>, Error> {
        Ok(self.wait_any()?.into_iter().chain(std::iter::from_fn(|| self.report())).collect())
    }

    /// Advances pending work once, and returns the indices of the messages that have finished
    /// since the last wait or test.
    pub fn test_some(&mut self) -> Vec<usize> {
        if self.unreported.first_key_value().is_some_and(|(_, first)| first.operation().is_ok()) {
            step();
        }
        std::iter::from_fn(|| self.report()).collect()
    }

    /// Waits for a message if it is not finished, and takes it out: the value that was sent, or the
    /// one that was received with its envelope.
    ///
    /// # Errors
    ///
    /// Those of the message's own wait, or if the key is of another list.
    pub fn take<P: Pending>(&mut self, key: Key<P>) -> Result<P::Output, Error> {
        self.remove(key)?.wait()
    }

    /// Takes a message out as it is, for instance to [`cancel`](crate::PendingRecv::cancel) it.
    ///
    /// # Errors
    ///
    /// If the key is of another list.
    pub fn remove<P: Pending>(&mut self, Key { index, list, .. }: Key<P>) -> Result<P, Error> {
        let entry = Rc::ptr_eq(&list, &self.finished)
            .then(|| self.reported.remove(&index).or_else(|| self.unreported.remove(&index)));
        let pending =
            entry.flatten().and_then(|entry| (entry as Box<dyn Any>).downcast::<P>().ok());
        let pending = pending.ok_or_else(|| Error::new("message list", ErrorKind::ForeignKey))?;
        pending.completion().unwatch();
        // A list that is only ever taken from must not collect the indices of what has left it.
        let finished = &mut *self.finished.borrow_mut();
        if finished.len() > 2 * self.unreported.len() {
            finished.retain(|index| self.unreported.contains_key(index));
        }
        Ok(*pending)
    }

    /// The next message that has finished and is still here.
    fn report(&mut self) -> Option<usize> {
        loop {
            let index = self.finished.borrow_mut().pop_front()?;
            if let Some(entry) = self.unreported.remove(&index) {
                self.reported.insert(index, entry);
                return Some(index);
            }
        }
    }
}

impl fmt::Debug for MessageList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MessageList").field("len", &self.len()).finish()
    }
}

impl<P> fmt::Debug for Key<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Key").field(&self.index).finish()
    }
}
