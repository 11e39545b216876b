//! Stored descriptions, and reading values by them without their Rust types.

mod graph;
mod parse;
mod walk;

pub(crate) use graph::spread;
pub use graph::{Description, Kind, Node, Part};
pub(crate) use walk::skip;
pub use walk::{Leaf, Step, Walk};
