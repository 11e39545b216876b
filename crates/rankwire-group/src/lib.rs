//! An MPI runtime with named groups, checked collectives and plain-data messages.
//!
//! [`run`] starts MPI and hands the program the [`Group`] of all ranks. A group moves slices of
//! [elements](layout::Element): numbers, arrays, and structs that derive it. For values with
//! strings and vectors in them, add `rankwire-dispatch`.
//!
//! ```
//! use rankwire_group::{Op, Source};
//!
//! fn main() -> std::process::ExitCode {
//!     rankwire_group::run(|world| -> anyhow::Result<()> {
//!         let (rank, size) = (world.rank()?, world.size());
//!
//!         let mut total = [rank + 1];
//!         world.all_reduce(&mut total, Op::Sum)?;
//!         assert_eq!(total, [size * (size + 1) / 2]);
//!
//!         // Shares of any length, with no counts or displacements.
//!         let everyone = world.all_gather_ragged(&vec![0.5_f32; rank])?;
//!         assert_eq!(everyone[size - 1].len(), size - 1);
//!
//!         let sending = world.isend((rank + 1) % size, 7, vec![[1.0_f64, 2.0, 3.0]; 100])?;
//!         let (rows, envelope) = world.recv_vec::<[f64; 3]>(Source::Any, 7)?;
//!         assert_eq!((rows.len(), envelope.source()), (100, (rank + size - 1) % size));
//!         sending.wait()?;
//!         Ok(())
//!     })
//! }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Make groups | [`partition`](Group::partition), [`subgroup`](Group::subgroup), [`split`](Group::split); [`Members`] translates ranks |
//! | Send and receive | [`send`](Group::send), [`ssend`](Group::ssend), [`recv_into`](Group::recv_into), [`recv_vec`](Group::recv_vec), [`send_recv`](Group::send_recv), [`probe`](Group::probe) |
//! | The same without blocking | [`isend`](Group::isend), [`irecv_vec`](Group::irecv_vec), whose handles can be awaited |
//! | The same for a limited time | [`recv_vec_timeout`](Group::recv_vec_timeout), [`probe_timeout`](Group::probe_timeout), [`wait_timeout`](PendingRecv::wait_timeout) |
//! | The same with scattered memory | [`send_layout`](Group::send_layout), [`Batch`] |
//! | Fill or accumulate the ghost cells of a grid | [`Halo`] |
//! | Combine numbers | [`reduce`](Group::reduce), [`all_reduce`](Group::all_reduce), [`scan`](Group::scan), [`exclusive_scan`](Group::exclusive_scan) |
//! | The same for one number | [`sum`](Group::sum), [`min`](Group::min), [`max`](Group::max), [`max_with_rank`](Group::max_with_rank) |
//! | Sum with the same bits on any ranks | [`sum_exact`](Group::sum_exact), [`ExactSum`] |
//! | Move shares | [`broadcast`](Group::broadcast), [`gather`](Group::gather), [`all_gather`](Group::all_gather), [`scatter`](Group::scatter), [`all_to_all`](Group::all_to_all) |
//! | Collectives without blocking | [`iall_reduce`](Group::iall_reduce) and the others that give a [`PendingCollective`] |
//! | Share a host | [`split_by_host`](Group::split_by_host), [`share_on_host`](Group::share_on_host) |
//!
//! A method that ends in `_ragged` takes shares of different lengths, and one that ends in `_into`
//! reuses the caller's memory. A blocking call on slices then allocates nothing. Any length works,
//! also past 2 GiB.
//!
//! # When a program is wrong
//!
//! | Mistake | Result |
//! |---|---|
//! | A rank panics or returns an error | The job ends, and the log names the rank and the cause |
//! | Members differ in a collective's operation, root, type or length | The same error on all, naming the ranks; the group stays usable |
//! | A message is too long or of another type | An error; memory is untouched, and the sender finishes |
//! | A rank leaves while others wait for it | An error on those that wait or poll |
//! | A message is never received | A warning when the group closes |
//! | Ranks wait for each other | Each reports what it waits for, and [may end the job](Group::set_stall_abort) |
//!
//! ```text
//! rankwire: ranks 0-3: group "all", gather: ranks 0-2 call gather(root 0, 8 x f32) but rank 3 calls gather(root 0, 8 x f64)
//! ```
//!
//! The check of a collective is one small exchange, the *agreement*. Up to 4 KiB of data travel
//! with it, on a host through shared memory, and larger data follows in MPI's own call. The type of a message rides in spare bits of its tag.
//! That tells all numbers apart, and structs by a short hash, so two different structs can pass for
//! each other: one pair in 65,000 on an MPI with 31-bit tags, and one in 240 with 23 bits. With 19
//! bits, as on Slingshot, only numbers are checked, and with fewer, nothing.
//!
//! # Progress
//!
//! There is no background thread. Every call that waits, on any group, advances all pending
//! operations of the process, and [`serve`](Group::serve) does so while a closure computes. A
//! blocking MPI call of your own does not, so a peer that sends to a receive pending here can wait
//! for ever: finish such receives first.
//!
//! # Tracing
//!
//! Each operation emits a `tracing` event at level `DEBUG` with the target `rankwire` and the fields
//! `group`, `operation`, `peer`, `tag`, `element`, `bytes` and [`label`](Group::with_label).
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `mpi-0_8` | `Group::adopt` and `Group::to_communicator`, to work beside the `mpi` crate |
//! | `num-complex-0_4` | Complex numbers as elements, with sum and product |

mod batch;
mod collectives;
mod create;
mod group;
mod halo;
#[cfg(feature = "mpi-0_8")]
mod interop;
mod link;
mod p2p;
mod runtime;
mod serve;

pub use batch::{Batch, PendingBatch};
pub use create::Share;
pub use group::Group;
pub use halo::Halo;
pub use link::Link;
pub use p2p::pending_recv::{PendingRecv, RecvFuture};
pub use p2p::pending_send::{PendingSend, SendFuture};
pub use rankwire_datatype::MpiError;
#[doc(inline)]
pub use rankwire_engine::{
    Envelope, Error, ErrorKind, ExactSum, Float, HostTable, MAX_TAG, Members, NO_TAG, Number, Op,
    PendingCollective, Ragged, Real, Source, Tag,
};
pub use rankwire_layout as layout;
pub use runtime::{Runtime, run, run_linked};
