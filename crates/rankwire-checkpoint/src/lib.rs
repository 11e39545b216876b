//! Atomic checkpoints that restart on any number of MPI ranks.
//!
//! A [`CheckpointWriter`] saves named entries into a folder, and a [`Checkpoint`] reads them back,
//! on any number of ranks, under any split and with any MPI.
//!
//! ```
//! use rankwire_checkpoint::layout::{Selection, Slicer};
//! use rankwire_checkpoint::{Checkpoint, CheckpointWriter};
//!
//! # fn main() -> std::process::ExitCode {
//! rankwire_checkpoint::group::run(|world| -> anyhow::Result<()> {
//! #   let folder = tempfile::tempdir()?;
//! #   let path = folder.path().join("run");
//!     let block = Slicer::balanced([64, 48], world.size())?.block(world.rank()?);
//!     let part = Selection::subarray::<f64>([64, 48], block)?.with_ghosts(1)?;
//!     let (mut grid, mut notes, mut step) = (vec![0.0; part.memory_len()], Vec::new(), 0_u64);
//!
//!     if let Some(saved) = Checkpoint::open_if_exists(world, &path)? {
//!         saved.read_array("rho", &part, &mut grid)?;
//!         notes = saved.read_records("notes")?;
//!         step = saved.read_value("step")?;
//!     }
//!     while step < 3 {
//!         step += 1;
//!         notes.push(format!("step {step} went well"));
//!
//!         let mut save = CheckpointWriter::create(world, &path)?;
//!         save.write_array("rho", &part, &grid)?;
//!         save.write_records("notes", &notes)?;
//!         save.write_value("step", &step)?;
//!         save.commit()?;
//!     }
//!     Ok(())
//! })
//! # }
//! ```
//!
//! | Entry | Each rank has | Stored as |
//! |---|---|---|
//! | Array | A [`Selection`](layout::Selection) of it | `generation-*/rho.npy`, which `numpy.load` opens |
//! | List of records | Some values of any type that is [`Encode`](codec::Encode) | Their encodings, and an index |
//! | Value | All of it | Its encoding |
//!
//! Beyond its own share, a rank needs a few megabytes, a copy of the largest record or value, and
//! a few words for each 64 KiB block that it writes into.
//!
//! A [`History`] keeps the last few checkpoints by their steps, and
//! [`in_background`](CheckpointWriter::in_background) lets the program compute while one goes to disk.
//!
//! # When things go wrong
//!
//! | Event | Result |
//! |---|---|
//! | The job is killed, at any moment | The folder holds the last checkpoint or the new one, whole |
//! | The disk fills up | An error, and the last checkpoint stays. A save needs room beside it |
//! | A file is cut short, missing or altered | An error that names the file, and never wrong data |
//! | The manifest is lost or damaged | An error, also on saving. Each generation has a spare copy |
//! | Two jobs save into one folder | One of them gets an error |
//! | A later save replaces a checkpoint that is being read | [`ErrorKind::Replaced`]: open it again |
//! | One rank alone fails | The same [`Error`] on all |

#![forbid(unsafe_code)]

mod array;
mod background;
mod collective;
mod draft;
mod entry;
mod error;
mod history;
mod lock;
mod pending;
mod reader;
mod records;
mod retention;
mod sink;
mod staged;
mod terms;
mod value;
mod writer;

pub use history::History;
pub use pending::PendingSave;
pub use rankwire_codec as codec;
pub use rankwire_file::{group, layout};
#[doc(inline)]
pub use rankwire_store::{Error, ErrorKind};
pub use reader::Checkpoint;
pub use writer::{BackgroundWriter, CheckpointWriter};
