//! Heads that no sender writes.

use rankwire_format::{ErrorKind, Head};

use crate::hex;

/// A long head with these sizes (skeleton, regions, region bytes, part), which carries zeros.
fn long(kind: u8, sizes: [u64; 4], carried: usize) -> Vec<u8> {
    let prefix = hex(&format!("01{kind:02x}0000 07000000 0900000000000000"));
    [prefix, sizes.map(u64::to_le_bytes).concat(), vec![0; carried]].concat()
}

#[test]
fn each_kind_carries_its_share_of_the_payload() {
    for (kind, part, carried) in [(1, 0, 111), (2, 50, 11), (3, 50, 0)] {
        let bytes = long(kind, [3, 1, 100, part], carried);
        let head = Head::parse(&bytes).unwrap();
        assert_eq!((head.fingerprint(), head.ticket(), head.part_len()), (9, 7, part as usize));
        assert_eq!((head.skeleton_len(), head.front_len(), head.payload_len()), (3, 11, 111));
        assert_eq!((head.body_len(), head.front().is_some()), (111 - carried, kind < 3));
    }
}

#[test]
fn faults_have_their_kind_and_offset() {
    let short = |start: &str| hex(&format!("{start} 00000000 0900000000000000"));
    for (bytes, kind, offset) in [
        (hex("0100"), "16 bytes are needed, but 2 are left", 0),
        (short("02000000"), "format version 2 is unknown", 0),
        (short("01040000"), "kind 4 is unknown", 1),
        (short("01000001"), "flags 0x100 include an unknown one", 2),
        (short("01010000"), "32 bytes are needed, but 0 are left", 16),
        (long(1, [3, 0, 0, 0], 2), "3 bytes are needed, but 2 are left", 48),
        (long(1, [3, 0, 0, 0], 4), "1 bytes follow the end", 51),
    ] {
        let error = Head::parse(&bytes).unwrap_err();
        assert!(error.kind().to_string().starts_with(kind) && error.offset() == offset, "{error}");
    }
}

#[test]
fn sizes_that_overflow_or_contradict_each_other_are_refused() {
    for (kind, sizes) in [
        (3, [u64::MAX, 1, 1, 1]),
        (3, [0, 1 << 61, 1 << 62, 1]),
        (3, [1, 1, u64::MAX, 1]),
        (3, [1, 0, 0, 0]),
        (3, [1, 0, 0, 1 << 31]),
        (3, [0, 0, 0, 1]),
        (3, [1, 2, 1, 1]),
        (3, [1, 0, 1, 1]),
        (2, [0, 0, 0, 1]),
        (1, [0, 0, 0, 1]),
    ] {
        let error = Head::parse(&long(kind, sizes, 0)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ImpossibleSizes, "{sizes:?}");
    }
}
