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
//! Field names and order count towards a type's fingerprint; type names, references and boxes do not.
//! Vectors of numbers, of arrays of them, and of structs that derive [`Plain`](layout::Plain) are
//! lent. Strings, fixed-size arrays and whatever is in a map, cell or lock are copied. [`Limits`]
//! bound what a receiver accepts, and [`Products`] and [`ProductList`] make events.
//!
//! # Attributes
//!
//! | `#[rankwire(..)]` | On | Effect |
//! |---|---|---|
//! | `skip` | field | Not sent, and `Default` on arrival |
//! | `serde` | field | Sent through serde, with the feature `serde` |
//! | `rename = "name"` | field, variant | The name in the fingerprint |
//! | `finish = Self::check` | type | Called once the contents are there, as in [`Decode::finish`] |
//! | `trivial_copy` | type | Sets [`Encode::TRIVIAL_COPY`] |
//! | `plain` | struct | Requires `Plain`; a generic struct is lent only with this |
//! | `encode_bound = ".."`, `decode_bound = ".."` | type | Replace the inferred bounds |
//!
//! A reference can be sent, but is received as its owned form:
//!
//! ```compile_fail
//! #[derive(rankwire_codec::Decode)]
//! struct Label<'a>(&'a str);
//! ```

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("regions travel as they lie in memory, which must be 64-bit and little-endian");

mod decode;
mod decoder;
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
