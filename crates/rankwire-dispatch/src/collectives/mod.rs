//! Collectives of values.
//!
//! Each member encodes what it gives, and all agree on the call and on the longest head. The
//! smallest values travel with that agreement. Those without a body follow in one MPI collective,
//! padded to that length. Others travel as messages, on a
//! channel of their own, where the agreements keep one collective's apart from the next one's.

mod broadcast;
mod call;
mod exchange;
mod fused;
mod gather;
mod messages;
mod padded;
mod reduce;
mod scatter;
pub(crate) mod shared;
