//! Memory shared by the processes of one Linux host.
//!
//! **Programs do not depend on this crate.** It serves `rankwire-engine`, which pins it exactly, and
//! may change in any release.
//!
//! A [`Mapping`] is a file in `/dev/shm` that never has a name, so no kill can leave it behind.
//! Another process attaches to it by its [`Ticket`]. A [`Segment`] is a mapping cut into [`Slot`]s,
//! each of which has one writer and no lock. A [`RingWriter`] passes long messages to one
//! [`RingReader`], and both work on them in place.
//!
//! ```
//! use rankwire_shm::Segment;
//!
//! let own = Segment::create(2, 16)?;
//! let peer = Segment::attach(own.ticket())?;
//! let mut room = [0; 16];
//! assert_eq!(peer.slot(1).read(7, &mut room), None);
//! own.slot(1).publish(7, 0, &[10, 20]);
//! assert_eq!(peer.slot(1).read(7, &mut room).map(|found| found.len), Some(2));
//! assert_eq!(room[..2], [10, 20]);
//! # Ok::<(), std::io::Error>(())
//! ```

mod atomic {
    pub(crate) use std::sync::atomic::AtomicU64;
}
mod mapping;
mod ring;
mod segment;
mod slot;

pub use mapping::{Mapping, Ticket};
pub use ring::{RingReader, RingWriter};
pub use segment::Segment;
pub use slot::{Published, Slot};
