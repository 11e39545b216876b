//! Moving the bytes of a tree.
//!
//! `walk` turns a range of a stream into as few kernel calls as the tree's shape allows, and
//! `copy` does the same for two trees. `kernels` moves many pieces of one size in a loop that is
//! compiled for that size, at addresses that `places` works out, and `sse2` stores several pieces
//! at once. No kernel reads or writes a byte between the pieces, which may be padding, or another
//! thread's.
//!
//! Kernels use plain loads, stores and shuffles. Masked accesses and gathers are fast on some server
//! processors, and several times as slow as a plain loop on others.
//!
//! Addresses are worked out with wrapping arithmetic, because the start of a node need not be in
//! the buffer when only a part of it is moved.

mod copy;
mod direction;
mod instructions;
mod kernels;
mod places;
#[cfg(target_arch = "x86_64")]
mod sse2;
mod walk;

pub(crate) use copy::{Side, copy};
pub(crate) use direction::{Pack, Unpack};
pub use instructions::Instructions;
pub(crate) use kernels::Level;
pub(crate) use walk::transfer;
