//! Values on their way out.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankwire_codec::hooks::Head;
use rankwire_engine::{Completion, Hold, OrFail, Priority, Request, SendMode, Task, schedule};

use super::link::{Encoded, Link, erase_lifetime};
use super::parts::PartsInFlight;
use crate::protocol::outbox::{Admitted, Needs, Outbox};
use crate::protocol::ticket::{PARTS_IN_FLIGHT, Ticket};

/// What the sends of a link share.
pub(crate) struct Sends {
    link: Rc<Link>,
    outbox: RefCell<Outbox<Rc<Sending>>>,
}

impl Sends {
    pub(super) fn new(link: &Rc<Link>, tickets: u32, backlog: Option<usize>) -> Rc<Self> {
        let outbox = RefCell::new(Outbox::new(tickets.min(link.side.highest_tag()), backlog));
        Rc::new(Self { link: Rc::clone(link), outbox })
    }

    /// Whether a head to `dest` may go without [`start`](Self::start).
    #[inline]
    pub(crate) fn is_clear(&self, dest: usize) -> bool {
        self.outbox.borrow().is_clear(dest)
    }

    /// Whether a send to `dest` that may lose its handle can start within the bound.
    #[inline]
    pub(crate) fn has_room(&self, dest: usize) -> bool {
        self.outbox.borrow().has_room(dest)
    }

    /// Sends the heads to `dest` that need wait no longer.
    fn flush(&self, dest: usize) {
        std::iter::from_fn(|| self.outbox.borrow_mut().next(dest)).for_each(Sending::send_head);
    }

    /// # Safety
    ///
    /// What `value` borrows stays valid and unchanged until the send is finished, be it by `owner`.
    pub(crate) unsafe fn start(
        self: &Rc<Self>,
        dest: usize,
        tag: u32,
        value: Encoded<'_>,
        owner: Option<Rc<dyn Any>>,
    ) -> Rc<Sending> {
        // SAFETY: by the caller's promise.
        unsafe { self.start_as(SendMode::Standard, dest, tag, value, owner) }
    }

    /// # Safety
    ///
    /// As for [`start`](Self::start). The channel stays open until a synchronous send is finished.
    pub(crate) unsafe fn start_as(
        self: &Rc<Self>,
        mode: SendMode,
        dest: usize,
        tag: u32,
        value: Encoded<'_>,
        owner: Option<Rc<dyn Any>>,
    ) -> Rc<Sending> {
        let (size, has_body) = (value.payload_len(), value.body_left() > 0);
        let needs = Needs { size, has_body, is_synchronous: mode == SendMode::Synchronous };
        self.link.tally.sent(size, has_body);
        let state = State {
            stage: Stage::Queued(None),
            // SAFETY: the value is cleared before the send counts as finished.
            value: unsafe { erase_lifetime(value) },
            owner,
            head: Request::default(),
            ticketed_head: Vec::new(),
            ticket: None,
            window: 0,
            eager_parts: 0,
            abandoned_cost: 0,
            parts: PartsInFlight::default(),
            parts_started: 0,
        };
        let (state, completion) = (RefCell::new(Some(state)), Completion::default());
        let send = Rc::new(Sending { sends: Rc::clone(self), dest, tag, state, completion });
        let admitted = self.outbox.borrow_mut().admit(dest, Rc::clone(&send), needs);
        match admitted {
            Some(admitted) => Sending::send_head(admitted),
            None => send.enter(Stage::Queued(Some(self.link.mailbox.hold()))),
        }
        send
    }
}

/// A send. The outbox or the scheduler keeps it from its start to its end.
///
/// Once its head is out, it need not hold the channel: the close counts that head, and then the hold
/// of whichever receive takes the body.
pub(crate) struct Sending {
    sends: Rc<Sends>,
    dest: usize,
    tag: u32,
    /// Gone at the end.
    state: RefCell<Option<State>>,
    pub(crate) completion: Completion,
}

