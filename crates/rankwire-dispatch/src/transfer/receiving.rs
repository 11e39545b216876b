//! Values on their way in.

use std::cell::{Cell, RefCell};
use std::mem::take;
use std::ptr::slice_from_raw_parts_mut;
use std::rc::{Rc, Weak};

use rankwire_codec::Error;
use rankwire_codec::hooks::{Parts, size_front};
use rankwire_engine::{
    Completion, Envelope, Hold, Message, Priority, Receiver, Request, SendMode, Stub, Task,
    schedule,
};

use super::head::{Handover, Landed, MatchedHead};
use super::link::Link;
use super::parts::{PartsInFlight, Turn};
use super::target::Target;
use crate::protocol::backlog::Meter;
use crate::protocol::grants::Grants;
use crate::protocol::ticket::{PARTS_IN_FLIGHT, Ticket};

/// The message that a receive got, and why it was refused, if it was.
pub(crate) type Outcome = (Envelope, Result<(), Error>);

/// What the receives of a link share.
pub(crate) struct Receives {
    link: Rc<Link>,
    grants: RefCell<Grants<Rc<Receiving>>>,
    /// There if the backlog is bounded.
    meter: Option<RefCell<Meter>>,
}

impl Receives {
    pub(super) fn new(link: &Rc<Link>, backlog: Option<usize>) -> Rc<Self> {
        let meter = backlog.map(|bound| RefCell::new(Meter::new(bound)));
        Rc::new(Self { link: Rc::clone(link), grants: RefCell::new(Grants::new()), meter })
    }

    /// Takes a message off its sender's backlog, once, when its head has been read.
    #[inline]
    pub(crate) fn note_matched(&self, envelope: Envelope) {
        if let Some(meter) = &self.meter
            && meter.borrow_mut().add(envelope.source(), envelope.size())
        {
            self.link.side.acknowledge(envelope.source());
        }
    }

    /// A receive into `target` that has no message yet.
    ///
    /// # Safety
    ///
    /// What `target` borrows outlives the receive, which is finished or dropped unmatched by then.
    /// Nothing else uses the target meanwhile.
    pub(crate) unsafe fn to<'a>(self: &Rc<Self>, target: Rc<dyn Target + 'a>) -> Rc<Receiving> {
        // SAFETY: the types differ only in the lifetime, and the target is let go before the
        // receive counts as finished.
        let target = unsafe { std::mem::transmute::<Rc<dyn Target + 'a>, Rc<dyn Target>>(target) };
        Receiving::new(Rc::clone(self), Some(target), false)
    }

    /// A receive that can [put its message back](Receiving::put_back). It leaves
    /// [`Target::finish`] to whoever takes the value.
    ///
    /// # Safety
    ///
    /// Nothing else uses the target until the receive is finished, and nothing at all once the
    /// message has been put back.
    pub(crate) unsafe fn revocable(self: &Rc<Self>, target: Rc<dyn Target>) -> Rc<Receiving> {
        Receiving::new(Rc::clone(self), Some(target), true)
    }
}

/// At the close, a head that nobody received still has a body to be discarded.
impl Receiver for Receives {
    fn matched(self: Rc<Self>, message: Message) {
        Receiving::new(self, None, false).matched(message);
    }
}

/// A receive. The scheduler or the queue for grants keeps it from its match to its end.
pub(crate) struct Receiving {
    receives: Rc<Receives>,
    this: Weak<Self>,
    /// Gone at the end. Without one, the message is discarded.
    target: RefCell<Option<Rc<dyn Target>>>,
    /// There from the match to the end.
    state: RefCell<Option<State>>,
    /// The buffer of the clear-to-send message: the ticket.
    cleared_ticket: Cell<[u8; 4]>,
    outcome: Cell<Option<Outcome>>,
    is_revocable: bool,
    stub: Cell<Option<Stub>>,
    /// The message as it came, from the end of a revocable receive.
    kept: Cell<Option<(MatchedHead, Result<Landed, Error>)>>,
    pub(crate) completion: Completion,
}

struct State {
    stage: Stage,
    matched: MatchedHead,
    body: Body,
    /// The front, if it travels in the body, or else room for a part that is discarded.
    buffer: Vec<u8>,
    clear_to_send: Request,
    result: Result<(), Error>,
    /// The parts that a revocable receive has had filled.
    filled: Vec<*const [u8]>,
    /// There if the message has been put back while its body arrives.
    successor: Option<Handover>,
    _hold: Hold,
}

