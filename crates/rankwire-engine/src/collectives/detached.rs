//! Work that members do alone in the background, with an agreement after each of its stages.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::agree::SharedError;
use crate::channel::queue::Turn;
use crate::channel::state::Channel;
use crate::error::Error;
use crate::handle::Handle;
use crate::operation::Operation;
use crate::process;
use crate::progress::scheduler::{Priority, Task};
use crate::progress::wait::schedule;
use crate::protocol::proposal::{Call, LocalError, Proposal, Totals};

/// One member's part of [detached](Operation::detach) work. No method may block.
pub trait Stages: 'static {
    /// What a stage can fail with.
    type Error: SharedError;

    /// The outcome of the current stage, once it has one.
    fn poll(&mut self) -> Poll<Result<(), Self::Error>>;

    /// Learns how that stage has ended on all members, and says whether another one follows. All
    /// members must say the same.
    fn conclude(&mut self, outcome: Result<(), Self::Error>) -> bool;
}

impl Operation<'_> {
    /// Has every step advance the stages that `start` begins, until they are done. MPI does not end
    /// before that. Collective.
    ///
    /// They keep no unchecked collective from running, so a wait for them must be collective.
    pub fn detach<S: Stages>(&mut self, start: impl FnOnce() -> S) -> Result<(), Error> {
        let group = self.duplicate("", Ok(()))?;
        let channel = Operation::begin(&group, self.name)?.channel.shared();
        let own_queue = OwnQueue { turn: channel.queue.join(), group, channel, name: self.name };
        let mut stages = start();
        let work = async move {
            loop {
                let outcome = poll_fn(|_| stages.poll()).await;
                if !stages.conclude(own_queue.share(outcome).await) {
                    break;
                }
            }
            own_queue.channel.queue.leave(own_queue.turn);
            process::note_activity();
        };
        schedule(Priority::Active, Rc::new(Running(RefCell::new(Some(Box::pin(work))))));
        Ok(())
    }
}

/// Where detached work agrees with the other members.
struct OwnQueue {
    /// A private copy of the group, so that no collective of the program queues behind the work.
    group: Handle,
    channel: Rc<Channel>,
    /// It is held to the end, so that the channel's close comes after the last agreement.
    turn: Turn,
    name: &'static str,
}

impl OwnQueue {
    /// [`Operation::share`], without blocking.
    async fn share<E: SharedError>(&self, outcome: Result<(), E>) -> Result<(), E> {
        let own = outcome.as_ref().err().map(|error| (error.text(), error.code()));
        let error = own.as_ref().map(|(text, code)| LocalError { text, code: *code });
        let terms = error.map_or(Ok(Totals::default()), Err);
        let proposal = Proposal::new(self.name, Call::default(), terms);
        // SAFETY: the scheduler polls the work to its end, and that keeps the channel.
        let poll = || unsafe { self.channel.queue.poll(self.turn, &proposal, false) };
        let verdict = poll_fn(|_| poll().map_or(Poll::Pending, Poll::Ready)).await;
        verdict.map(drop).map_err(|rejection| {
            let report = self.group.error(self.name, rejection.kind);
            E::from_report(report, rejection.code, outcome.err())
        })
    }
}

struct Running(RefCell<Option<Pin<Box<dyn Future<Output = ()>>>>>);

impl Task for Running {
    fn advance(&self) -> bool {
        let (mut work, mut context) = (self.0.borrow_mut(), Context::from_waker(Waker::noop()));
        work.take_if(|work| work.as_mut().poll(&mut context).is_ready());
        work.is_none()
    }
}
