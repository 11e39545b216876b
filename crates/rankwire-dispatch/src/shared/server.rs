//! The side of MPI's thread: it turns requests into transfers, and answers them.

use std::any::Any;
use std::rc::Rc;

use rankwire_engine::{
    self as engine, Completion, Envelope, Operation, Posted, Receiver, Source, Tag, Waited,
};
use rustc_hash::FxHashMap;

use super::call::Verb;
use super::job::{Answer, Job, Origin, Outgoing, Request, SharedTarget, key};
use super::probing::Probing;
use crate::error::{Error, ErrorKind};
use crate::finished::Finished;
use crate::transfer::endpoint::Endpoint;
use crate::transfer::receiving::Receiving;
use crate::transfer::sending::Sending;

/// After so many reviews, half a second, a receive asks whether its sender has left.
const PATIENCE: u32 = 10;
/// A sender that keeps up with a flush must not hold the server for ever.
const MOST_FLUSHED: usize = 1 << 12;

pub(super) struct Server<'a> {
    endpoint: &'a Endpoint,
    /// One for each [`Verb`].
    operations: [Operation<'a>; 3],
    /// By the keys of their answers.
    entries: FxHashMap<usize, Entry<'a>>,
    finished: Finished,
    awaiting_room: Vec<(usize, Answer)>,
    awaiting_flush: Vec<Answer>,
}

/// A request from its start until it is answered, if it blocks, or else forgotten.
struct Entry<'a> {
    operation: Operation<'a>,
    transfer: Transfer,
    posted: Option<Posted>,
    answer: Answer,
    is_blocking: bool,
    reviews: u32,
}

enum Transfer {
    Send(Rc<Sending>),
    Receive { receive: Rc<Receiving>, type_name: &'static str, received: Option<Envelope> },
    Probe(Rc<Probing>),
}

impl Transfer {
    fn completion(&self) -> &Completion {
        match self {
            Self::Send(send) => &send.completion,
            Self::Receive { receive, .. } => &receive.completion,
            Self::Probe(probe) => &probe.completion,
        }
    }

    fn is_unmatched(&self) -> bool {
        match self {
            Self::Send(_) => false,
            Self::Receive { receive, .. } => !receive.is_matched(),
            Self::Probe(probe) => !probe.is_matched(),
        }
    }
}

fn not_served(operation: &Operation<'_>) -> Error {
    Error::new(operation.place(), ErrorKind::NotServed)
}

impl<'a> Server<'a> {
    pub(super) fn new(endpoint: &'a Endpoint) -> Result<Self, Error> {
        let [send, recv, probe] = Verb::NAMES.map(|name| Operation::begin(&endpoint.group, name));
        let (entries, finished, awaiting_room, awaiting_flush) = Default::default();
        let operations = [send?, recv?, probe?];
        Ok(Self { endpoint, operations, entries, finished, awaiting_room, awaiting_flush })
    }

    /// The thread has checked the peer and the tag.
    fn operation(&self, verb: Verb, peer: Source, tag: Tag) -> Operation<'a> {
        let operation = self.operations[verb as usize];
        operation.with(peer, tag).unwrap_or(operation)
    }

    fn send(&self, outgoing: Outgoing) -> (Operation<'a>, Rc<Sending>) {
        let Outgoing { dest, tag, mode, value, owner, type_name } = outgoing;
        let operation = self.operation(Verb::Send, dest.into(), tag.into());
        operation.trace(&type_name, value.payload_len());
        let owner = owner.map(|owner| Rc::new(owner) as Rc<dyn Any>);
        // SAFETY: the owner keeps what the value borrows, or else a blocking call does, which is
        // answered when the send is finished. The server outlasts those.
        (operation, unsafe { self.endpoint.sends.start_as(mode, dest, tag, value, owner) })
    }

    fn receive(&self, target: SharedTarget<'static>, is_blocking: bool) -> Rc<Receiving> {
        let (receives, target) = (&self.endpoint.receives, Rc::new(target));
        // SAFETY: a thread opens its target only once it has taken an answer without an error, and
        // then the message is not put back. A blocking call is answered after its receive has ended.
        unsafe { if is_blocking { receives.to(target) } else { receives.revocable(target) } }
    }

