//! Moving the bytes of a tree.
//!
//! `walk` turns a range of a stream into as few kernel calls as the tree's shape allows, and
//! `copy` does the same for two trees, with `nests` for the parts that are alike. `kernels` moves many pieces of one size in a loop that is
//! compiled for that size, at addresses that `places` works out, and `sse2` and `avx512` move
//! several pieces with one instruction. No kernel reads or writes a byte between the pieces, which
//! may be padding, or another thread's.
//!
//! Kernels avoid what is slow on AMD's servers: gathers, the masked moves of AVX2, and compression
//! straight to memory.
//!
//! Addresses are worked out with wrapping arithmetic, because the start of a node need not be in
//! the buffer when only a part of it is moved.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod copy;
mod direction;
mod instructions;
mod kernels;
mod nests;
mod places;
#[cfg(target_arch = "x86_64")]
mod sse2;
mod walk;

pub(crate) use copy::{Side, copy};
pub(crate) use direction::{Pack, Unpack};
pub use instructions::Instructions;
pub(crate) use kernels::Level;
pub(crate) use walk::transfer;