struct State {
    stage: Stage,
    value: Encoded<'static>,
    /// What `value` borrows from, unless a blocking call has it.
    owner: Option<Rc<dyn Any>>,
    head: Request,
    /// The head of a synchronous send without a body, in which `value` has no place for a ticket.
    ticketed_head: Vec<u8>,
    ticket: Option<Ticket>,
    window: usize,
    /// What the outbox has counted for it.
    eager_parts: usize,
    abandoned_cost: usize,
    parts: PartsInFlight,
    parts_started: usize,
}

enum Stage {
    /// It waits for a ticket or a credit, or behind a send that does.
    Queued(#[expect(dead_code, reason = "held until the head is out")] Option<Hold>),
    AwaitingClearToSend,
    Moving,
}

impl Sending {
    fn enter(&self, stage: Stage) {
        if let Some(state) = &mut *self.state.borrow_mut() {
            state.stage = stage;
        }
    }

    /// Counts it towards the bound on the sends without a handle.
    pub(crate) fn abandon(&self) {
        // The state is borrowed if a step has run the user's code that drops the handle.
        if let Ok(Some(state)) = self.state.try_borrow_mut().as_deref_mut() {
            state.abandoned_cost =
                self.sends.outbox.borrow_mut().abandon(self.dest, state.value.payload_len());
        }
    }

    /// Sends the head, and the body too if that is eager.
    fn send_head(admitted: Admitted<Rc<Self>>) {
        let Admitted { send, ticket, window, needs_listener, earns_credit } = admitted;
        if earns_credit {
            let (sends, request) =
                (Rc::clone(&send.sends), send.sends.link.side.start_acknowledged_by(send.dest));
            schedule(Priority::Active, Rc::new(Credit { sends, dest: send.dest, request }));
        }
        if let Some(state) = &mut *send.state.borrow_mut() {
            (state.ticket, state.window) = (ticket, window);
            // SAFETY: this send is kept, and keeps its head, until the request is done.
            state.head = unsafe { send.sends.link.send_head(send.dest, send.tag, state.head()) };
        }
        if needs_listener {
            ClearToSendListener::start(&send.sends, send.dest);
        }
        match ticket {
            Some(ticket) if ticket.is_rendezvous() => send.enter(Stage::AwaitingClearToSend),
            Some(_) => send.start_body(),
            None => {
                send.enter(Stage::Moving);
                if !send.advance() {
                    schedule(Priority::Passive, send);
                }
            }
        }
    }

    fn start_body(self: Rc<Self>) {
        if let Some(state) = &mut *self.state.borrow_mut() {
            state.stage = Stage::Moving;
            // Not `advance`: a send that ended here would start the next one, without a bound on
            // the depth of the recursion.
            self.send_parts(state);
            if state.ticket.is_some_and(|ticket| !ticket.is_rendezvous()) {
                state.eager_parts = state.parts_started;
                self.sends.outbox.borrow_mut().count_eager_parts(self.dest, state.eager_parts);
            }
        }
        schedule(Priority::Active, self);
    }

    /// Says whether the receiver has taken the whole body.
    fn send_parts(&self, state: &mut State) -> bool {
        let State { value, ticket: Some(ticket), window, parts, parts_started, .. } = state else {
            return true;
        };
        parts.advance(*window, || {
            let part: *const [u8] = value.next_part()?;
            *parts_started += 1;
            // The last part is synchronous so that its ticket can be reused. Every 16th is, so that
            // small parts, which MPI sends eagerly, do not pile up at the receiver.
            let waits = value.body_left() == 0 || parts_started.is_multiple_of(PARTS_IN_FLIGHT / 2);
            let mode = if waits { SendMode::Synchronous } else { SendMode::Standard };
            // SAFETY: the value and its owner are kept until no part is in flight.
            Some(unsafe { self.sends.link.side.start_send(self.dest, ticket.number(), part, mode) })
        })
    }

