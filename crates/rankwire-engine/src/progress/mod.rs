//! Making progress: the scheduler, the completions of what it runs, and the watchdog over waits.

pub(crate) mod blocking;
pub(crate) mod completion;
pub(crate) mod scheduler;
pub(crate) mod stall;
pub(crate) mod wait;
