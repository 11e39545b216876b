//! One file shared by a group of MPI ranks, with collective I/O.
//!
//! Each rank names its part of an array with a [`Selection`](layout::Selection), and a
//! [`SharedFile`] puts the parts together. The file is the same whatever the number of ranks.
//!
//! ```
//! use rankwire_file::SharedFile;
//! use rankwire_file::layout::{Selection, Slicer};
//!
//! # fn main() -> std::process::ExitCode {
//! rankwire_file::group::run(|world| -> anyhow::Result<()> {
//! #   let folder = tempfile::tempdir()?;
//! #   let path = folder.path().join("density.npy");
//!     let shape = [64, 48, 32];
//!     let block = Slicer::balanced(shape, world.size())?.block(world.rank()?);
//!     let part = Selection::subarray::<f64>(shape, block)?.with_ghosts(1)?;
//!     let mut grid = vec![1.0; part.memory_len()];
//!
//!     // `numpy.load` opens the result. `write_all` would leave out the header.
//!     SharedFile::create(world, &path)?.write_npy_all(&part, &grid)?;
//!     SharedFile::open(world, &path)?.read_npy_all(&part, &mut grid)?;
//!     Ok(())
//! })
//! # }
//! ```
//!
//! # Saying which bytes
//!
//! | The file | Collective | Independent |
//! |---|---|---|
//! | Is a NumPy array | [`write_npy_all`](SharedFile::write_npy_all) | |
//! | Is one raw array | [`write_all`](SharedFile::write_all) | [`write`](SharedFile::write) |
//! | Repeats one array, record after record | [`write_record_all`](SharedFile::write_record_all) | [`write_record`](SharedFile::write_record) |
//! | Has an array at some byte | [`write_at_all`](SharedFile::write_at_all) | [`write_at`](SharedFile::write_at) |
//! | Any [`View`] | [`write_view_all`](SharedFile::write_view_all) | [`write_view`](SharedFile::write_view) |
//! | Any view, with scattered memory | [`write_layout_all`](SharedFile::write_layout_all) | [`write_layout`](SharedFile::write_layout) |
//!
//! Each has a twin that reads, and returns this rank's [`Stats`]. Independent calls are those of
//! the [`sieve`]. [`write_npy_record_all`](SharedFile::write_npy_record_all) fills a NumPy array in
//! steps, and [`check_coverage`] tells whether the ranks' selections leave holes or overlap.
//!
//! Once a `SharedFile` has written or read a `.npy` header, it refuses the calls for raw arrays that
//! would take the header for data.
//!
//! # How a collective call works
//!
//! A rank whose span of the file overlaps no other's goes straight to the file. So does a read of a
//! local file whose pieces are large, or make up a third of its span, since copying them from the
//! system's cache is cheaper than a message.
//!
//! The span of the other ranks is split into *domains*, one for each *aggregator*, which works
//! through its domain in *rounds* of one buffer and skips what nobody asked for. In a round, the
//! ranks send it their layouts, and it gathers their data or hands it out. A write reads the file
//! first only where the union of all pieces leaves holes, and where ranks overlap, the highest wins.
//!
//! No rank waits for a round in which it has no share. Extra memory is about ten buffers and a few
//! words per member, whatever the size of the request. [`Options`] sets the aggregators and the
//! buffer.
//!
//! # When others see a write
//!
//! Every member can read a collective write as soon as it returns, and an independent one after a
//! barrier. On NFS, which caches on each host, every read asks the server first. Data is durable
//! only after [`sync`](SharedFile::sync).

#![deny(unsafe_code)]

mod agreement;
mod collective;
mod compare;
mod coverage;
mod error;
mod exchange;
mod file;
mod header_guard;
mod identity;
mod independent;
mod locks;
mod npy;
mod npy_records;
mod options;
mod plan;
mod supervisor;
mod survey;

pub use coverage::check_coverage;
pub use error::Error;
pub use file::SharedFile;
pub use npy::NpyHeader;
pub use options::Options;
pub use rankwire_group as group;
pub use rankwire_layout as layout;
pub use rankwire_sieve as sieve;
pub use rankwire_sieve::{Stats, View};

/// For the crates of this workspace. None of it is covered by the promise of compatibility.
#[doc(hidden)]
pub mod hooks {
    pub use crate::supervisor::{LostWrite, supervise};
}
