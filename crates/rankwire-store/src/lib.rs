//! The files of a checkpoint and of a history, as `docs/checkpoint-format.md` specifies them. This
//! crate needs no MPI.
//!
//! **Programs do not depend on this crate.** Use `rankwire-checkpoint`, which re-exports the two
//! error types, or the command in `rankwire-cli`. All else may change in any release.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod checksum;
mod error;
#[doc(hidden)]
pub mod folder;
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod index;
#[doc(hidden)]
pub mod manifest;
#[doc(hidden)]
pub mod names;
#[doc(hidden)]
pub mod snapshot;
#[doc(hidden)]
pub mod source;

#[doc(hidden)]
pub use error::Doing;
pub use error::{Error, ErrorKind};
