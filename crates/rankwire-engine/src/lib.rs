//! What the rankwire crates run on: all that calls MPI on behalf of a group.
//!
//! **Programs do not depend on this crate.** Use `rankwire-group` or `rankwire`. The types that
//! those re-export are stable there. All else serves the sibling crates, which pin this one exactly,
//! and may change in any release.
//!
//! A sibling begins an [`Operation`] on a group's [`Handle`], and through it:
//!
//! | To | Uses |
//! |---|---|
//! | Compare a collective's arguments, or share an error | [`agree`](Operation::agree), [`share`](Operation::share) |
//! | Get a channel of its own | [`duplicate`](Operation::duplicate) |
//! | Move messages of unknown size | the [`Mailbox`] |
//! | Move messages of known size | the [`SideComm`] |
//! | Run one pattern of messages often | a [`Planner`], which makes a [`Plan`] |
//! | Keep work going between calls | a [`Task`] with a [`Completion`], given to [`schedule`] |
//! | Agree on work that runs in the background | [`Stages`], given to [`detach`](Operation::detach) |
//! | Wait or poll under the watchdog | [`wait`](Operation::wait), [`wait_timeout`](Operation::wait_timeout), [`poll`](Operation::poll), [`poll_future`](Operation::poll_future) |
//! | Work for other threads | [`serve`](Operation::serve), with a [`JobQueue`] and a [`Reply`] for each job |
//!
//! ```
//! use rankwire_engine::{Call, Operation};
//!
//! let world = rankwire_engine::start()?;
//! let mut operation = Operation::begin(&world, "longest")?;
//! let longest = operation.agree(Call::detailed("of the meshes"), Ok(42))?;
//! assert_eq!(longest, 42);
//! rankwire_engine::finish(&world)?;
//! # Ok::<(), rankwire_engine::Error>(())
//! ```

mod address;
mod agree;
mod channel;
mod collectives;
mod create;
mod elements;
mod error;
mod exact;
mod ffi;
mod handle;
mod hosts;
#[cfg(feature = "mpi-0_8")]
mod interop;
mod lifecycle;
mod link;
mod members;
mod memory;
mod number;
mod operation;
mod plan;
mod process;
mod progress;
mod protocol;
mod ragged;
mod rank_list;
mod settings;
mod table;
mod threads;
mod trace;

pub use address::{Envelope, MAX_TAG, NO_TAG, Source, Tag};
pub use agree::{Pieces, SharedError};
pub use channel::mailbox::{Hold, Mailbox, Receiver};
pub use channel::message::{Message, Stub};
pub use channel::side::SideComm;
pub use collectives::detached::Stages;
pub use collectives::pending::PendingCollective;
pub use create::Roster;
pub use error::{Error, ErrorKind, refusal};
pub use exact::{ExactSum, Float};
pub use ffi::collective::Reduction;
pub use ffi::message::{Parked, SendMode};
pub use ffi::query::{library_version, processor_name};
pub use ffi::request::Request;
pub use ffi::span::{restore_padding, room};
pub use handle::Handle;
pub use hosts::Hosts;
pub use lifecycle::failure::{OrFail, abort_on_panic, fail, fail_with_panic, warn};
pub use lifecycle::panics::supervise;
pub use lifecycle::runtime::{finish, start, start_linked};
pub use lifecycle::unseen::UnseenFailure;
pub use link::{LinkCall, LinkHandle};
pub use members::Members;
pub use number::{Number, Op, Real};
pub use operation::{Operation, Suspended, check_address};
pub use plan::{
    BlockMatches, Buffering, Departures, Flow, Mail, Pattern, PendingExchange, Plan, Planner,
    Remaining,
};
pub use process::note_activity;
pub use progress::blocking::LockWatch;
pub use progress::completion::Completion;
pub use progress::scheduler::{Priority, Task};
pub use progress::stall::Waited;
pub use progress::wait::{
    refuse_calls, schedule, set_stall_abort, set_stall_report, uninterrupted,
};
pub use protocol::matcher::Posted;
pub use protocol::proposal::Call;
pub use protocol::type_code::TypeCode;
pub use ragged::Ragged;
pub use rank_list::RankList;
pub use table::HostTable;
pub use threads::diagnostic::LeavesMpiThread;
pub use threads::queue::JobQueue;
pub use threads::reply::Reply;
pub use threads::serve::Server;
pub use trace::trace_window;
