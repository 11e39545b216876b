//! A thread's side of its requests.

use std::fmt;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use rankwire_codec::hooks::Framing;
use rankwire_engine::{Envelope, Handle, JobQueue};

use super::job::{Answer, Job, Request};
use crate::error::{Error, ErrorKind};
use crate::options::Options;

/// The kinds of call, as errors and reports name them.
#[derive(Clone, Copy, Debug)]
pub(super) enum Verb {
    Send,
    Recv,
    Probe,
}

impl Verb {
    pub(super) const NAMES: [&str; 3] = ["send", "recv", "probe"];
}

/// What the handles of one `serve` share.
pub(super) struct Connection {
    pub(super) queue: JobQueue<Job>,
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) framing: Framing,
    pub(super) is_bounded: bool,
    /// Each unfinished send that nobody waits for holds a clone.
    pub(super) unattended: Arc<()>,
    places: [String; 3],
}

impl Connection {
    pub(super) fn new(group: &Handle, rank: usize, options: &Options) -> Self {
        Self {
            queue: JobQueue::default(),
            rank,
            size: group.members().size(),
            framing: options.framing(),
            is_bounded: options.backlog().is_some(),
            unattended: Arc::default(),
            places: Verb::NAMES.map(|name| group.place(name).to_string()),
        }
    }

    pub(super) fn place(&self, verb: Verb) -> &str {
        &self.places[verb as usize]
    }

    pub(super) fn push(&self, verb: Verb, job: Job) -> Result<(), Error> {
        self.queue.push(job).map_err(|_| Error::new(self.place(verb), ErrorKind::NotServed))
    }

    /// Makes a request, and returns when the server has let go of all that it holds. It never unwinds.
    pub(super) fn ask(&self, verb: Verb, request: Request) -> Result<Option<Envelope>, Error> {
        let answer = Answer::default();
        self.push(verb, Job::Start { request, answer: answer.clone(), is_blocking: true })?;
        loop {
            answer.wait(Duration::MAX);
            if let Some(outcome) = answer.take(None) {
                return outcome;
            }
        }
    }

    /// The envelope in the answer to a receive or a probe.
    pub(super) fn envelope(&self, verb: Verb, answer: Option<Envelope>) -> Result<Envelope, Error> {
        answer.ok_or_else(|| Error::new(self.place(verb), ErrorKind::NotServed))
    }
}

/// A request that does not block. Dropping it tells the server.
pub(super) struct Call {
    pub(super) connection: Arc<Connection>,
    pub(super) answer: Answer,
    verb: Verb,
}

impl Call {
    pub(super) fn start(
        connection: &Arc<Connection>,
        verb: Verb,
        request: Request,
    ) -> Result<Self, Error> {
        let answer = Answer::default();
        connection
            .push(verb, Job::Start { request, answer: answer.clone(), is_blocking: false })?;
        Ok(Self { connection: Arc::clone(connection), answer, verb })
    }

    /// Whether it has its answer within `timeout`. However short that is, the server gets its turn.
    pub(super) fn wait(&self, timeout: Duration) -> bool {
        self.answer.wait(timeout) || {
            // If the server has stopped, it is about to answer with that.
            self.connection.ask(self.verb, Request::Flush).is_err()
                && self.answer.wait(Duration::MAX)
                || self.answer.is_set()
        }
    }

    pub(super) fn take(&self, waker: Option<&Waker>) -> Option<Result<Option<Envelope>, Error>> {
        self.answer.take(waker)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // A server that has stopped has forgotten every request.
        let _ = self.connection.queue.push(Job::Forget(self.answer.clone()));
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.connection.place(self.verb))
    }
}
