//! Rust types and layouts as MPI datatypes.

mod datatype;
mod element;
mod error;
#[doc(hidden)]
pub mod ffi;
#[doc(hidden)]
pub mod lifetime;

pub use datatype::Datatype;
pub use error::{Error, MpiError};
pub use rankwire_layout as layout;
