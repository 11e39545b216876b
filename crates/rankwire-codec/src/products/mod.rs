//! Events: ordered lists of products, described by a metadata block.

mod list;
mod names;
mod product;
mod reader;
mod received;
mod stored;
mod structs;
mod writer;

pub use list::ProductList;
pub use product::Product;
pub use reader::EventReader;
pub use received::ReceivedProducts;
pub use structs::{
    Filtered, Products, decode_event, decode_event_into, describe_event, encode_event,
};
pub use writer::EventWriter;
