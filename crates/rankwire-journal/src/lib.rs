//! Repairs an HDF5 file whose writer was killed. This crate needs neither MPI nor HDF5.
//!
//! `rankwire-hdf5` changes a file's metadata in *commits*. Each first saves the bytes that it will
//! overwrite in a journal, `FILE.rankwire-journal`. After a kill in the middle of a commit,
//! [`repair`] puts those bytes back, and the file is as the commit before has left it.
//!
//! ```no_run
//! if rankwire_journal::repair("run.h5")? {
//!     println!("an unfinished step was taken back");
//! }
//! # Ok::<(), rankwire_journal::Error>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod file;
mod journal;
mod overlay;
mod undo;

pub use error::Error;
pub use file::repair;
#[doc(hidden)]
pub use {
    file::JournaledFile,
    journal::{Journal, SUFFIX},
};
