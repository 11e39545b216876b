//! Hearing a receiver call for bodies.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankwire_group::hooks::{Request, Span, Task};

use super::{Link, or_fail};
use crate::protocol::Ticket;

/// Receives the calls of one destination for as long as bodies wait for them. Every body is called
/// for exactly once, to be received or discarded, so no receive is ever left to cancel.
pub(super) struct Listener {
    link: Rc<Link>,
    dest: usize,
    number: Cell<u32>,
    request: RefCell<Request>,
}

impl Listener {
    pub(super) fn start(link: &Rc<Link>, dest: usize) {
        let (number, request) = Default::default();
        let listener = Rc::new(Self { link: Rc::clone(link), dest, number, request });
        listener.listen();
        link.pump.drive(listener);
    }

    fn listen(&self) {
        let span = or_fail(Span::bytes(self.number.as_ptr().cast(), size_of::<u32>()));
        // SAFETY: a call is one `u32`, and the pump keeps this listener until the request is done.
        let request =
            unsafe { self.link.wire.start_side_receive((self.dest, Ticket::CALLS), &span) };
        drop(self.request.replace(or_fail(request)));
    }
}

impl Task for Listener {
    fn advance(&self) -> bool {
        while self.request.borrow().test() {
            let called = self.link.outbox.borrow_mut().answer(self.dest, self.number.get());
            let (send, more) = or_fail(called.ok_or("a rank calls for a body that does not wait"));
            if more {
                self.listen();
            }
            send.answer();
            if !more {
                return true;
            }
        }
        false
    }

    fn needs_loop(&self) -> Option<String> {
        Some(format!("messages to rank {}", self.dest))
    }
}
