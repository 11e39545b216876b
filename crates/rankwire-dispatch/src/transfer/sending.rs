//! One value on its way out.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use rankwire_group::hooks::{Hold, Request, Span, Task, UNTYPED};

use super::calls::Listener;
use super::link::unbound;
use super::window::{PARTS_IN_FLIGHT, Window};
use super::{Completion, Link, Parcel, or_fail};
use crate::protocol::{Cleared, Ticket};

/// When the send of a head is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// When MPI has no more use for its memory.
    Standard,
    /// When the receiver has taken it.
    Synchronous,
}

/// A send. The link keeps it from its start to its end.
///
/// Once its head is out, it needs no hold on the wire: the close counts that head, and after it the
/// hold of whatever takes the body.
pub(crate) struct Sending {
    link: Rc<Link>,
    to: (usize, u32),
    mode: Mode,
    /// Gone at the end.
    state: RefCell<Option<State>>,
    pub(crate) completion: Completion,
}

struct State {
    stage: Stage,
    parcel: Parcel<'static>,
    /// The value that the parcel borrows, unless a blocking call has it.
    owner: Option<Rc<dyn Any>>,
    head: Request,
    ticket: Option<Ticket>,
    window: Window,
    parts_started: usize,
}

enum Stage {
    /// It waits for a ticket, or behind a send that does.
    Queued(#[expect(dead_code, reason = "held until the head is out")] Option<Hold>),
    /// Its body waits for the receiver's call.
    OnCall,
    Moving,
}

impl Sending {
    /// # Safety
    ///
    /// What `parcel` borrows stays valid and unchanged until the send is finished, be it by `owner`.
    pub(crate) unsafe fn start(
        link: &Rc<Link>,
        to: (usize, u32),
        parcel: Parcel<'_>,
        owner: Option<Rc<dyn Any>>,
        mode: Mode,
    ) -> Rc<Self> {
        let has_body = parcel.body_left() > 0;
        link.tally.sent(parcel.payload_len(), has_body);
        let state = State {
            stage: Stage::Queued(None),
            // SAFETY: the parcel is cleared before the send counts as finished.
            parcel: unsafe { unbound(parcel) },
            owner,
            head: Request::default(),
            ticket: None,
            window: Window::default(),
            parts_started: 0,
        };
        let (state, completion) = (RefCell::new(Some(state)), Completion::default());
        let send = Rc::new(Self { link: Rc::clone(link), to, mode, state, completion });
        let cleared = link.outbox.borrow_mut().admit(to.0, Rc::clone(&send), has_body);
        match cleared {
            Some(cleared) => Self::launch(cleared),
            None => send.enter(Stage::Queued(Some(link.wire.hold()))),
        }
        send
    }

    fn enter(&self, stage: Stage) {
        if let Some(state) = &mut *self.state.borrow_mut() {
            state.stage = stage;
        }
    }

    /// Sends the head, and as much of the body as may follow.
    fn launch(Cleared { send, ticket, listen }: Cleared<Rc<Self>>) {
        let link = &send.link;
        if let Some(state) = &mut *send.state.borrow_mut() {
            if let Some(ticket) = ticket {
                state.parcel.set_ticket(ticket.to_bits());
            }
            state.ticket = ticket;
            // SAFETY: the link keeps this send, and the send its parcel, until the request is done.
            state.head = unsafe { link.start_head(send.to, state.parcel.head(), send.mode) };
        }
        if listen {
            Listener::start(link, send.to.0);
        }
        match ticket {
            Some(ticket) if ticket.is_on_call() => send.enter(Stage::OnCall),
            Some(_) => send.answer(),
            None => {
                send.enter(Stage::Moving);
                if !send.advance() {
                    link.pump.watch(send.clone());
                }
            }
        }
    }

    /// Lets the body go.
    pub(super) fn answer(self: Rc<Self>) {
        if let Some(state) = &mut *self.state.borrow_mut() {
            state.stage = Stage::Moving;
            // Not `advance`: ending here would launch the next send, and so on down the stack.
            self.send_parts(state);
        }
        self.link.pump.drive(self.clone());
    }

    /// Says whether the receiver has taken the whole body.
    fn send_parts(&self, state: &mut State) -> bool {
        let State { parcel, ticket: Some(ticket), window, parts_started, .. } = state else {
            return true;
        };
        window.slide(|| {
            let part = parcel.next_part()?;
            let span = or_fail(Span::bytes(part.as_ptr(), part.len()));
            *parts_started += 1;
            // The last part frees the ticket. The others keep a run of small parts, which MPI
            // sends without waiting, from piling up at the receiver.
            let synchronous =
                parcel.body_left() == 0 || parts_started.is_multiple_of(PARTS_IN_FLIGHT / 2);
            let to = (self.to.0, ticket.number());
            // SAFETY: the parcel and its value are kept until the window is empty.
            Some(or_fail(unsafe { self.link.wire.start_side_send(to, &span, synchronous) }))
        })
    }

    fn finish(&self, State { parcel, owner, ticket, .. }: State) {
        let (link, dest) = (&self.link, self.to.0);
        link.recycle(parcel);
        drop(owner);
        self.completion.finish();
        let Some(ticket) = ticket else { return };
        link.outbox.borrow_mut().release(dest, ticket);
        let next = || link.outbox.borrow_mut().next(dest);
        std::iter::from_fn(next).for_each(Self::launch);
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

    fn needs_loop(&self) -> Option<String> {
        let (dest, tag) = self.to;
        (!self.completion.is_done()).then(|| format!("a message to rank {dest} with tag {tag}"))
    }
}

impl Link {
    /// # Safety
    ///
    /// `head` stays valid and unchanged until the request is done.
    #[inline]
    pub(crate) unsafe fn start_head(&self, to: (usize, u32), head: &[u8], mode: Mode) -> Request {
        let span = or_fail(Span::bytes(head.as_ptr(), head.len()));
        // SAFETY: by the caller's promise.
        or_fail(unsafe { self.wire.start_send(to, UNTYPED, &span, mode == Mode::Synchronous) })
    }
}
