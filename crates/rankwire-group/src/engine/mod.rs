//! What every operation runs on: the progress loop, the matcher, the agreement and the close.

pub(crate) mod agreement;
pub(crate) mod close;
mod desertion;
mod direct;
mod lanes;
mod matcher;
mod message;
mod mismatch;
pub(crate) mod progress;
pub(crate) mod stall;
pub(crate) mod type_code;
pub(crate) mod wire;

pub use message::Message;
pub use type_code::UNTYPED;
