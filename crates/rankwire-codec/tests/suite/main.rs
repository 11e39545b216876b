//! The codec through its public API, and through the hooks that a dispatcher drives.

mod damage;
mod derives;
mod equivalents;
mod events;
#[cfg(feature = "serde")]
mod foreign;
mod golden;
mod limits;
mod round_trips;
mod routing;
mod stored;
mod wire;
