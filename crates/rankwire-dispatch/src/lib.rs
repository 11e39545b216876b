//! Rust values of any size between MPI ranks.
//!
//! A [`Dispatcher`] works on a [`Group`](group::Group). It sends whatever implements
//! [`Encode`](codec::Encode), and the receiver needs to know neither the size nor the sender.
//! Receiving the wrong type is an error.
//!
//! ```no_run
//! use std::process::ExitCode;
//!
//! use rankwire_dispatch::Dispatcher;
//! use rankwire_dispatch::codec::{Decode, Encode};
//! use rankwire_dispatch::group::{self, Source};
//!
//! #[derive(Encode, Decode)]
//! struct Track { id: u64, label: String, hits: Vec<f32> }
//!
//! const TRACKS: u32 = 1;
//!
//! fn main() -> ExitCode {
//!     group::run(|world| -> anyhow::Result<()> {
//!         let post = Dispatcher::new(world)?;
//!         if post.rank() == 0 {
//!             for _ in 1..post.size() {
//!                 let (track, envelope) = post.recv::<Track>(Source::Any, TRACKS)?;
//!                 println!("{} from rank {}", track.label, envelope.source());
//!             }
//!         } else {
//!             let hits = vec![0.5; 1_000_000];
//!             post.send(0, TRACKS, &Track { id: 7, label: "muon".into(), hits })?;
//!         }
//!         let greetings: Vec<String> = post.all_gather(&format!("I am {}", post.rank()))?;
//!         assert_eq!(greetings.len(), post.size());
//!         Ok(())
//!     })
//! }
//! ```
//!
//! | To | Call |
//! |---|---|
//! | Send and receive | [`send`], [`ssend`], [`recv`], [`recv_into`], [`send_recv`] |
//! | Look before receiving | [`probe`], [`try_probe`], [`try_recv`] |
//! | Overlap messages with work | [`isend`], [`irecv`], [`MessageList`]; the first two can be awaited |
//! | Wait for a limited time | [`recv_timeout`], [`probe_timeout`], [`PendingRecv::wait_timeout`] |
//! | Communicate from many threads or tasks | [`serve`], which gives a [`SharedDispatcher`] |
//! | Hold a fast sender back | [`Options::with_backlog`] |
//! | Share values in the group | [`broadcast`], [`gather`], [`all_gather`], [`scatter`], [`all_to_all`], [`reduce`], [`all_reduce`] |
//! | Reach ranks that do not expect it | [`exchange`], [`redistribute`] |
//!
//! Events of [`Products`](codec::Products), filtered or not, are values like any other.
//!
//! # How a value travels
//!
//! A value that fits the [threshold](Options::with_threshold) is one MPI message, its *head*. A
//! larger one is a head and then a *body*, in parts of at most 8 MiB, on a communicator that no
//! tag of yours can reach. Plain arrays of 4 KiB or more, such as a `Vec<f32>` field, go straight
//! from the sender's value into the receiver's. All else is copied into a buffer on each side.
//!
//! Between two ranks, messages that match a receive arrive in the order sent, whatever their sizes.
//!
//! # Progress
//!
//! A body needs attention on both sides, and gets it during every rankwire call that waits or
//! tests, on any group, and during [`serve`]. Only the first 256 parts to each rank are handed to MPI
//! at once, and can arrive while their sender computes. The rest waits meanwhile, as it does during
//! **a blocking MPI call of your own or of another library**. If that call waits for the peer, and
//! the peer waits for the message, the job hangs: finish pending sends and receives before it.
//!
//! [`send`]: Dispatcher::send
//! [`ssend`]: Dispatcher::ssend
//! [`serve`]: Dispatcher::serve
//! [`recv_timeout`]: Dispatcher::recv_timeout
//! [`probe_timeout`]: Dispatcher::probe_timeout
//! [`recv`]: Dispatcher::recv
//! [`recv_into`]: Dispatcher::recv_into
//! [`send_recv`]: Dispatcher::send_recv
//! [`probe`]: Dispatcher::probe
//! [`try_probe`]: Dispatcher::try_probe
//! [`try_recv`]: Dispatcher::try_recv
//! [`isend`]: Dispatcher::isend
//! [`irecv`]: Dispatcher::irecv
//! [`broadcast`]: Dispatcher::broadcast
//! [`gather`]: Dispatcher::gather
//! [`all_gather`]: Dispatcher::all_gather
//! [`scatter`]: Dispatcher::scatter
//! [`all_to_all`]: Dispatcher::all_to_all
//! [`reduce`]: Dispatcher::reduce
//! [`all_reduce`]: Dispatcher::all_reduce
//! [`exchange`]: Dispatcher::exchange
//! [`redistribute`]: Dispatcher::redistribute

mod collectives;
mod counters;
mod dispatcher;
mod error;
mod finished;
mod options;
mod p2p;
mod protocol;
mod shared;
mod transfer;

pub use counters::Counters;
pub use dispatcher::Dispatcher;
pub use error::{Error, ErrorKind};
pub use options::Options;
pub use p2p::{Key, MessageList, Pending, PendingRecv, PendingSend, RecvFuture, SendFuture};
pub use rankwire_codec as codec;
pub use rankwire_codec::layout;
pub use rankwire_group as group;
pub use shared::{ProbedMessage, SharedDispatcher, SharedPending};
