//! An MPI runtime with named groups, checked collectives and plain-data messages.

mod address;
mod collectives;
mod create;
mod engine;
mod error;
mod failure;
mod ffi;
mod group;
#[cfg(feature = "mpi-0_8")]
mod interop;
mod members;
mod operation;
mod p2p;
mod rank_list;
mod runtime;

pub use address::{Envelope, MAX_TAG, NO_TAG, Source, Tag};
pub use collectives::{Number, Op, Ragged};
pub use create::Share;
pub use error::{Error, ErrorKind};
pub use group::Group;
pub use members::Members;
pub use p2p::{Batch, Halo, PendingBatch, PendingRecv, PendingSend};
pub use rankwire_datatype::MpiError;
pub use rankwire_layout as layout;
pub use runtime::{Runtime, run};

/// What the crates above this one build on. Not for users: any release may change it.
#[doc(hidden)]
pub mod hooks {
    pub use crate::create::duplicate;
    pub use crate::engine::agreement::Call;
    pub use crate::engine::progress::{Task, register, step};
    pub use crate::engine::wire::{Hold, Posted, Receiver, Slot, Wire};
    pub use crate::engine::{Message, UNTYPED};
    pub use crate::failure::{fail, warn};
    pub use crate::ffi::{Request, Span, library_version, processor_name};
    pub use crate::operation::Operation;
    pub use crate::rank_list::RankList;
}
