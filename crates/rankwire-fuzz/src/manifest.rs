//! The manifests of checkpoints.
//!
//! An input is parsed as it is, and again with a right checksum, which no mutation would find.

use std::path::{Component, Path};

use rankwire_store::manifest::{Manifest, seal};
use serde_json::Value;

use crate::memory::within;

const STORED: &[u8] =
    include_bytes!("../../rankwire-checkpoint/tests/stored/version-1/manifest.json");

/// The manifest that the tests hold, with and without its checksum, and an empty one.
pub fn seeds() -> Vec<Vec<u8>> {
    let members = &STORED[..STORED.len() - seal(Vec::new()).len()];
    let empty = br#"{"format":"rankwire-checkpoint","version":1,"generation":null,"entries":{}"#;
    for seed in [members, empty] {
        Manifest::parse(&seal(seed.to_vec())).unwrap();
    }
    [STORED, members, empty].map(Vec::from).into()
}

/// Memory follows the length of the input. What is accepted survives a round trip, and names
/// nothing outside its folder.
pub fn check(bytes: &[u8]) {
    for bytes in [bytes, &seal(bytes.to_vec())] {
        let Ok(manifest) = within(4096 + 128 * bytes.len(), || Manifest::parse(bytes)) else {
            continue;
        };
        let written = manifest.to_bytes();
        assert_eq!(Manifest::parse(&written), Ok(manifest));

        let json: Value = serde_json::from_slice(&written).unwrap();
        let entries = json["entries"].as_object().unwrap().values();
        let files = entries.flat_map(|entry| [&entry["data"]["file"], &entry["index"]["file"]]);
        for name in files.chain([&json["generation"]]).filter_map(Value::as_str) {
            assert!(Path::new(name).components().eq([Component::Normal(name.as_ref())]), "{name}");
        }
    }
}
