//! Plans: patterns of messages that are agreed once and run often.
//!
//! A plan is a star forest, as in PETSc. For each partner, a rank lists its *roots* that the partner
//! has copies of, and its *leaves* that are copies of the partner's roots. Values flow forward from
//! roots to leaves, or backward, where they can be combined.
//!
//! Two partners have a *link*: an ordered queue of *chunks* each way, in a ring of shared memory or
//! through MPI. No chunk is longer than the capacity that the two have agreed on, so a receive is
//! posted before its message comes, and no mistake can overrun it. An exchange sends at least one
//! chunk each way. A chunk's *stamp* is a hash of the exchange's number, flow, element type and
//! number of arrays, so both partners notice if they differ in those.
//!
//! ```text
//! rank 0                                   rank 1
//!   |<-------------- capacity -------------->|  both take the smaller
//!   |<---------- ticket of a ring ---------->|  on one host; without a ring, chunks go by MPI
//!   |<-------------- attached -------------->|
//! exchange                                 start
//!   |<------- chunks of exchange 0 --------->|
//! drops the plan                           wait
//!   |------------------ end ---------------->|
//! discards it <---- chunk of exchange 1 -----|  exchange: Err(Deserted)
//!   |<----------------- end -----------------|
//! cancels its other receives, and lets the channel close
//! ```

mod blocks;
mod chunk;
mod connect;
mod departures;
mod flow;
mod inbox;
mod links;
mod outbox;
mod pattern;
mod pending;
mod planner;
mod running;
mod streaming;
mod transfer;

pub use blocks::BlockMatches;
pub use departures::{Departures, Remaining};
pub use flow::Flow;
pub use pattern::{Buffering, Pattern};
pub use pending::PendingExchange;
pub use planner::{Mail, Planner};
pub use running::Plan;
