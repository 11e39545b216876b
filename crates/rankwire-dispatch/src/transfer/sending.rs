//! Values on their way out.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankwire_engine::{Completion, Hold, OrFail, Priority, Request, SendMode, Task, schedule};

use super::link::{Encoded, Link, erase_lifetime};
use super::parts::{PARTS_IN_FLIGHT, PartsInFlight};
use crate::protocol::outbox::{Admitted, Outbox};
use crate::protocol::ticket::Ticket;

/// What the sends of a link share.
pub(crate) struct Sends {
    link: Rc<Link>,
    outbox: RefCell<Outbox<Rc<Sending>>>,
}

impl Sends {
    pub(super) fn new(link: &Rc<Link>, tickets: u32) -> Rc<Self> {
        let outbox = RefCell::new(Outbox::new(tickets.min(link.side.highest_tag())));
        Rc::new(Self { link: Rc::clone(link), outbox })
    }

    /// Whether a head to `dest` would overtake none that is queued.
    #[inline]
    pub(crate) fn is_clear(&self, dest: usize) -> bool {
        self.outbox.borrow().is_clear(dest)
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
        let has_body = value.body_left() > 0;
        self.link.tally.sent(value.payload_len(), has_body);
        let state = State {
            stage: Stage::Queued(None),
            // SAFETY: the value is cleared before the send counts as finished.
            value: unsafe { erase_lifetime(value) },
            owner,
            head: Request::default(),
            ticket: None,
            parts: PartsInFlight::default(),
            parts_started: 0,
        };
        let (state, completion) = (RefCell::new(Some(state)), Completion::default());
        let send = Rc::new(Sending { sends: Rc::clone(self), dest, tag, state, completion });
        let admitted = self.outbox.borrow_mut().admit(dest, Rc::clone(&send), has_body);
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
    ticket: Option<Ticket>,
    parts: PartsInFlight,
    parts_started: usize,
}

enum Stage {
    /// It waits for a ticket, or behind a send that does.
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

    /// Sends the head, and the body too if that is eager.
    fn send_head(Admitted { send, ticket, needs_listener }: Admitted<Rc<Self>>) {
        if let Some(state) = &mut *send.state.borrow_mut() {
            if let Some(ticket) = ticket {
                state.value.set_ticket(ticket.to_bits());
            }
            state.ticket = ticket;
            // SAFETY: this send is kept, and keeps its value, until the request is done.
            state.head =
                unsafe { send.sends.link.send_head(send.dest, send.tag, state.value.head()) };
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
        }
        schedule(Priority::Active, self);
    }

    /// Says whether the receiver has taken the whole body.
    fn send_parts(&self, state: &mut State) -> bool {
        let State { value, ticket: Some(ticket), parts, parts_started, .. } = state else {
            return true;
        };
        parts.advance(|| {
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

    fn finish(&self, State { value, owner, ticket, .. }: State) {
        let Sends { link, outbox } = &*self.sends;
        link.recycle(value);
        drop(owner);
        self.completion.finish();
        let Some(ticket) = ticket else { return };
        outbox.borrow_mut().release(self.dest, ticket);
        std::iter::from_fn(|| outbox.borrow_mut().next(self.dest)).for_each(Self::send_head);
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
