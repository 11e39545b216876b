//! Layouts of scattered bytes, with fast pack and unpack kernels.

mod element;
mod shape;

pub use element::{Element, Plain, as_bytes, as_bytes_mut, zeroed};
pub use rankwire_derive::{Element, Plain};
#[doc(hidden)]
pub use shape::{Field, Form, Scalar, Shape};