enum Stage {
    Head,
    /// The body goes to a receive that has put the message back.
    AwaitingHandover,
    AwaitingGrant,
    /// So many bytes of the front have a receive posted.
    Front(usize),
    Regions(Parts<'static>),
    Discarding(Request),
    Ending,
}

#[derive(Default)]
struct Body {
    source: usize,
    ticket: Option<Ticket>,
    /// The bytes for which no receive has been posted.
    left: usize,
    parts: PartsInFlight,
}

impl Receiving {
    fn new(receives: Rc<Receives>, target: Option<Rc<dyn Target>>, is_revocable: bool) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            receives,
            this: Weak::clone(this),
            target: RefCell::new(target),
            state: RefCell::new(None),
            cleared_ticket: Cell::default(),
            outcome: Cell::new(None),
            is_revocable,
            stub: Cell::new(None),
            kept: Cell::new(None),
            completion: Completion::default(),
        })
    }

    /// Takes over a matched head, within a step.
    pub(crate) fn begin(self: &Rc<Self>, matched: MatchedHead) {
        self.state.replace(Some(State {
            stage: Stage::Head,
            matched,
            body: Body::default(),
            buffer: Vec::new(),
            clear_to_send: Request::default(),
            result: Ok(()),
            filled: Vec::new(),
            successor: None,
            _hold: self.receives.link.mailbox.hold(),
        }));
        if !self.advance() {
            schedule(Priority::Active, self.clone());
        }
    }

    pub(crate) fn is_matched(&self) -> bool {
        self.completion.is_done() || !self.state.try_borrow().is_ok_and(|state| state.is_none())
    }

    /// Advances it, and takes its outcome once it is finished.
    pub(crate) fn poll(&self) -> Option<Outcome> {
        self.advance();
        self.outcome.take()
    }

    /// Leaves the message of a revocable receive, if it has one, to the next receive.
    pub(crate) fn put_back(&self) {
        let Some(stub) = self.stub.take() else { return };
        let mut state = self.state.borrow_mut();
        let is_untouched =
            |state: &mut State| matches!(state.stage, Stage::Head | Stage::AwaitingHandover);
        let head = if let Some(State { matched, .. }) = state.take_if(is_untouched) {
            matched
        } else if let Some(State { matched, successor, .. }) = &mut *state {
            let buffer = matched.buffer[..matched.message.size()].to_vec();
            let handover = Some(Rc::clone(successor.insert(Handover::default())));
            MatchedHead {
                handover,
                ..MatchedHead::new(matched.message, buffer, Request::default())
            }
        } else if let Some((matched, landed)) = self.kept.take() {
            MatchedHead { handover: Some(Rc::new(Cell::new(Some(landed)))), ..matched }
        } else {
            return;
        };
        drop(state);
        self.receives.link.mailbox.put_back(stub.with(head.parked()));
    }

    /// Goes as far as it can without waiting, and says whether that is the end.
    fn run(&self, state: &mut State) -> bool {
        loop {
            let next = match &mut state.stage {
                Stage::Head if state.matched.is_here() => self.read_head(state),
                Stage::Head | Stage::AwaitingGrant => return false,
                Stage::AwaitingHandover => {
                    match state.matched.handover.as_ref().and_then(|handover| handover.take()) {
                        Some(landed) => self.take_over(state, landed),
                        None => return false,
                    }
                }
                Stage::Front(asked) => {
                    let (buffer, part) = (&mut state.buffer, state.matched.parse().part_len());
                    let (start, len) = (buffer.as_mut_ptr(), buffer.len());
                    let next_part = || {
                        let (offset, size) = (*asked, part.min(len - *asked));
                        *asked += size;
                        (size > 0)
                            .then(|| slice_from_raw_parts_mut(start.wrapping_add(offset), size))
                    };
                    // SAFETY: the buffer is the front's size, and untouched until this stage ends.
                    if !unsafe { state.body.fill(&self.receives.link, next_part) } {
                        return false;
                    }
                    self.decode(state)
                }
                Stage::Regions(parts) => {
                    let next_part = || {
                        let part: *mut [u8] = parts.next()?;
                        state.filled.extend(self.is_revocable.then_some(part.cast_const()));
                        Some(part)
                    };
                    // SAFETY: the parts are the target's, which is untouched until this stage ends.
                    if !unsafe { state.body.fill(&self.receives.link, next_part) } {
                        return false;
                    }
                    state.stage = Stage::Ending;
                    self.finish_target()
                }
                Stage::Discarding(request) if !request.test() => return false,
                Stage::Discarding(_) if state.body.left == 0 => Ok(Stage::Ending),
                Stage::Discarding(_) => match self.discard_part(state) {
                    Some(request) => Ok(Stage::Discarding(request)),
                    None => return false,
                },
                Stage::Ending => return state.clear_to_send.test(),
            };
            state.enter(next);
        }
    }

    fn on_target<R>(
        &self,
        work: impl FnOnce(&dyn Target) -> Result<R, Error>,
    ) -> Result<Option<R>, Error> {
        self.target.borrow().as_deref().map(work).transpose()
    }

    fn read_head(&self, state: &mut State) -> Result<Stage, Error> {
        let (head, link) = (state.matched.parse(), &self.receives.link);
        if state.matched.handover.is_some() {
            return Ok(Stage::AwaitingHandover);
        }
        self.receives.note_matched(state.matched.envelope(&head));
        let (source, ticket) = (state.matched.message.source(), Ticket::from_bits(head.ticket()));
        if head.body_len() == 0 {
            if ticket.is_rendezvous() {
                state.clear_to_send = self.clear_to_send(source, ticket);
            }
            self.on_target(|target| target.decode_whole(&head, link.framing.limits))?;
            return Ok(Stage::Ending);
        }
        state.body =
            Body { source, ticket: Some(ticket), left: head.body_len(), ..Body::default() };
        if ticket.is_rendezvous()
            && let Some(this) = self.this.upgrade()
            && !self.receives.grants.borrow_mut().ask(source, this)
        {
            return Ok(Stage::AwaitingGrant);
        }
        self.open_body(state)
    }

    fn open_body(&self, state: &mut State) -> Result<Stage, Error> {
        let (head, link) = (state.matched.parse(), &self.receives.link);
        if let Some(ticket) = state.body.ticket.filter(|ticket| ticket.is_rendezvous()) {
            state.clear_to_send = self.clear_to_send(state.body.source, ticket);
        }
        if self.on_target(|target| target.accept(&head, link.framing.limits))?.is_none() {
            return Ok(discarding());
        }
        if head.front().is_some() {
            return self.decode(state);
        }
        state.buffer = link.fronts.take();
        size_front(&mut state.buffer, &head)?;
        Ok(Stage::Front(0))
    }

    fn clear_to_send(&self, dest: usize, ticket: Ticket) -> Request {
        self.cleared_ticket.set(ticket.number().to_le_bytes());
        let (side, bytes) = (&self.receives.link.side, self.cleared_ticket.as_ptr());
        // SAFETY: the bytes stay as they are, and this receive does not end before the request.
        unsafe { side.start_send(dest, Ticket::CLEAR_TO_SEND, bytes, SendMode::Standard) }
    }

    fn finish_target(&self) -> Result<Stage, Error> {
        if !self.is_revocable {
            self.on_target(|target| target.finish())?;
        }
        Ok(Stage::Ending)
    }

    /// Decodes a message that an earlier receive has put back, from that one's memory.
    #[cold]
    fn take_over(&self, state: &mut State, landed: Result<Landed, Error>) -> Result<Stage, Error> {
        let (head, limits) = (state.matched.parse(), self.receives.link.framing.limits);
        if head.body_len() == 0 {
            self.on_target(|target| target.decode_whole(&head, limits))?;
            return Ok(Stage::Ending);
        }
        let mut landed = landed?;
        state.buffer = take(&mut landed.front);
        self.on_target(|target| target.accept(&head, limits))?;
        if let Stage::Regions(parts) = self.decode(state)? {
            for (part, &filled) in parts.zip(&landed.parts) {
                // SAFETY: `landed` keeps its parts. Both sides are cut by the same head and front.
                part.copy_from_slice(unsafe { &*filled });
                state.filled.push(part);
            }
        }
        self.finish_target()
    }

    fn decode(&self, state: &State) -> Result<Stage, Error> {
        let head = state.matched.parse();
        let (front, limits) =
            (head.front().unwrap_or(&state.buffer), self.receives.link.framing.limits);
        // SAFETY: the target is kept, and left alone, until the stage with its parts has ended.
        let parts = self.on_target(|target| unsafe { target.decode(&head, front, limits) })?;
        Ok(parts.map_or_else(discarding, Stage::Regions))
    }

    /// Starts to receive the next part, if it is here, over the one before it.
    fn discard_part(&self, State { body, buffer, .. }: &mut State) -> Option<Request> {
        let (side, tag) = (&self.receives.link.side, body.ticket?.number());
        let len = side.probe(body.source, tag)?;
        if buffer.len() < len {
            drop(take(buffer));
            *buffer = vec![0; len];
        }
        body.left -= len;
        // SAFETY: no other receive has this tag, so this one gets the probed part. The buffer is
        // untouched until the request is done.
        Some(unsafe { side.start_receive(body.source, tag, &raw mut buffer[..len]) })
    }

    fn finish(&self, State { matched, body, buffer, result, filled, successor, .. }: State) {
        let (envelope, target) = (matched.envelope(&matched.parse()), self.target.take());
        if target.is_some() && result.is_ok() && matched.handover.is_none() {
            self.receives.link.tally.received(envelope.size(), body.ticket.is_some());
        }
        let landed =
            result.clone().map(|()| Landed { front: buffer, parts: filled, _owner: target });
        match successor {
            Some(successor) => successor.set(Some(landed)),
            None if self.is_revocable => self.kept.set(Some((matched, landed))),
            None => self.recycle(matched, landed),
        }
        self.outcome.set(Some((envelope, result)));
        self.completion.finish();
        if body.ticket.is_some_and(Ticket::is_rendezvous) {
            let next = self.receives.grants.borrow_mut().end(body.source);
            next.into_iter().for_each(Self::use_grant);
        }
    }

    fn recycle(&self, matched: MatchedHead, landed: Result<Landed, Error>) {
        self.receives.link.heads.put_bytes(matched.buffer);
        if let Ok(Landed { front, .. }) = landed {
            self.receives.link.fronts.put_bytes(front);
        }
    }

    fn use_grant(self: Rc<Self>) {
        if let Some(state) = &mut *self.state.borrow_mut() {
            let next = self.open_body(state);
            state.enter(next);
        }
        schedule(Priority::Active, self.clone());
    }
}

