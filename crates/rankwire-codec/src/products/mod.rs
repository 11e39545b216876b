//! Events: ordered lists of products, described by a metadata block.

mod list;
mod reader;
mod structs;
mod writer;

pub use list::{ProductList, ReceivedProducts};
pub use reader::{Boxes, EventReader, Product};
pub use structs::{Filtered, Products, decode_event, decode_event_into, encode_event};
pub use writer::EventWriter;

/// The schema of every event. Each product's own fingerprint travels beside the metadata.
pub fn describe_event() -> crate::Schema {
    crate::Schema::leaf("event")
}

/// The names of an event's products, joined by commas, and their hash. A list has neither.
#[derive(Clone, Copy, Debug, Default)]
struct Names {
    text: &'static str,
    hash: u64,
}

impl Names {
    const fn of<P: Products>() -> Self {
        Self { text: P::NAMES, hash: crate::fingerprint::fnv(P::NAMES.as_bytes()) }
    }

    #[cold]
    fn blame(self, index: usize, error: crate::Error) -> crate::Error {
        error.in_product(index, self.text.split_terminator(',').nth(index))
    }
}
