//! What the dispatcher, checkpoints and the derives drive. Outside the compatibility promise.

mod incoming;
mod outgoing;
mod records;

pub use incoming::{Incoming, Parts, accept, decode_whole, decode_whole_into, size_front};
pub use outgoing::{Framing, Outgoing};
pub use rankwire_format::Head;
pub use records::{
    append_canonical, append_record, check_fingerprint, description, fingerprint, read_record,
};

pub use crate::changes::{
    Conversion, Field, Members, Outline, Plan, Removed, Rule, StoredFields, Target, Variant,
    assign, was_stored,
};
pub use crate::description::{Description, Kind, Leaf, Node, Part, Step, Walk};
pub use crate::plain::{IsPlain, NotPlain, Probe};
pub use crate::products::{
    EventReader, EventWriter, Product, decode_event, decode_event_into, describe_event,
    encode_event,
};
#[cfg(feature = "serde")]
pub use crate::types::serde::field as serde;