impl Drop for Receiving {
    fn drop(&mut self) {
        if let Some((matched, landed)) = self.kept.take() {
            self.recycle(matched, landed);
        }
    }
}

fn discarding() -> Stage {
    Stage::Discarding(Request::default())
}

impl State {
    /// A refusal turns the rest of the body over to be discarded.
    fn enter(&mut self, next: Result<Stage, Error>) {
        self.stage = next.unwrap_or_else(|cause| {
            self.result = Err(cause);
            discarding()
        });
    }
}

impl Body {
    /// Posts receives for the parts that `next_part` gives, and says whether all of them are filled.
    ///
    /// # Safety
    ///
    /// They are cut as the head and the front say, and left to MPI until all are filled.
    unsafe fn fill(
        &mut self,
        link: &Link,
        mut next_part: impl FnMut() -> Option<*mut [u8]>,
    ) -> bool {
        let mut turn = Turn::default();
        let is_idle = self.parts.advance(PARTS_IN_FLIGHT, || {
            if turn.is_over() {
                return None;
            }
            let (tag, part) = (self.ticket?.number(), next_part()?);
            self.left -= part.len();
            turn.count(part.len());
            // SAFETY: the sender cuts by the same lengths, so its part is exactly this long.
            Some(unsafe { link.side.start_receive(self.source, tag, part) })
        });
        is_idle && !turn.was_cut_short()
    }
}

impl Receiver for Receiving {
    fn matched(self: Rc<Self>, message: Message) {
        self.stub.set(Some(message.stub()));
        // SAFETY: this receive is kept, and with it the head, until it is finished.
        self.begin(unsafe { self.receives.link.start_head(message) });
    }
}

impl Task for Receiving {
    /// One that awaits a grant leaves the scheduler, and comes back with the grant.
    fn advance(&self) -> bool {
        let finished = self.state.borrow_mut().take_if(|state| self.run(state));
        if let Some(state) = finished {
            self.finish(state);
        }
        self.state.borrow().as_ref().is_none_or(|state| matches!(state.stage, Stage::AwaitingGrant))
    }

    fn needs_progress(&self) -> Option<String> {
        let state = self.state.try_borrow().ok()?;
        Some(format!("a message from rank {}", state.as_ref()?.matched.message.source()))
    }
}
