//! The codec through its public API, and through the hooks that a dispatcher drives.

mod damage;
#[cfg(all(feature = "serde", feature = "ndarray-0_17"))]
mod foreign;
mod golden;
mod round_trips;
mod wire;