    fn finish(&self, State { value, owner, ticket, eager_parts, abandoned_cost, .. }: State) {
        let Sends { link, outbox } = &*self.sends;
        link.recycle(value);
        drop(owner);
        self.completion.finish();
        if abandoned_cost > 0 {
            outbox.borrow_mut().forget(self.dest, abandoned_cost);
        }
        let Some(ticket) = ticket else { return };
        outbox.borrow_mut().release(self.dest, ticket, eager_parts);
        self.sends.flush(self.dest);
    }
}

impl State {
    /// The head, with the ticket in it.
    fn head(&mut self) -> &[u8] {
        let Some(ticket) = self.ticket else { return self.value.head() };
        if self.value.body_left() > 0 {
            self.value.set_ticket(ticket.to_bits());
            return self.value.head();
        }
        self.ticketed_head = self.value.head().to_vec();
        Head::set_ticket(&mut self.ticketed_head, ticket.to_bits());
        &self.ticketed_head
    }
}

impl Task for Sending {
    fn advance(&self) -> bool {
        let finished = self.state.borrow_mut().take_if(|state| {
            matches!(state.stage, Stage::Moving) && self.send_parts(state) && state.head.test()
        });
        if let Some(state) = finished {
            self.finish(state);
        }
        self.completion.is_done()
    }

    fn needs_progress(&self) -> Option<String> {
        let Self { dest, tag, .. } = self;
        (!self.completion.is_done()).then(|| format!("a message to rank {dest} with tag {tag}"))
    }
}

/// The receive of one credit. It is posted before the head that earns it leaves, so the credit cannot
/// reach a later channel on the same communicator.
struct Credit {
    sends: Rc<Sends>,
    dest: usize,
    request: Request,
}

impl Task for Credit {
    fn advance(&self) -> bool {
        let has_come = self.request.test();
        if has_come {
            self.sends.outbox.borrow_mut().credit(self.dest);
            self.sends.flush(self.dest);
        }
        has_come
    }

    fn needs_progress(&self) -> Option<String> {
        self.sends
            .outbox
            .borrow()
            .holds_back(self.dest)
            .then(|| format!("messages to rank {}", self.dest))
    }
}

/// Receives the clear-to-send messages of one destination for as long as bodies wait for them. Each
/// body gets exactly one, to be received or discarded, so no receive is ever left to cancel.
struct ClearToSendListener {
    sends: Rc<Sends>,
    dest: usize,
    /// The buffer of the message: the ticket.
    ticket: Cell<[u8; 4]>,
    request: RefCell<Request>,
}

impl ClearToSendListener {
    fn start(sends: &Rc<Sends>, dest: usize) {
        let (ticket, request) = Default::default();
        let listener = Rc::new(Self { sends: Rc::clone(sends), dest, ticket, request });
        listener.listen();
        schedule(Priority::Active, listener);
    }

    fn listen(&self) {
        let (side, room) = (&self.sends.link.side, self.ticket.as_ptr());
        // SAFETY: the message is one ticket, and the scheduler keeps this listener until it is here.
        drop(
            self.request
                .replace(unsafe { side.start_receive(self.dest, Ticket::CLEAR_TO_SEND, room) }),
        );
    }
}

impl Task for ClearToSendListener {
    fn advance(&self) -> bool {
        while self.request.borrow().test() {
            let ticket = u32::from_le_bytes(self.ticket.get());
            let cleared = self.sends.outbox.borrow_mut().clear_to_send(self.dest, ticket);
            let (send, more) = cleared.ok_or("a rank asks for a body that does not wait").or_fail();
            if more {
                self.listen();
            }
            send.start_body();
            if !more {
                return true;
            }
        }
        false
    }

    fn needs_progress(&self) -> Option<String> {
        Some(format!("messages to rank {}", self.dest))
    }
}
