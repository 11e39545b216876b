//! Layouts of scattered bytes, with fast pack and unpack kernels.

mod array;
mod block;
mod construct;
mod cursor;
mod element;
mod encoding;
mod engine;
mod error;
mod layout;
mod padding;
mod selection;
mod shape;
mod slicer;
mod stream;
mod transfer;
mod tree;

pub use array::Distribution;
pub use block::{Block, Order};
pub use cursor::{Cursor, Piece};
pub use element::{Element, Plain, as_bytes, as_bytes_mut, zeroed};
#[doc(hidden)]
pub use engine::Instructions;
pub use error::{Error, Result};
pub use layout::Layout;
pub use rankwire_derive::{Element, Plain};
pub use selection::Selection;
#[doc(hidden)]
pub use shape::{Field, Form, Scalar, Shape};
pub use slicer::Slicer;
#[doc(hidden)]
pub use tree::{Kind, Node};
