//! Rust types and layouts as MPI datatypes.
//!
//! A [`Datatype`] is a committed MPI datatype that is cached, and freed before MPI ends. It comes
//! from an [`Element`](layout::Element) or from any [`Layout`](layout::Layout), and has the same
//! size, bounds and order of bytes on Open MPI and MPICH. Counts past `i32::MAX` work on MPI 3.1.
//! Intel MPI takes minutes to commit so many items if they have gaps.
//!
//! `rankwire-group` does this for you. Use this crate directly to hand a datatype to the `mpi`
//! crate or to C. MPI must be running, whoever started it, and calls must come from that thread.
//!
//! ```no_run
//! use rankwire_datatype::Datatype;
//! use rankwire_datatype::layout::{Element, Layout};
//!
//! #[derive(Clone, Copy, Element)]
//! struct Particle {
//!     position: [f64; 3],
//!     kind: u8,
//! }
//!
//! let _universe = mpi::initialize();
//!
//! // Three `MPI_DOUBLE` and an `MPI_UINT8_T`. The padding is left out, but counts in the extent.
//! let particle = Datatype::of::<Particle>()?;
//! assert_eq!(particle.extent(), 32);
//!
//! // Five billion of them as one item, for a call whose count is an `int`.
//! let all = particle.repeated(5_000_000_000)?;
//!
//! // The first column of a 100 x 80 matrix.
//! let column = Datatype::of_layout(&Layout::of::<f64>().vector(100, 1, 80)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What maps to what
//!
//! | Rust | MPI |
//! |---|---|
//! | Integers up to 64 bits, `usize`, `isize` | `MPI_INT8_T` to `MPI_UINT64_T`, by width and sign |
//! | `i128`, `u128` | Two `MPI_UINT64_T` |
//! | `f32`, `f64` | `MPI_FLOAT`, `MPI_DOUBLE` |
//! | `Complex32`, `Complex64` | `MPI_C_FLOAT_COMPLEX`, `MPI_C_DOUBLE_COMPLEX` |
//! | `[T; N]` | A contiguous type |
//! | A struct with `#[derive(Element)]` | Its fields in address order, resized to its `size_of` |
//! | A `Layout` | Vectors, index lists and structs of `MPI_BYTE`, resized to its bounds |
//!
//! `bool` and `char` are refused at compile time, because not all bytes are valid for them.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `mpi-0_8` | The `mpi` crate's `Datatype` and `AsRaw` traits for [`Datatype`], so that it can go into an `mpi::datatype::View`, or its handle to C |
//! | `num-complex-0_4` | Complex numbers as elements |

mod convert;
mod datatype;
mod element;
mod error;
#[doc(hidden)]
pub mod ffi;
#[cfg(feature = "mpi-0_8")]
mod interop;
#[doc(hidden)]
pub mod lifetime;
mod state;

pub use datatype::Datatype;
pub use error::{Error, MpiError};
pub use rankwire_layout as layout;
