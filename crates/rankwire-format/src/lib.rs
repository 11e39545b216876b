//! The bytes of rankwire messages: product metadata and message heads.
//!
//! This crate reads and writes them without MPI, `std` or `unsafe`. Reading borrows from the
//! buffer and allocates nothing.
//!
//! [`Metadata`] is the block that lists an event's products, byte for byte as CMSSW's MPI modules
//! write it. [`MetadataBuilder`] writes one, and [`Summary`] prints one, even if it is damaged.
//!
//! A head is the first, and often the only, MPI message of a value. Its types are hidden, since
//! only the other rankwire crates make and read one.
//!
//! ```
//! use rankwire_format::{Entry, Metadata, MetadataBuilder};
//!
//! let mut builder = MetadataBuilder::new();
//! builder.push(Entry::Serialized { size: 300 })?;
//! builder.push(Entry::Missing)?;
//! builder.push(Entry::TrivialCopy { properties: &1000_u64.to_le_bytes() })?;
//!
//! let metadata = Metadata::parse(builder.as_bytes())?;
//! assert_eq!(metadata.serialized_total(), 300);
//! assert_eq!(metadata.entries().nth(1), Some(Entry::Missing));
//! # Ok::<(), rankwire_format::Error>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod builder;
mod error;
mod head;
mod metadata;
mod summary;

pub use builder::MetadataBuilder;
pub use error::{Error, ErrorKind};
#[doc(hidden)]
pub use head::{Carries, Head, Sizes};
pub use metadata::{Entries, Entry, Metadata};
pub use summary::Summary;

/// The version of heads, skeletons and fingerprints that this release writes.
pub const VERSION: u8 = 1;
