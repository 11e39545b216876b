//! A probe that takes its message out of the mailbox.

use std::cell::RefCell;
use std::rc::Rc;

use rankwire_engine::{Completion, Envelope, Message, Priority, Receiver, Task, schedule};

use crate::transfer::link::Link;

/// It is posted like a receive, reads the head of its message, and holds that until it is taken.
pub(super) struct Probing {
    link: Rc<Link>,
    message: RefCell<Option<Message>>,
    pub(super) completion: Completion,
}

impl Probing {
    /// # Safety
    ///
    /// Its message is [taken](Self::take) in the end, and received or put back.
    pub(super) unsafe fn new(link: &Rc<Link>) -> Rc<Self> {
        Rc::new(Self {
            link: Rc::clone(link),
            message: RefCell::new(None),
            completion: Completion::default(),
        })
    }

    pub(super) fn is_matched(&self) -> bool {
        self.message.borrow().is_some()
    }

    /// The envelope of its value, once the head is here.
    pub(super) fn envelope(&self) -> Option<Envelope> {
        // SAFETY: the message is never dropped, by the promise of `new`.
        unsafe { self.link.look_into(self.message.borrow_mut().as_mut()?) }
    }

    pub(super) fn take(&self) -> Option<Message> {
        self.message.take()
    }
}

impl Receiver for Probing {
    fn matched(self: Rc<Self>, message: Message) {
        self.message.replace(Some(message));
        if !self.advance() {
            schedule(Priority::Passive, self);
        }
    }
}

impl Task for Probing {
    fn advance(&self) -> bool {
        if self.envelope().is_some() {
            self.completion.finish();
        }
        self.completion.is_done() || !self.is_matched()
    }
}
