//! Metadata blocks.

use rankwire_format::Entry::{Missing, Serialized, TrivialCopy};
use rankwire_format::{Entry, Metadata, MetadataBuilder, Summary};

use crate::memory::within;

fn build<'a>(entries: impl IntoIterator<Item = Entry<'a>>) -> Vec<u8> {
    let mut builder = MetadataBuilder::new();
    entries.into_iter().for_each(|entry| builder.push(entry).expect("a valid block has room"));
    builder.into_bytes()
}

/// Blocks with each kind of entry, and a filtered one.
pub fn seeds() -> Vec<Vec<u8>> {
    vec![
        build([]),
        build([Serialized { size: 300 }, Missing, TrivialCopy { properties: &[3; 8] }]),
        build([Serialized { size: i32::MAX as u64 - 1 }, Serialized { size: 1 }]),
        build([Missing; 300]),
        Metadata::FILTERED.to_vec(),
    ]
}

/// Parsing allocates nothing, accepts only what the builder writes, and agrees with the summary.
pub fn check(bytes: &[u8]) {
    let summary = Summary::new(bytes).to_string();
    match within(0, || Metadata::parse(bytes)) {
        Err(fault) => {
            assert!(fault.offset() <= bytes.len());
            assert!(summary.ends_with(&fault.to_string()));
        }
        Ok(block) if block.is_filtered() => {
            assert_eq!(bytes[..2], [0xff; 2]);
            assert_eq!((block.entries().count(), block.serialized_total()), (0, 0));
        }
        Ok(block) => {
            let mut rebuilt = build(block.entries());
            // The padding is never read.
            rebuilt[3] = bytes[3];
            assert_eq!(rebuilt, bytes);
            assert_eq!(summary.lines().count(), block.entries().len() + 5);
        }
    }
}
