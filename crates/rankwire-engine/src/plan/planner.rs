//! The making of a plan: its channel, its agreements, and mail to ranks that expect none.

use std::cell::Cell;
use std::collections::BTreeMap;

use rankwire_layout::{Shape, as_bytes, as_bytes_mut};

use super::chunk::MAIL_TAG;
use super::connect::connect;
use super::pattern::{Buffering, Parts, Pattern};
use super::running::Plan;
use crate::error::{Error, ErrorKind};
use crate::ffi::message::SendMode;
use crate::ffi::request::Request;
use crate::handle::Handle;
use crate::lifecycle::failure::OrFail;
use crate::operation::Operation;
use crate::protocol::proposal::Call;

/// Words by the rank that they go to, or come from.
pub type Mail = BTreeMap<usize, Vec<u64>>;

/// A plan in the making. Every method is collective.
#[derive(Debug)]
pub struct Planner {
    group: Handle,
    name: &'static str,
    deliveries: Cell<u32>,
}

impl Planner {
    /// Opens the plan's channel, and returns what `check` holds. `detail` must be equal on all
    /// members, and `check` must pass on all.
    pub fn begin<T>(
        operation: &mut Operation<'_>,
        detail: &str,
        check: Result<T, String>,
    ) -> Result<(Self, T), Error> {
        let group =
            operation.duplicate(detail, check.as_ref().map(drop).map_err(String::as_str))?;
        let planner = Self { group, name: operation.name, deliveries: Cell::new(0) };
        // A plan lives long and agrees seldom, and a process has slots for a few channels only.
        planner.operation()?.channel.queue.give_up_slots();
        Ok((planner, operation.check(check.map_err(ErrorKind::InvalidArgument))?))
    }

    /// An operation on the plan's channel, for the collectives that planning needs.
    pub fn operation(&self) -> Result<Operation<'_>, Error> {
        Operation::begin(&self.group, self.name)
    }

    /// Returns this member's `outcome` if all have succeeded, and else one error on all.
    pub fn agree<T>(&self, outcome: Result<T, String>) -> Result<T, Error> {
        let mut operation = self.operation()?;
        operation.agree(Call::default(), outcome.as_ref().map(|_| 0).map_err(String::as_str))?;
        operation.check(outcome.map_err(ErrorKind::InvalidArgument))
    }

    /// Sends `mail` to members of the group, and returns what was sent to this one.
    ///
    /// A member's work follows its own mail. It enters a non-blocking barrier when its synchronous
    /// sends are done, so when that barrier ends, every message has been matched.
    pub fn deliver(&self, mut mail: Mail) -> Result<Mail, Error> {
        let operation = self.operation()?;
        let (side, comm) = (operation.side(), &operation.channel.pair.side);
        // A member can begin the next delivery before another has seen this one end.
        let tag = MAIL_TAG + self.deliveries.replace(self.deliveries.get() + 1) % 2;
        let mut arrived = Mail::from_iter(mail.remove_entry(&operation.rank()));
        // SAFETY: nothing returns or unwinds before the wait has seen all requests done.
        let send = |(&dest, words): (&usize, &Vec<u64>)| unsafe {
            side.start_send(dest, tag, as_bytes(words), SendMode::Synchronous)
        };
        let mut sends: Vec<Request> = mail.iter().map(send).collect();
        let (mut receives, mut barrier): (Vec<Request>, _) = (Vec::new(), None);
        operation.wait(|_| {
            while let Some(status) = comm.probe_status(None, tag).or_fail() {
                let room = vec![0; status.size.div_ceil(size_of::<u64>())];
                let room = as_bytes_mut(arrived.entry(status.source).or_insert(room));
                // SAFETY: as above. It is the message that was probed, and its sender's only one.
                receives.push(unsafe { side.start_receive(status.source, tag, room) });
            }
            while sends.pop_if(|send| send.test()).is_some() {}
            while receives.pop_if(|receive| receive.test()).is_some() {}
            let is_over =
                sends.is_empty() && barrier.get_or_insert_with(|| side.start_barrier()).test();
            (is_over && receives.is_empty()).then_some(())
        });
        Ok(arrived)
    }

    /// The plan for this member's `pattern`. Its memory is sized for one array of `element`.
    pub fn finish(
        self,
        pattern: Result<Pattern, rankwire_layout::Error>,
        element: &Shape,
        buffering: Buffering,
    ) -> Result<Plan, Error> {
        let operation = self.operation()?;
        let parts = pattern.and_then(|pattern| Parts::new(pattern, operation.rank()));
        let parts = parts.and_then(|parts| Ok((parts.of(element)?, parts)));
        let (typed, parts) = self.agree(parts.map_err(|cause| cause.to_string()))?;
        let links = connect(&operation, &typed.others, buffering);
        Ok(Plan::new(&operation, links, parts, (element, typed)))
    }
}
