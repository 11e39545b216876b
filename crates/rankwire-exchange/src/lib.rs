//! Exchanges that are planned once and run often.
//!
//! | To | Use |
//! |---|---|
//! | Update or accumulate the ghost values of an unstructured mesh | [`Ghosts`] |
//! | Move an array from one split to another, or transpose it | [`Remap`] |
//! | Move the particles of a struct of arrays to their owners | [`Migration`] |
//! | Fill or accumulate the ghost cells of a grid | [`Halo`](group::Halo), of `rankwire-group` |
//!
//! Making a plan is collective, and bad input is one error on all members that names the id or the
//! block. Its messages travel on a duplicate of the group, and never meet the caller's.
//!
//! ```
//! use rankwire_exchange::Ghosts;
//! use rankwire_exchange::group::{self, Op};
//!
//! fn main() -> std::process::ExitCode {
//!     group::run(|world| -> anyhow::Result<()> {
//!         // Each rank owns one node of a ring, and has a copy of the next.
//!         let (own, size) = (world.rank()? as u64, world.size() as u64);
//!         let ghosts = Ghosts::new(world, &[own], &[(own + 1) % size])?;
//!
//!         let mut values = [own + 10, 0];
//!         ghosts.update(&mut values)?;
//!         assert_eq!(values[1], (own + 1) % size + 10);
//!         ghosts.accumulate(&mut values, Op::Sum)?;
//!         assert_eq!(values[0], 2 * (own + 10));
//!         Ok(())
//!     })
//! }
//! ```
//!
//! The features `mpi-0_8` and `num-complex-0_4` are those of `rankwire-group`.

#![deny(unsafe_code)]

mod directory;
mod ghosts;
mod migration;
mod remap;

pub use ghosts::Ghosts;
pub use migration::Migration;
#[doc(inline)]
pub use rankwire_engine::PendingExchange;
pub use rankwire_group as group;
pub use rankwire_layout as layout;
pub use remap::{Remap, RemapOptions};
