//! Metadata blocks, against the bytes of CMSSW's encoder.

use rankwire_format::Entry::{self, Missing, Serialized, TrivialCopy};
use rankwire_format::{ErrorKind, Metadata, MetadataBuilder, Summary};

use crate::hex;

#[track_caller]
fn same(entries: &[Entry<'_>], bytes: &[u8]) {
    let mut builder = MetadataBuilder::new();
    entries.iter().for_each(|&entry| builder.push(entry).unwrap());
    assert_eq!(builder.as_bytes(), bytes);
    let block = Metadata::parse(bytes).unwrap();
    assert_eq!(block.entries().collect::<Vec<_>>(), entries);
    let sizes = entries.iter().map(|entry| if let Serialized { size } = entry { *size } else { 0 });
    assert_eq!((block.is_filtered(), block.serialized_total() as u64), (false, sizes.sum()));
}

#[test]
fn short_blocks_are_those_of_cmssw() {
    same(&[], &hex("0000000000000000"));
    same(&[Missing], &hex("010001000000000000"));
    same(&[Serialized { size: 300 }], &hex("010002002c010000012c01000000000000"));
    same(
        &[TrivialCopy { properties: &hex("e803000000000000") }],
        &hex("0100040000000000020800000000000000e803000000000000"),
    );
    same(&[TrivialCopy { properties: &hex("") }], &hex("0100040000000000020000000000000000"));
    same(&[Serialized { size: 0 }], &hex("0100020000000000010000000000000000"));
    same(
        &[
            Serialized { size: 4660 },
            Missing,
            TrivialCopy { properties: &hex("0009200a0dff") },
            Serialized { size: 70000 },
            TrivialCopy { properties: &hex("0300000000000000") },
        ],
        &hex(
            "05000700a4230100013412000000000000000206000000000000000009200a0dff0170110100000000000208000000000000000300000000000000",
        ),
    );
    same(
        &[Serialized { size: 2147483646 }, Serialized { size: 1 }],
        &hex("02000200ffffff7f01feffff7f00000000010100000000000000"),
    );
}

#[test]
fn long_blocks_are_those_of_cmssw() {
    for (len, start) in
        [(1007, "010004000000000002ef03000000000000"), (1008, "010004000000000002f003000000000000")]
    {
        let properties: Vec<u8> = (0..len).map(|index| (index % 251) as u8).collect();
        same(
            &[TrivialCopy { properties: &properties }],
            &[hex(start), properties.clone()].concat(),
        );
    }
    let counts: Vec<_> = (0..60_u64).map(u64::to_le_bytes).collect();
    let entries: Vec<_> = counts.iter().map(|properties| TrivialCopy { properties }).collect();
    let text: String =
        (0..60).map(|n| format!("020800000000000000{n:02x}00000000000000")).collect();
    same(&entries, &hex(&format!("3c00040000000000{text}")));
    same(&[Missing; 300], &[hex("2c01010000000000"), vec![0; 300]].concat());
}

#[test]
fn a_filtered_block_has_no_entries() {
    assert_eq!(Metadata::FILTERED, hex("ffff000000000000"));
    for bytes in [Metadata::FILTERED, &hex("ffff03001100000001110000000000000000")] {
        let block = Metadata::parse(bytes).unwrap();
        assert_eq!(
            (block.is_filtered(), block.entries().len(), block.serialized_total()),
            (true, 0, 0)
        );
    }
}

#[test]
fn faults_have_their_offset() {
    let wraps = ("0100020005000000010500000001000000", 9);
    let header = [
        ("feff000000000000", 0),
        ("0000080000000000", 2),
        ("0000010000000000", 2),
        ("0000000001000000", 4),
        ("0000", 0),
    ];
    let entries = [
        ("010001000000000003", 8),
        ("0100010000000000", 8),
        ("000000000000000000", 8),
        ("010004000000000002ffffffffffffffff", 17),
    ];
    for (text, offset) in [wraps].into_iter().chain(header).chain(entries) {
        let bytes = hex(text);
        let error = Metadata::parse(&bytes).unwrap_err();
        assert_eq!(error.offset(), offset, "{text}");
        assert!(Summary::new(&bytes).to_string().ends_with(&error.to_string()));
    }
}

#[test]
fn the_builder_stops_at_the_limits() {
    let mut builder = MetadataBuilder::new();
    let wraps = builder.push(Serialized { size: (1 << 32) + 5 });
    assert_eq!(wraps.unwrap_err().kind(), ErrorKind::TotalTooLarge);
    builder.push(Serialized { size: i32::MAX as u64 }).unwrap();
    assert_eq!(builder.push(Serialized { size: 1 }).unwrap_err().kind(), ErrorKind::TotalTooLarge);
    (1..32767).for_each(|_| builder.push(Missing).unwrap());
    assert_eq!(builder.push(Missing).unwrap_err().kind(), ErrorKind::TooManyProducts);
    assert_eq!(Metadata::parse(builder.as_bytes()).unwrap().entries().len(), 32767);
}

#[test]
fn the_padding_byte_is_ignored() {
    assert!(Metadata::parse(&hex("010001ee0000000000")).unwrap().entries().eq([Missing]));
}

#[test]
fn a_summary_shows_what_parsed_and_then_any_fault() {
    let bytes = hex("030007002c010000 012c01000000000000 00 020200000000000000abcd");
    let expected = "\
header: 3 products, flags 0x07, 300 serialized bytes
     0: serialized, 300 bytes
     1: missing
     2: trivial copy, 2 bytes of properties
missing: 1
serialized: 1, 300 bytes
trivial copy: 1, 2 bytes of properties
length: 29 bytes";
    assert_eq!(Summary::new(&bytes).to_string(), expected);

    let expected = "\
header: 3 products, flags 0x07, 300 serialized bytes
     0: serialized, 300 bytes
     1: missing
missing: 1
serialized: 1, 300 bytes
trivial copy: 0, 0 bytes of properties
length: 28 bytes
fault at byte 27: 2 bytes are needed, but 1 are left";
    assert_eq!(Summary::new(&bytes[..28]).to_string(), expected);
    let filtered = Summary::new(Metadata::FILTERED).to_string();
    assert_eq!(filtered, "header: filtered out\nlength: 8 bytes");
}
