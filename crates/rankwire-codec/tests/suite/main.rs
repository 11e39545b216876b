//! The codec through its public API, and through the hooks that a dispatcher drives.

mod changed_parts;
mod changes;
mod damage;
mod derives;
mod descriptions;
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
