//! One value on its way in.

use std::cell::{Cell, RefCell};
use std::mem::take;
use std::rc::{Rc, Weak};

use rankwire_codec::Error;
use rankwire_codec::hooks::{Parts, size_front};
use rankwire_group::Envelope;
use rankwire_group::hooks::{Hold, Message, Receiver, Request, Span, Task};

use super::arrival::Arrival;
use super::target::Target;
use super::window::Window;
use super::{Completion, Link, or_fail};
use crate::protocol::Ticket;

/// The message that a receive got, and why it was refused, if it was.
pub(crate) type Outcome = (Envelope, Result<(), Error>);

/// A receive. The link keeps it from its match to its end.
pub(crate) struct Receiving {
    link: Rc<Link>,
    this: Weak<Self>,
    /// Gone at the end. Without one, the message is discarded.
    target: RefCell<Option<Rc<dyn Target>>>,
    /// There from the match to the end.
    state: RefCell<Option<State>>,
    /// What the call for the body says.
    number: Cell<u32>,
    outcome: Cell<Option<Outcome>>,
    pub(crate) completion: Completion,
}

struct State {
    stage: Stage,
    arrival: Arrival,
    body: Body,
    /// The front, if it travels in the body, or else room for a part that is discarded.
    buffer: Vec<u8>,
    call: Request,
    result: Result<(), Error>,
    _hold: Hold,
}

