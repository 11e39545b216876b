//! Requests that nobody waits for. They are never freed early: on a communicator of one rank,
//! MPICH 4.0 then loses the messages behind them.

use std::rc::Rc;

use crate::ffi::comm::Comm;
use crate::ffi::request::Request;
use crate::lifecycle::failure::OrFail;
use crate::progress::scheduler::{Priority, Task};
use crate::progress::wait::schedule;

struct Background {
    request: Request,
    _memory: Vec<u8>,
}

impl Task for Background {
    fn advance(&self) -> bool {
        self.request.test()
    }
}

/// Has the scheduler keep `memory` until `request` is done.
pub(super) fn leave_running(request: Request, memory: Vec<u8>) -> Rc<dyn Task> {
    let task: Rc<dyn Task> = Rc::new(Background { request, _memory: memory });
    schedule(Priority::Passive, Rc::clone(&task));
    task
}

/// Sends an empty message, and does not wait for the send.
pub(super) fn send_empty(comm: &Comm, dest: usize, tag: u32) {
    let request = comm.start_empty(dest, tag).or_fail();
    if !request.test() {
        leave_running(request, Vec::new());
    }
}