    fn begin(&mut self, request: Request, answer: Answer, is_blocking: bool) {
        let mailbox = &self.endpoint.link.mailbox;
        let (operation, transfer, posted) = match request {
            Request::Room(dest) => return self.awaiting_room.push((dest, answer)),
            Request::Flush => return self.awaiting_flush.push(answer),
            Request::Send(outgoing) => {
                let (operation, send) = self.send(outgoing);
                (operation, Transfer::Send(send), None)
            }
            Request::Probe(source, tag) => {
                // SAFETY: its entry ends in a receive or in `retire`.
                let probe = unsafe { Probing::new(&self.endpoint.link) };
                let posted = mailbox.post(source, tag, probe.clone());
                (self.operation(Verb::Probe, source, tag), Transfer::Probe(probe), posted)
            }
            Request::Receive { origin, target, type_name } => {
                let receive = self.receive(target, is_blocking);
                let ((source, tag), posted) = match origin {
                    Origin::Mailbox(source, tag) => {
                        ((source, tag), mailbox.post(source, tag, receive.clone()))
                    }
                    Origin::Probe(probe) => (self.hand_over(&probe, &receive), None),
                };
                let transfer = Transfer::Receive { receive, type_name, received: None };
                (self.operation(Verb::Recv, source, tag), transfer, posted)
            }
        };
        match transfer.completion() {
            completion if completion.is_done() => self.finished.lock().push_back(key(&answer)),
            completion => completion.set_waker(Some(self.finished.waker(key(&answer)))),
        }
        let entry = Entry { operation, transfer, posted, answer, is_blocking, reviews: 0 };
        self.entries.insert(key(&entry.answer), entry);
    }

    /// Gives the message of a probe to a receive, and returns its source and its tag.
    fn hand_over(&mut self, probe: &Answer, receive: &Rc<Receiving>) -> (Source, Tag) {
        if let Some(Entry { transfer: Transfer::Probe(probe), .. }) =
            self.entries.remove(&key(probe))
            && let Some(message) = probe.take()
        {
            let envelope = message.envelope();
            Rc::clone(receive).matched(message);
            return (envelope.source().into(), envelope.tag().into());
        }
        engine::fail(&"the message of a probe is lost")
    }

    /// Answers the request `key`, if its transfer has finished.
    fn conclude(&mut self, key: usize) {
        let Some(entry) = self.entries.get_mut(&key) else { return };
        // The key may be that of an earlier request at the same address.
        if !entry.transfer.completion().is_done() || entry.answer.is_set() {
            return;
        }
        let outcome = match &mut entry.transfer {
            Transfer::Send(_) => Ok(None),
            Transfer::Probe(probe) => {
                Ok(probe.envelope().inspect(|&found| entry.operation.trace_received(&"u8", found)))
            }
            Transfer::Receive { receive, received, .. } => match receive.poll() {
                Some((envelope, Ok(()))) => Ok(Some(*received.insert(envelope))),
                Some((envelope, Err(cause))) => {
                    Err(Error::refused(entry.operation.place(), envelope, cause))
                }
                None => return,
            },
        };
        entry.answer.set(outcome);
        if entry.is_blocking {
            self.entries.remove(&key).inspect(Entry::trace_received);
        }
    }

