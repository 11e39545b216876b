//! Structured data between MPI ranks and into shared files.
//!
//! This crate re-exports the others as modules, and adds nothing but a [`prelude`] and one
//! [`Error`] for all of them. Each can also be used alone.
//!
//! ```
//! use rankwire::prelude::*;
//!
//! fn main() -> ExitCode {
//!     rankwire::run(|world| -> Result<(), rankwire::Error> {
//!         let post = Dispatcher::new(world)?;
//!         let greetings: Vec<String> = post.all_gather(&format!("I am {}", post.rank()))?;
//!         assert_eq!(greetings[0], "I am 0");
//!         Ok(())
//!     })
//! }
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `test` | `#[rankwire::mpi_test]`, for tests on several ranks |
//! | `hdf5` | HDF5 files and time series. It links the system's HDF5 |
//! | `serde` | Foreign serde types in messages |
//! | `mpi-0_8` | Communicators and datatypes to and from the `mpi` crate |
//! | `ndarray-0_17` | `ndarray` arrays in messages |
//! | `num-complex-0_4` | Complex numbers as elements |

#![forbid(unsafe_code)]

mod error;

pub use error::Error;
pub use rankwire_checkpoint as checkpoint;
pub use rankwire_codec as codec;
pub use rankwire_datatype as datatype;
pub use rankwire_dispatch as dispatch;
pub use rankwire_exchange as exchange;
pub use rankwire_file as file;
pub use rankwire_format as format;
pub use rankwire_group as group;
pub use rankwire_group::{run, run_linked};
#[cfg(feature = "hdf5")]
pub use rankwire_hdf5 as hdf5;
pub use rankwire_layout as layout;
pub use rankwire_report as report;
pub use rankwire_sieve as sieve;
#[cfg(feature = "test")]
pub use rankwire_test::{self as test, mpi_test};

/// What most programs use.
pub mod prelude {
    pub use std::process::ExitCode;

    pub use crate::checkpoint::{Checkpoint, CheckpointWriter, History};
    pub use crate::codec::{Decode, Encode, Filtered, Products};
    pub use crate::dispatch::{Dispatcher, MessageList, SharedDispatcher};
    pub use crate::exchange::{Ghosts, Migration, Remap, RemapOptions};
    pub use crate::file::SharedFile;
    pub use crate::group::{Envelope, ExactSum, Group, Halo, Op, Ragged, Share, Source, Tag};
    #[cfg(feature = "hdf5")]
    pub use crate::hdf5::{Hdf5File, Series};
    pub use crate::layout::{Block, Element, Layout, Order, Plain, Selection, Slicer};
    pub use crate::report::{Report, Timers};
}

/// The snippets of the manual, as doc tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../../docs/files.md")]
    struct Files;
    #[doc = include_str!("../../../docs/diagnostics.md")]
    struct Diagnostics;
    #[doc = include_str!("../../../docs/collectives.md")]
    struct Collectives;
    #[doc = include_str!("../../../docs/checkpoints.md")]
    struct Checkpoints;
    #[doc = include_str!("../../../docs/threads.md")]
    struct Threads;
    #[doc = include_str!("../../../docs/routing.md")]
    struct Routing;
    #[cfg(feature = "mpi-0_8")]
    #[doc = include_str!("../../../docs/other-programs.md")]
    struct OtherPrograms;
    #[doc = include_str!("../../../docs/exchange.md")]
    struct Exchange;
    #[doc = include_str!("../../../docs/changing-types.md")]
    struct ChangingTypes;
    #[cfg(feature = "hdf5")]
    #[doc = include_str!("../../../docs/hdf5.md")]
    struct Hdf5;
    #[cfg(feature = "test")]
    #[doc = include_str!("../../../docs/testing.md")]
    struct Testing;
}