enum Stage {
    Head,
    AwaitingTurn,
    /// So many bytes of the front have been asked of MPI.
    Front(usize),
    Regions(Parts<'static>),
    Discarding(Request),
    Ending,
}

#[derive(Default)]
struct Body {
    source: usize,
    ticket: Option<Ticket>,
    /// The bytes that have not been asked of MPI.
    left: usize,
    window: Window,
}

impl Receiving {
    /// # Safety
    ///
    /// What `target` borrows outlives the receive, which is finished or dropped unmatched by then.
    /// Nothing else uses the target meanwhile.
    pub(crate) unsafe fn new<'a>(link: &Rc<Link>, target: Rc<dyn Target + 'a>) -> Rc<Self> {
        // SAFETY: the types differ only in the lifetime, and the target is let go before the
        // receive counts as finished.
        let target = unsafe { std::mem::transmute::<Rc<dyn Target + 'a>, Rc<dyn Target>>(target) };
        Self::with_target(link, Some(target))
    }

    /// A receive that throws its message away.
    pub(super) fn discarding(link: &Rc<Link>) -> Rc<Self> {
        Self::with_target(link, None)
    }

    fn with_target(link: &Rc<Link>, target: Option<Rc<dyn Target>>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            link: Rc::clone(link),
            this: Weak::clone(this),
            target: RefCell::new(target),
            state: RefCell::new(None),
            number: Cell::new(0),
            outcome: Cell::new(None),
            completion: Completion::default(),
        })
    }

    /// Takes over a matched head, within a step.
    pub(crate) fn begin(self: &Rc<Self>, arrival: Arrival) {
        self.state.replace(Some(State {
            stage: Stage::Head,
            arrival,
            body: Body::default(),
            buffer: Vec::new(),
            call: Request::default(),
            result: Ok(()),
            _hold: self.link.wire.hold(),
        }));
        if !self.advance() {
            self.link.pump.drive(self.clone());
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

    /// Goes as far as it can without waiting, and says whether that is the end.
    fn run(&self, state: &mut State) -> bool {
        loop {
            let next = match &mut state.stage {
                Stage::Head if state.arrival.is_here() => self.read_head(state),
                Stage::Head | Stage::AwaitingTurn => return false,
                Stage::Front(asked) => {
                    let (buffer, part) = (&mut state.buffer, state.arrival.head().part_len());
                    let (start, len) = (buffer.as_mut_ptr(), buffer.len());
                    let next_part = || {
                        let (offset, size) = (*asked, part.min(len - *asked));
                        *asked += size;
                        (size > 0).then(|| (start.wrapping_add(offset), size))
                    };
                    // SAFETY: the buffer is the front's size, and untouched until this stage ends.
                    if !unsafe { state.body.fill(&self.link, next_part) } {
                        return false;
                    }
                    self.decode(state)
                }
                Stage::Regions(parts) => {
                    let next_part = || parts.next().map(|part| (part.as_mut_ptr(), part.len()));
                    // SAFETY: the parts are the target's, which is untouched until this stage ends.
                    if !unsafe { state.body.fill(&self.link, next_part) } {
                        return false;
                    }
                    state.stage = Stage::Ending;
                    self.on_target(|target| target.finish()).map(|_| Stage::Ending)
                }
                Stage::Discarding(request) if !request.test() => return false,
                Stage::Discarding(_) if state.body.left == 0 => Ok(Stage::Ending),
                Stage::Discarding(_) => match self.discard_part(state) {
                    Some(request) => Ok(Stage::Discarding(request)),
                    None => return false,
                },
                Stage::Ending => return state.call.test(),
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
        let (head, link) = (state.arrival.head(), &self.link);
        if head.body_len() == 0 {
            self.on_target(|target| target.decode_whole(&head, link.framing.limits))?;
            return Ok(Stage::Ending);
        }
        let (source, ticket) = (state.arrival.source(), Ticket::from_bits(head.ticket()));
        state.body =
            Body { source, ticket: Some(ticket), left: head.body_len(), ..Body::default() };
        if ticket.is_on_call()
            && let Some(this) = self.this.upgrade()
            && !link.turns.borrow_mut().ask(source, this)
        {
            return Ok(Stage::AwaitingTurn);
        }
        self.open_body(state)
    }

    fn open_body(&self, state: &mut State) -> Result<Stage, Error> {
        let (head, link) = (state.arrival.head(), &self.link);
        if let Some(ticket) = state.body.ticket.filter(|ticket| ticket.is_on_call()) {
            self.number.set(ticket.number());
            let span = or_fail(Span::bytes(self.number.as_ptr().cast(), size_of::<u32>()));
            let to = (state.body.source, Ticket::CALLS);
            // SAFETY: the number stays as it is, and this receive does not end before the request.
            state.call = or_fail(unsafe { link.wire.start_side_send(to, &span, false) });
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

    fn decode(&self, state: &State) -> Result<Stage, Error> {
        let head = state.arrival.head();
        let (front, limits) = (head.front().unwrap_or(&state.buffer), self.link.framing.limits);
        // SAFETY: the target is kept, and left alone, until the stage with its parts has ended.
        let parts = self.on_target(|target| unsafe { target.decode(&head, front, limits) })?;
        Ok(parts.map_or_else(discarding, Stage::Regions))
    }

    /// Starts to receive the next part, if it is here, over the one before it.
    fn discard_part(&self, State { body, buffer, .. }: &mut State) -> Option<Request> {
        let part = or_fail(self.link.wire.probe_side((body.source, body.ticket?.number())))?;
        let len = part.envelope().size();
        if buffer.len() < len {
            drop(take(buffer));
            *buffer = vec![0; len];
        }
        body.left -= len;
        let span = or_fail(Span::bytes(buffer.as_mut_ptr(), len));
        // SAFETY: the span has the part's size, and the buffer is untouched until the request is done.
        Some(or_fail(unsafe { part.start_receive(&span) }))
    }

    fn finish(&self, State { arrival, body, buffer, result, .. }: State) {
        let link = &self.link;
        let envelope = arrival.envelope(&arrival.head());
        link.heads.put_bytes(arrival.buffer);
        link.fronts.put_bytes(buffer);
        if self.target.take().is_some() && result.is_ok() {
            link.tally.received(envelope.size(), body.ticket.is_some());
        }
        self.outcome.set(Some((envelope, result)));
        self.completion.finish();
        if body.ticket.is_some_and(Ticket::is_on_call) {
            let next = link.turns.borrow_mut().end(body.source);
            next.into_iter().for_each(Self::take_turn);
        }
    }

    fn take_turn(self: Rc<Self>) {
        if let Some(state) = &mut *self.state.borrow_mut() {
            let next = self.open_body(state);
            state.enter(next);
        }
        self.link.pump.drive(self.clone());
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
    /// Receives into the addresses and lengths that `next_part` gives, and says whether all of
    /// them are filled.
    ///
    /// # Safety
    ///
    /// They are cut as the head and the front say, and left to MPI until all are filled.
    unsafe fn fill(
        &mut self,
        link: &Link,
        mut next_part: impl FnMut() -> Option<(*mut u8, usize)>,
    ) -> bool {
        self.window.slide(|| {
            let (from, (start, len)) = ((self.source, self.ticket?.number()), next_part()?);
            self.left -= len;
            let span = or_fail(Span::bytes(start, len));
            // SAFETY: the sender cuts by the same lengths, so its part is exactly this long.
            Some(or_fail(unsafe { link.wire.start_side_receive(from, &span) }))
        })
    }
}

impl Receiver for Receiving {
    fn matched(self: Rc<Self>, message: Message) {
        // SAFETY: the link keeps this receive, and with it the arrival, until it is finished.
        self.begin(unsafe { self.link.arrival(message) });
    }
}

impl Task for Receiving {
    /// One that awaits its turn leaves the pump, and comes back with the turn.
    fn advance(&self) -> bool {
        let finished = self.state.borrow_mut().take_if(|state| self.run(state));
        if let Some(state) = finished {
            self.finish(state);
        }
        self.state.borrow().as_ref().is_none_or(|state| matches!(state.stage, Stage::AwaitingTurn))
    }

    fn needs_loop(&self) -> Option<String> {
        let state = self.state.try_borrow().ok()?;
        Some(format!("a message from rank {}", state.as_ref()?.arrival.source()))
    }
}
