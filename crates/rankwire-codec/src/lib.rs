//! Rust values as a small skeleton plus borrowed memory regions.
//!
//! [`Encode`] writes a value's small parts into a skeleton and lends out its large plain arrays.
//! [`Decode`] builds the value and lends out the same arrays to be filled, so `rankwire-dispatch`
//! moves them without a copy. This crate needs no MPI: [`to_bytes`] and [`from_bytes`] work alone.
//!
//! ```
//! use rankwire_codec::{Decode, Encode, from_bytes, to_bytes};
//!
//! #[derive(Debug, PartialEq, Encode, Decode)]
//! struct Track { id: u64, hits: Vec<f32> }
//!
//! let track = Track { id: 7, hits: vec![0.5; 3] };
//! let bytes = to_bytes(&track)?;
//! assert_eq!(from_bytes::<Track>(&bytes)?, track);
//! assert!(from_bytes::<String>(&bytes).is_err());
//! # Ok::<(), rankwire_codec::Error>(())
//! ```
//!
//! Field names and order count towards a type's fingerprint. Type names, references, boxes and
//! whether a struct is plain do not, and any type receives any other with its fingerprint.
//! [`Limits`] bound what a receiver accepts, and [`Products`] and [`ProductList`] make events.
//!
//! # What is copied
//!
//! Vectors of numbers, of arrays of them, and of structs that derive [`Plain`](layout::Plain) are
//! lent. These are copied through the skeleton:
//!
//! - strings, fixed-size arrays and serde values;
//! - whatever is in a map, set, heap, cell or lock;
//! - a deque that wraps around, and an `ndarray` array that is not in row-major order.
//!
//! A receiver that cannot be filled with what was lent, such as a `Vec<Box<f32>>` for a `Vec<f32>`,
//! gets the message through a buffer of its size.
//!
//! # Attributes
//!
//! | `#[rankwire(..)]` | On | Effect |
//! |---|---|---|
//! | `skip` | field | Not sent, and `Default` on arrival |
//! | `serde` | field | Sent through serde, with the feature `serde` |
//! | `rename = "name"` | field, variant | The name in the fingerprint and, of an element, in `.npy` files |
//! | `finish = Self::check` | type | Called once the contents are there, as in [`Decode::finish_decode`] |
//! | `trivial_copy` | type | Sets [`Encode::TRIVIAL_COPY`] |
//! | `plain` | struct | Requires `Plain`; a generic struct is lent only with this |
//! | `encode_bound = ".."`, `decode_bound = ".."` | type | Replace the inferred bounds |
//! | `crate = path` | type | A module with `codec` and `layout`, if the manifest misleads the derive |
//! | `default`, `default = function` | field | Its value if a stored type lacks it |
//! | `was = "name"`, `was = ["a", "b"]` | field, variant | Its former names in stored types, oldest first |
//! | `removed = "name"`, `removed = ["a", "b" as u32]` | struct, variant | Stored fields to drop, of any type or only of the one given |
//! | `by_name` | type | Stored fields and variants may be in another order, and variants may be new. The three above imply it |
//!
//! The last four let a type read the records and values of a checkpoint that an earlier version of
//! it saved; `docs/changing-types.md` has the rules. They change neither its fingerprint nor its
//! bytes, and do nothing for messages and [`from_bytes`], which carry no description.
//!
//! The derives read your manifest to find this crate: directly, or through `rankwire-dispatch`,
//! `rankwire-checkpoint` or `rankwire`, in this order and under any name. They need `crate` only if
//! the first that is there is optional or just for tests, or if your own crate re-exports ours.
//!
//! A reference can be sent, but is received as its owned form:
//!
//! ```compile_fail,E0277
//! #[derive(rankwire_codec::Decode)]
//! struct Label<'a>(&'a str);
//! # rankwire_codec::from_bytes::<Label<'_>>(&[]);
//! ```
//!
//! Each field needs the trait, or else `skip` or `serde`:
//!
//! ```compile_fail,E0277
//! #[derive(rankwire_codec::Encode)]
//! struct Log { file: std::fs::File }
//! ```
//!
//! A field with a bare `default` needs `Default`:
//!
//! ```compile_fail,E0277
//! #[derive(rankwire_codec::Decode)]
//! struct Run { #[rankwire(default)] ranks: std::num::NonZero<u32> }
//! ```
//!
//! Padding is never sent. A generic struct that is marked `plain` is refused where it would have any:
//!
//! ```compile_fail,E0080
//! # use rankwire_codec::{Encode, layout::{Element, Plain}};
//! #[derive(Clone, Copy, Element, Plain, Encode)]
//! #[rankwire(plain)]
//! #[repr(C)]
//! struct Hit<T> { time: T, channel: u32 }
//! rankwire_codec::to_bytes(&vec![Hit { time: 0.5_f64, channel: 1 }]);
//! ```

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("regions travel as they lie in memory, which must be 64-bit and little-endian");

mod changes;
mod decode;
mod decoder;
mod description;
mod encode;
mod encoder;
mod error;
mod fingerprint;
#[doc(hidden)]
pub mod hooks;
mod limits;
mod plain;
mod products;
mod regions;
mod schema;
mod sequence;
mod stack;
mod stored;
mod types;
mod varint;

pub use decode::Decode;
pub use decoder::Decoder;
pub use encode::Encode;
pub use encoder::Encoder;
pub use error::{Error, ErrorKind};
pub use limits::Limits;
pub use products::{Filtered, ProductList, Products, ReceivedProducts};
pub use rankwire_derive::{Decode, Encode, Products};
pub use rankwire_format as format;
pub use rankwire_layout as layout;
pub use regions::Regions;
pub use schema::{Fields, Schema};
pub use stored::{from_bytes, from_bytes_with, to_bytes, to_bytes_with};
#[cfg(feature = "serde")]
pub use types::serde::Serde;
