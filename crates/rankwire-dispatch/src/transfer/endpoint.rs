//! One rank's end of a channel for values.

use std::rc::Rc;

use rankwire_engine::{Handle, Operation};

use super::link::Link;
use super::receiving::Receives;
use super::sending::Sends;
use crate::counters::Tally;
use crate::error::Error;
use crate::options::Options;

/// A private copy of a group, which this keeps open, and the transfers on it.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) group: Handle,
    pub(crate) link: Rc<Link>,
    pub(crate) sends: Rc<Sends>,
    pub(crate) receives: Rc<Receives>,
}

impl Endpoint {
    pub(crate) fn on(group: Handle, options: &Options, tally: Rc<Tally>) -> Result<Self, Error> {
        let link = Rc::new(Link::new(&Operation::begin(&group, "open")?, options.framing(), tally));
        let (sends, receives) = (Sends::new(&link, options.tickets), Receives::new(&link));
        link.mailbox.on_leftover(receives.clone());
        Ok(Self { group, link, sends, receives })
    }
}
