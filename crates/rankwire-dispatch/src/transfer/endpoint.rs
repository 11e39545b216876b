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

rankwire_engine::stays_on_mpi_thread!(Endpoint);

impl Endpoint {
    /// An endpoint that holds no send back, as collectives need.
    pub(crate) fn on(group: Handle, options: &Options, tally: Rc<Tally>) -> Result<Self, Error> {
        Self::with_backlog(group, options, tally, None)
    }

    pub(crate) fn with_backlog(
        group: Handle,
        options: &Options,
        tally: Rc<Tally>,
        backlog: Option<usize>,
    ) -> Result<Self, Error> {
        let link = Rc::new(Link::new(&Operation::begin(&group, "open")?, options.framing(), tally));
        let sends = Sends::new(&link, options.tickets, backlog);
        let receives = Receives::new(&link, backlog);
        link.mailbox.on_leftover(receives.clone());
        Ok(Self { group, link, sends, receives })
    }
}
