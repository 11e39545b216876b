//! `Encode` and `Decode` for standard and foreign types.

mod cells;
mod converted;
mod maps;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
mod pointers;
mod scalars;
mod sequences;
#[cfg(feature = "serde")]
pub(crate) mod serde;
mod strings;
mod tuples;
mod variants;
