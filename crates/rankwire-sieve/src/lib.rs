//! Scattered file reads and writes in few system calls. It needs no MPI.
//!
//! A block of an array is thousands of small pieces of its file. A [`SievedFile`] reads a whole
//! *window* of the file at once and picks the pieces out of it, which is called data sieving. To
//! write, it reads the window, changes it and writes it back under a lock, so any number of
//! processes and threads can fill one file between them.
//!
//! ```
//! use rankwire_sieve::SievedFile;
//! use rankwire_sieve::layout::{Block, Selection};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("volume.raw");
//! # let volume: Vec<f32> = (0..100 * 200 * 30).map(|index| index as f32).collect();
//! # std::fs::write(&path, rankwire_sieve::layout::as_bytes(&volume))?;
//! // The file holds 100 × 200 × 30 values. Take the plane at index 7 of the last dimension.
//! let plane = Selection::subarray::<f32>([100, 200, 30], Block::new([0, 0, 7], [100, 200, 1])?)?;
//! let mut values = vec![0.0_f32; plane.memory_len()];
//! let stats = SievedFile::open(&path)?.read(&plane, &mut values)?;
//!
//! assert_eq!(values[..3], [7.0, 37.0, 67.0]);
//! assert_eq!((stats.piece_count(), stats.missing_bytes()), (20_000, 0));
//! assert!(stats.system_calls() < 20);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Saying which bytes
//!
//! | The file | Memory | Read with |
//! |---|---|---|
//! | Is one array | A [`Selection`](layout::Selection) | [`read`](SievedFile::read) |
//! | Repeats one array, record after record | A selection | [`read_record`](SievedFile::read_record) |
//! | Has an array at some byte, as after a header | A selection | [`read_at`](SievedFile::read_at) |
//! | Any [`View`] | A whole slice | [`read_view`](SievedFile::read_view) |
//! | Any view | Any [`Layout`](layout::Layout) | [`read_layout`](SievedFile::read_layout) |
//!
//! Each has a twin that writes, and returns [`Stats`]. Bytes go as they are in memory, without a
//! change of byte order. A [`Decomposition`] gives the selections of a climate model's map, and a
//! [`Plan`] lists the windows of a request without any I/O.
//!
//! ```
//! use rankwire_sieve::{SievedFile, View, layout::Layout};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("pairs.raw");
//! let every_other = Layout::of::<u16>().resized(0, 4)?;
//! let mut file = SievedFile::create(&path)?;
//! file.write_view(&View::new(0, &every_other)?, 0, &[1_u16, 3, 5])?;
//! file.write_view(&View::new(2, &every_other)?, 0, &[2_u16, 4])?;
//!
//! // A read stops at the end of the file, and says by how much it fell short.
//! let mut all = [0_u16; 6];
//! let stats = file.read_view(&View::contiguous(0), 0, &mut all)?;
//! assert_eq!((all, stats.missing_bytes()), ([1, 2, 3, 4, 5, 0], 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Sharing a file
//!
//! A sieved write puts back the bytes in its holes, which would undo what another writer had put
//! there meanwhile. So every write takes byte-range locks, whether it sieves or not. Each writer,
//! be it a thread or a process, opens the file for itself with [`SievedFile::update`]. One
//! that sees another just ahead takes its windows in another order, so a write that fails may have
//! stored any of its bytes, and not only the first.
//!
//! | Situation | What to do |
//! |---|---|
//! | A local file system, such as ext4, XFS or tmpfs | Nothing: writes are sieved |
//! | Lustre, GPFS, NFS or an unknown file system | Nothing, to be safe: writes are not sieved, since locks may succeed and yet exclude only one host (`localflock`, `nolock`). If you know that they reach every host, set [`Mode::Always`] |
//! | No locks at all | Nothing: writes are not sieved, in any mode. On NFS each then waits for the server, which is slow |
//! | Another program writes at the same time without locks | Set [`Options::with_write_mode`] to [`Mode::Never`]. MPI-IO counts as one, because it leaves many of its writes unlocked |
//! | A reader must see all of a write or none | Set [`Options::with_atomic`] on both sides |
//!
//! # Tuning
//!
//! A call needs one buffer, whatever the size of its request. A window ends at a multiple of the
//! buffer size, or at a gap too wide to be worth reading, and large pieces bypass the buffer. The
//! defaults suit a local file system. Where a system call costs more, as over a network, try larger
//! buffers and gaps. [`Options`] lists the environment variables that set them.

#![deny(unsafe_code)]

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("rankwire-sieve needs the open-file-description locks of Linux or macOS");

mod access;
mod buffer;
mod census;
mod course;
mod decomposition;
mod disk;
mod error;
mod file;
mod file_system;
mod handle;
mod memory;
mod names;
mod options;
mod plan;
mod request;
mod size;
mod stats;
mod storage;
mod stream;
mod transfer;
mod view;

pub use decomposition::Decomposition;
pub use error::Error;
pub use file::SievedFile;
pub use options::{Mode, Options};
pub use plan::{Plan, Route, Window};
pub use rankwire_layout as layout;
pub use stats::Stats;
pub use storage::{Lock, Storage};
pub use view::View;

/// For the crates of this workspace. None of it is covered by the promise of compatibility.
#[doc(hidden)]
pub mod hooks {
    pub use crate::access::{Access, with_request};
    pub use crate::disk::Opened;
    pub use crate::file_system::FileSystem;
    pub use crate::handle::Supervisor;
    pub use crate::names::{check_links, refresh_names};
    pub use crate::options::{parse_buffer, parse_size, parse_switch};
    pub use crate::request::{Data, Direction, Request, record_start, whole};
    pub use crate::size::ExactSize;
}