    /// Takes a request out, and answers it with `error` unless its thread has taken a result. A
    /// message that no thread has received goes back to the mailbox.
    fn retire(&mut self, key: usize, error: impl FnOnce(&Operation<'_>) -> Option<Error>) {
        let Some(entry) = self.entries.remove(&key) else { return };
        let (mailbox, error) = (&self.endpoint.link.mailbox, error(&entry.operation));
        entry.posted.into_iter().for_each(|posted| mailbox.withdraw(posted));
        if entry.is_blocking {
            // It is unmatched. Its target borrows from its thread, and must be gone before the answer.
            drop(entry.transfer);
            return error.into_iter().for_each(|error| _ = entry.answer.set(Err(error)));
        }
        let is_revoked =
            || error.map_or_else(|| !entry.answer.is_taken(), |error| entry.answer.set(Err(error)));
        match &entry.transfer {
            Transfer::Send(send) if send.completion.is_done() => _ = entry.answer.set(Ok(None)),
            Transfer::Send(send) => {
                is_revoked();
                send.abandon();
            }
            Transfer::Probe(probe) => {
                is_revoked();
                probe.take().into_iter().for_each(|message| mailbox.put_back(message));
            }
            Transfer::Receive { receive, .. } => match is_revoked() {
                true => receive.put_back(),
                false => entry.trace_received(),
            },
        }
    }

    /// Ends every request but the blocking ones whose messages are on their way.
    pub(super) fn stop(&mut self) {
        engine::Server::reply(self);
        // First those without a message, which would otherwise get what the others put back.
        let stages: [fn(&Entry<'_>) -> bool; 2] =
            [|entry| entry.transfer.is_unmatched(), |entry| !entry.is_blocking];
        for ends in stages {
            for key in self.keys_where(ends) {
                self.retire(key, |operation| Some(not_served(operation)));
            }
        }
        for (_, answer) in self.awaiting_room.drain(..) {
            answer.set(Err(not_served(&self.operations[Verb::Send as usize])));
        }
    }

    /// The operation of a request that is left.
    pub(super) fn unfinished(&self) -> Option<Operation<'a>> {
        self.entries.values().next().map(|entry| entry.operation)
    }

    fn keys_where(&self, holds: impl Fn(&Entry<'a>) -> bool) -> Vec<usize> {
        self.entries.iter().filter(|(_, entry)| holds(entry)).map(|(&key, _)| key).collect()
    }
}

impl Entry<'_> {
    fn trace_received(&self) {
        if let Transfer::Receive { type_name, received: Some(envelope), .. } = &self.transfer {
            self.operation.trace_received(type_name, *envelope);
        }
    }
}

impl engine::Server for Server<'_> {
    type Job = Job;

    fn start(&mut self, job: Job) {
        match job {
            Job::Start { request, answer, is_blocking } => self.begin(request, answer, is_blocking),
            Job::Post(outgoing) => self.send(outgoing).1.abandon(),
            Job::Forget(answer) => self.retire(key(&answer), |_| None),
        }
    }

    fn reply(&mut self) -> bool {
        if !self.awaiting_flush.is_empty() {
            self.endpoint.link.mailbox.drain(MOST_FLUSHED);
            self.operations[Verb::Recv as usize].step();
        }
        let mut replied = false;
        while let Some(key) = { self.finished.lock().pop_front() } {
            self.conclude(key);
            replied = true;
        }
        if self.awaiting_room.is_empty() && self.awaiting_flush.is_empty() {
            return replied;
        }
        let has_room = |(dest, _): &mut (usize, Answer)| self.endpoint.sends.has_room(*dest);
        let with_room = self.awaiting_room.extract_if(.., has_room).map(|(_, answer)| answer);
        for answer in with_room.chain(self.awaiting_flush.drain(..)) {
            replied |= answer.set(Ok(None));
        }
        replied
    }

    fn review(&mut self) -> Option<Operation<'_>> {
        self.entries.values_mut().for_each(|entry| entry.reviews = entry.reviews.saturating_add(1));
        // While the closure runs, a thread may yet send to this rank itself.
        let is_deserted = |entry: &Entry<'_>| {
            let waited = if entry.reviews < PATIENCE { Waited::Briefly } else { Waited::Working };
            entry.transfer.is_unmatched()
                && entry.operation.mailbox().is_deserted(entry.operation.peer().0, waited)
        };
        for key in self.keys_where(is_deserted) {
            self.retire(key, |operation| {
                Some(operation.error(engine::ErrorKind::Deserted(operation.peer().0)).into())
            });
        }
        let awaited = self
            .entries
            .values()
            .filter(|entry| !entry.answer.is_set() && entry.answer.is_awaited());
        let for_room =
            || Some(self.operation(Verb::Send, self.awaiting_room.first()?.0.into(), Tag::Any));
        awaited.max_by_key(|entry| entry.reviews).map(|entry| entry.operation).or_else(for_room)
    }
}
