//! Layouts of scattered bytes, with fast pack and unpack kernels. This crate needs no MPI.
//!
//! A [`Layout`] chooses bytes of a buffer and puts them in an order, as an MPI datatype does. It
//! [packs](Layout::pack) them into consecutive memory, [unpacks](Layout::unpack) them again, or
//! [copies](Layout::copy) them straight to another layout.
//!
//! ```
//! use rankwire_layout::{Block, Layout, Order};
//!
//! // A 4 x 5 matrix, and the 2 x 3 block of it that starts at row 1, column 2.
//! let matrix: Vec<f64> = (0..20).map(f64::from).collect();
//! let block = Layout::of::<f64>().subarray([4, 5], &Block::new([1, 2], [2, 3])?, Order::C)?;
//!
//! let mut values = [0.0; 6];
//! block.pack(&matrix, &mut values)?;
//! assert_eq!(values, [7.0, 8.0, 9.0, 12.0, 13.0, 14.0]);
//!
//! // Layouts nest. This one runs through a 3 x 2 matrix by columns, so the copy transposes.
//! let by_columns = Layout::of::<f64>().vector(3, 1, 2)?.hvector(2, 1, 8)?;
//! block.copy(&matrix, &by_columns, &mut values)?;
//! assert_eq!(values, [7.0, 12.0, 8.0, 13.0, 9.0, 14.0]);
//! # Ok::<(), rankwire_layout::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Describe strides, index lists, structs, subarrays and block-cyclic arrays | [`Layout`] |
//! | Pack a part at a time, or list the pieces | [`Cursor`] |
//! | Split an array over ranks, and find their neighbours | [`Slicer`] |
//! | Pair a part of a file with a buffer that has ghost cells or is in another order | [`Selection`] |
//! | Use slices of your own structs | [`Element`](trait@Element), [`Plain`](trait@Plain) |
//! | Store or send a layout | [`Layout::to_bytes`] |
//!
//! `rankwire-sieve` reads and writes files through layouts, `rankwire-group` sends messages through
//! them, and `rankwire-datatype` turns them into MPI datatypes.
//!
//! # What is checked
//!
//! Each call checks, before it writes anything, that the layout lies within its buffer, that the
//! sizes agree, and that it covers no padding of the buffer's elements. Bytes between the pieces
//! are never read or written.
//!
//! ```
//! use std::mem::offset_of;
//! use rankwire_layout::{Element, Layout};
//!
//! #[derive(Clone, Copy, Element)]
//! struct Particle {
//!     mass: f64,
//!     kind: u8,
//! }
//! let particles = [Particle { mass: 1.5, kind: 1 }, Particle { mass: 2.5, kind: 2 }];
//!
//! let mass = Layout::of::<f64>().shifted(offset_of!(Particle, mass) as i64)?;
//! let mut masses = [0.0; 2];
//! mass.hvector(2, 1, size_of::<Particle>() as i64)?.pack(&particles, &mut masses)?;
//! assert_eq!(masses, [1.5, 2.5]);
//!
//! // Seven bytes of each particle are padding.
//! assert!(Layout::bytes(32).pack(&particles, &mut [0_u8; 32]).is_err());
//! Layout::of::<Particle>().contiguous(2)?.pack(&particles, &mut [0_u8; 18])?;
//! # Ok::<(), rankwire_layout::Error>(())
//! ```
//!
//! # Speed and scale
//!
//! Building a layout merges what touches and finds what is regular, so it does not matter which
//! constructor describes a pattern. A regular layout takes constant memory, and seeks in constant
//! time, however many pieces it has. An index list takes 8 bytes an entry, or 16 if lengths vary.
//! Build a layout once and reuse it.
//!
//! Kernels follow a layout's shape: a loop for each class of piece sizes, short patterns fused,
//! and transposes in tiles. On x86-64 they use AVX2 if the processor has it, without any build flag.
//!
//! The feature `num-complex-0_4` makes complex numbers elements.

mod array;
mod block;
mod construct;
mod cursor;
mod cuts;
mod element;
mod encoding;
mod engine;
mod error;
mod layout;
mod padding;
mod pattern;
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
pub use error::Error;
pub use layout::Layout;
pub use rankwire_derive::{Element, Plain};
pub use selection::Selection;
#[doc(hidden)]
pub use shape::{Field, Form, Scalar, Shape};
pub use slicer::Slicer;
#[doc(hidden)]
pub use tree::{Kind, Node};
