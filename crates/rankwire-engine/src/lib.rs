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
//! | Keep work going between calls | a [`Task`] with a [`Completion`], given to [`schedule`] |
//! | Wait or poll under the watchdog | [`wait`](Operation::wait), [`poll`](Operation::poll) |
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
mod error;
mod ffi;
mod handle;
mod hosts;
#[cfg(feature = "mpi-0_8")]
mod interop;
mod lifecycle;
mod link;
mod members;
mod number;
mod operation;
mod process;
mod progress;
mod protocol;
mod ragged;
mod rank_list;
mod trace;

pub use address::{Envelope, MAX_TAG, NO_TAG, Source, Tag};
pub use agree::SharedError;
pub use channel::mailbox::{Hold, Mailbox, Receiver};
pub use channel::message::Message;
pub use channel::side::SideComm;
pub use create::Roster;
pub use error::{Error, ErrorKind, refusal};
pub use ffi::collective::Reduction;
pub use ffi::library::{library_version, processor_name};
pub use ffi::message::SendMode;
pub use ffi::request::Request;
pub use ffi::span::{restore_padding, room};
pub use handle::Handle;
pub use hosts::Hosts;
pub use lifecycle::failure::{OrFail, abort_on_panic, fail, fail_with_panic, warn};
pub use lifecycle::panics::supervise;
pub use lifecycle::runtime::{finish, start};
pub use link::*;
pub use members::Members;
pub use number::{Number, Op};
pub use operation::{Operation, Suspended};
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
