//! Waiting for many sends and receives at once.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rankwire_engine::{self as engine, Completion, Suspended, Waited};

use crate::finished::Finished;
use crate::{Error, ErrorKind};

/// A [`PendingSend`](crate::PendingSend) or a [`PendingRecv`](crate::PendingRecv). No other type
/// can implement it.
pub trait Pending: Listed + Sized + 'static {
    /// What its wait gives.
    type Output;

    #[doc(hidden)]
    fn wait(self) -> Result<Self::Output, Error>;
}

/// What a list needs of its messages. Users cannot name it.
pub trait Listed {
    #[doc(hidden)]
    fn completion(&self) -> &Completion;

    #[doc(hidden)]
    fn operation(&self) -> &Suspended;

    /// Whether it awaits a message that nobody can send any more.
    #[doc(hidden)]
    fn is_deserted(&self, waited: Waited) -> bool;
}

trait Entry: Listed + Any {}

impl<P: Pending> Entry for P {}

/// The part of a key that tells its list when it is dropped.
struct KeyGuard {
    index: usize,
    dropped_keys: Rc<RefCell<Vec<usize>>>,
}

impl Drop for KeyGuard {
    fn drop(&mut self) {
        self.dropped_keys.borrow_mut().push(self.index);
    }
}

/// Pending sends and receives of any types and dispatchers, to be waited for together.
///
/// The waits tell which messages have finished, each one once, by its [index](Key::index). Its
/// value, or why it was refused, comes from [`take`](Self::take). A wait takes no longer for the
/// messages that are still pending. Dropping the list drops what is left in it.
///
/// A message whose key has been dropped cannot be taken, so its value is freed once a wait has told
/// of it.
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
    unreported: BTreeMap<usize, Unreported>,
    reported: BTreeMap<usize, Box<dyn Entry>>,
    finished: Finished,
    dropped_keys: Rc<RefCell<Vec<usize>>>,
    pushed: usize,
    taken: usize,
    /// Where the next test goes on looking for a receive whose sender has left.
    next_checked: usize,
}

struct Unreported {
    entry: Box<dyn Entry>,
    has_key: bool,
}

/// Names a message of a [`MessageList`], and knows its type.
pub struct Key<P> {
    guard: KeyGuard,
    pending: PhantomData<fn() -> P>,
}

impl<P> Key<P> {
    /// How many messages were pushed onto the list before this one.
    pub fn index(&self) -> usize {
        self.guard.index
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
        pending.completion().set_waker(Some(self.finished.waker(index)));
        self.unreported.insert(index, Unreported { entry: Box::new(pending), has_key: true });
        let guard = KeyGuard { index, dropped_keys: Rc::clone(&self.dropped_keys) };
        Key { guard, pending: PhantomData }
    }

    /// The number of messages that have not been taken.
    pub fn len(&self) -> usize {
        self.pushed - self.taken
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
        self.next(None)
    }

    /// The next message to finish. With a start and a timeout, there may be none in time.
    fn next(&mut self, limit: Option<(Instant, Duration)>) -> Result<Option<usize>, Error> {
        loop {
            if let Some(index) = self.report() {
                return Ok(Some(index));
            }
            let Some((_, first)) = self.unreported.first_key_value() else { return Ok(None) };
            let operation = first.entry.operation().resume()?;
            let all_deserted =
                |waited| self.unreported.values().all(|own| own.entry.is_deserted(waited));
            let check = |waited| match self.finished.lock().is_empty() {
                false => Some(true),
                true => (waited != Waited::Briefly && all_deserted(waited)).then_some(false),
            };
            let any_finished = match limit {
                Some((start, timeout)) => {
                    operation.wait_timeout(timeout.saturating_sub(start.elapsed()), check)
                }
                None => Some(operation.wait(check)),
            };
            let Some(any_finished) = any_finished else { return Ok(None) };
            if !any_finished {
                return Err(operation
                    .error(engine::ErrorKind::Deserted(operation.peer().0))
                    .into());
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

    /// [`wait_some`](Self::wait_some) for at most `timeout`. After that it returns no index, and all
    /// messages stay pending.
    pub fn wait_some_timeout(&mut self, timeout: Duration) -> Result<Vec<usize>, Error> {
        let first = self.next(Some((Instant::now(), timeout)))?;
        Ok(first.into_iter().chain(std::iter::from_fn(|| self.report())).collect())
    }

    /// Advances pending work once, and returns the indices of the messages that have finished
    /// since the last wait or test. A receive whose senders have all left is among them in time, and
    /// taking it gives the error.
    pub fn test_some(&mut self) -> Vec<usize> {
        // One message is checked per call, so that a test takes no longer for the others.
        if let Some((&index, Unreported { entry, .. })) =
            self.unreported.range(self.next_checked..).next().or(self.unreported.first_key_value())
            && let Ok(operation) = entry.operation().resume()
        {
            self.next_checked = index + 1;
            operation.poll(|waited| {
                let is_deserted = entry.is_deserted(waited);
                let mut finished = self.finished.lock();
                finished.extend(is_deserted.then_some(index));
                (!finished.is_empty()).then_some(())
            });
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
    pub fn remove<P: Pending>(&mut self, key: Key<P>) -> Result<P, Error> {
        let index = key.index();
        let entry = Rc::ptr_eq(&key.guard.dropped_keys, &self.dropped_keys).then(|| {
            self.reported.remove(&index).or_else(|| Some(self.unreported.remove(&index)?.entry))
        });
        let pending =
            entry.flatten().and_then(|entry| (entry as Box<dyn Any>).downcast::<P>().ok());
        let pending = pending.ok_or_else(|| Error::new("message list", ErrorKind::ForeignKey))?;
        pending.completion().set_waker(None);
        self.taken += 1;
        // A list that is only ever taken from must not collect the indices of what has left it.
        self.forget_dropped_keys();
        let mut finished = self.finished.lock();
        if finished.len() > 2 * self.unreported.len() {
            finished.retain(|index| self.unreported.contains_key(index));
        }
        Ok(*pending)
    }

    /// The next message that has finished and is still here.
    fn report(&mut self) -> Option<usize> {
        self.forget_dropped_keys();
        loop {
            let index = self.finished.lock().pop_front()?;
            if let Some(Unreported { entry, has_key }) = self.unreported.remove(&index) {
                self.reported.extend(has_key.then_some((index, entry)));
                return Some(index);
            }
        }
    }

    fn forget_dropped_keys(&mut self) {
        for index in self.dropped_keys.take() {
            match self.unreported.get_mut(&index) {
                Some(unreported) => unreported.has_key = false,
                None => drop(self.reported.remove(&index)),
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
        f.debug_tuple("Key").field(&self.index()).finish()
    }
}
