//! Rust values as a small skeleton plus borrowed memory regions.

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
