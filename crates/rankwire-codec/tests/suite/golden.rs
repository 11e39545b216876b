//! The bytes of the wire format, worked out apart from the codec.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::num::{NonZero, Wrapping};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use rankwire_codec::hooks::{self, description};
use rankwire_codec::{Decode, Encode, Limits, ProductList, Products, Schema, to_bytes};

use crate::wire::{Hit, send};

#[track_caller]
fn same(bytes: &[u8], hex: &str) {
    assert_eq!(
        bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
        hex.replace(' ', "")
    );
}

/// FNV-1a, as its authors define it.
fn fnv(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul((1 << 40) + (1 << 8) + 0xb3);
    text.bytes().fold(14_695_981_039_346_656_037, step)
}

#[track_caller]
fn pin_sent<T: Encode + ?Sized>(value: &T, text: &str, hex: &str) -> Vec<u8> {
    assert_eq!(description::<T>(), text);
    assert_eq!(hooks::fingerprint::<T>(), fnv(text));
    let mut bytes = Vec::new();
    hooks::append_record(value, &mut bytes, Limits::new()).unwrap();
    same(&bytes, hex);
    bytes
}

/// Pins the description, the fingerprint and the skeleton of a value, for writing and for reading.
#[track_caller]
pub fn pin<T: Encode + Decode>(value: T, text: &str, hex: &str) {
    let bytes = pin_sent(&value, text, hex);
    hooks::check_fingerprint::<T>(fnv(text)).unwrap();
    let mut rest = bytes.as_slice();
    pin_sent(&hooks::read_record::<T>(&mut rest, Limits::new()).unwrap(), text, hex);
    assert_eq!(rest, [0_u8; 0]);
}

#[test]
fn heads_events_and_stored_values() {
    let value = vec![7_u16];
    same(&send(&value, 99, 99).concat(), "01000000 00000000 5199bc9f63264fee 020700");
    same(
        &send(&value, 11, 1).concat(),
        "01010000 07000000 5199bc9f63264fee 0100000000000000 0100000000000000 0200000000000000 0000000000000000 03 0200000000000000 0700",
    );
    same(
        &send(&value, 9, 1).concat(),
        "01020000 07000000 5199bc9f63264fee 0100000000000000 0100000000000000 0200000000000000 3200000000000000 03 0200000000000000 0700",
    );
    same(
        &send(&value, 8, 1).concat(),
        "01030000 07000000 5199bc9f63264fee 0100000000000000 0100000000000000 0200000000000000 3200000000000000 03 0200000000000000 0700",
    );
    same(&to_bytes(&value).unwrap(), "52575601 5199bc9f63264fee 0300000000000000 020700 debb1fea");
    same(
        &send(ProductList::new().push(9_u8).push_missing().push(&value), 999, 99)[0],
        "01000000 00000000 9f64b079008c2b11 0100000000000000 09 2300000000000000 0300070001000000 010100000000000000 00 020800000000000000 0100000000000000 0000000000000000 d85367b50782c408 0000000000000000 0000000000000000 5199bc9f63264fee 0300000000000000 000700 0000000000000000 ",
    );
    same(
        &send(&ProductList::filtered(), 99, 99)[0][16..],
        "0000000000000000 0800000000000000 ffff000000000000",
    );
}

#[test]
fn a_struct_of_products_has_the_hash_of_its_names() {
    #[derive(Encode, Decode)]
    #[rankwire(trivial_copy)]
    struct Columns(u8, String, Vec<u8>, Vec<bool>, BTreeSet<String>);
    #[derive(Products)]
    struct Event {
        #[rankwire(rename = "foo")]
        first: Option<u8>,
        bar: Columns,
    }
    let bar = Columns(9, "a".into(), vec![7; 2], vec![true], ["b".into()].into());
    let hex = |text| format!("{:016x}", fnv(text).swap_bytes());
    let one = "0100000000000000";
    let expected = [
        "0000000000000000 2f00000000000000 0200050000000000 00 02 1d00000000000000",
        &format!("09 {one} 0200000000000000 {one} 01 020262"),
        &hex("foo,bar"),
        &hex("{0:u8,1:str,2:[u8],3:[bool],4:set[str]}"),
        &format!("0400000000000000 0061 01 02 {one}"),
        "0200000000000000 0707",
    ];
    same(&send(&Event { first: None, bar }, 999, 2)[0][48..], &expected.concat());
    assert_eq!(fnv("foobar"), 0x8594_4171_f739_67e8);
}

#[test]
fn numbers() {
    let ones = |count| "ff".repeat(count);
    pin(0xfe_u8, "u8", "fe");
    pin(0x0102_u16, "u16", "0201");
    pin(0x0102_u32, "u32", "02010000");
    pin(0x0102_u64, "u64", "0201000000000000");
    pin(0x0102_usize, "u64", "0201000000000000");
    pin(1_u128 << 120, "u128", "0000000000000000 0000000000000001");
    pin(-2_i8, "i8", "fe");
    pin(-2_i16, "i16", "feff");
    pin(-2_i32, "i32", "feffffff");
    pin(-2_i64, "i64", &format!("fe{}", ones(7)));
    pin(-2_isize, "i64", &format!("fe{}", ones(7)));
    pin(-2_i128, "i128", &format!("fe{}", ones(15)));
    pin(-2.0_f32, "f32", "000000c0");
    pin(f64::from_bits(0x7ff8_0000_0000_0001), "f64", "010000000000f87f");
    pin((false, true), "{0:bool,1:bool}", "00 01");
    pin('€', "char", "ac200000");
    pin(NonZero::<u16>::MIN, "nonzero[u16]", "0100");
    pin(NonZero::<isize>::MIN, "nonzero[i64]", "0000000000000080");
    pin(Wrapping(3_u8), "{0:u8}", "03");
    pin(Duration::new(3, 4), "duration", "0300000000000000 04000000");
}

#[test]
fn strings() {
    pin(String::from("é"), "str", "04 c3a9");
    pin(PathBuf::from("/a"), "str", "04 2f61");
    pin(Box::<str>::from("a"), "str", "02 61");
    pin(Rc::<str>::from("a"), "str", "02 61");
    pin(Arc::<str>::from("a"), "str", "02 61");
    pin(Cow::Borrowed("a"), "str", "02 61");
    pin_sent("", "str", "00");
    pin_sent(Path::new("a"), "str", "02 61");
}

#[test]
fn sequences() {
    pin([1_u8, 2], "[u8;2]", "0102");
    pin([true; 2], "[bool;2]", "0101");
    pin(vec![0_u8; 100], "[u8]", &format!("c801{}", "00".repeat(100)));
    pin(vec![vec![1_u8], vec![]], "[[u8]]", "04 0201 00");
    pin(vec![(); 2], "[{}]", "04 0000");
    pin(vec![Hit(1, [2, 3])], "[{0:u32,1:[u16;2]}]", "02 01000000 0200 0300");
    pin(VecDeque::from([1_u8, 2]), "[u8]", "04 0102");
    pin(Box::<[u8]>::from([1]), "[u8]", "02 01");
    pin(Rc::<[u8]>::from([1]), "[u8]", "02 01");
    pin(Arc::<[u8]>::from([1]), "[u8]", "02 01");
    pin(bytes::Bytes::from_static(&[1]), "[u8]", "02 01");
    pin_sent(&[1_u8][..], "[u8]", "02 01");
}

#[test]
fn maps_sets_and_heaps() {
    pin(BTreeMap::from([(3_u8, true), (2, false)]), "map[u8,bool]", "04 0200 0301");
    pin(HashMap::from([(3_u8, true)]), "map[u8,bool]", "02 0301");
    pin(BTreeSet::from([3_u8, 2]), "set[u8]", "04 02 03");
    pin(HashSet::from([3_u8]), "set[u8]", "02 03");
    pin(HashSet::from([()]), "set[{}]", "02 00");
    pin(BinaryHeap::from([Reverse(3_u8); 2]), "heap[{0:u8}]", "04 03 03");
}

#[test]
fn structs_tuples_and_ranges() {
    #[derive(Encode, Decode)]
    struct Named {
        r#type: u8,
        #[rankwire(skip)]
        _cache: u64,
        #[rankwire(rename = "old")]
        new: i8,
    }
    pin(Named { r#type: 1, _cache: 9, new: 2 }, "{type:u8,old:i8}", "01 02");
    pin((), "{}", "");
    pin(PhantomData::<u8>, "{}", "");
    pin(((), (1_u8,), (2_u8,), ()), "{0:{},1:{0:u8},2:#2,3:#1}", "01 02");
    pin(1_u8..2, "{start:u8,end:u8}", "01 02");
    pin(1_u8.., "{start:u8}", "01");
    pin(..2_u8, "{end:u8}", "02");
    pin(1_u8..=2, "inclusive[u8]", "01 02");
}

#[test]
fn enums() {
    #[derive(Encode, Decode)]
    #[repr(u8)]
    enum Shape {
        Dot = 9,
        #[rankwire(rename = "Line")]
        Segment(u8, u8),
        Disc {
            radius: u8,
        },
    }
    let text = "<Dot:(),Line:(0:u8,1:u8),Disc:(radius:u8)>";
    pin(Shape::Dot, text, "00");
    pin(Shape::Segment(7, 8), text, "01 07 08");
    pin(Shape::Disc { radius: 7 }, text, "02 07");
    pin(
        [Some(None), Some(Some(7_u8)), None],
        "[<None:(),Some:(0:<None:(),Some:(0:u8)>)>;3]",
        "0100 010107 00",
    );
    pin([Ok(7_u8), Err(true)], "[<Ok:(0:u8),Err:(0:bool)>;2]", "0007 0101");
}

#[test]
fn pointers_cells_and_locks() {
    pin(Box::new(Rc::new(Arc::new(Cow::<u8>::Owned(7)))), "u8", "07");
    pin(Mutex::new(RwLock::new(RefCell::new(Cell::new(7_u8)))), "u8", "07");
    pin_sent(&&mut &7_u8, "u8", "07");
}

#[test]
fn custom_schemas() {
    struct Celsius;
    impl Encode for Celsius {
        fn describe() -> Schema {
            Schema::custom("°C", [<f32 as Encode>::describe(), Schema::custom("", [])])
        }
        fn encode(
            &self,
            encoder: &mut rankwire_codec::Encoder<'_>,
        ) -> Result<(), rankwire_codec::Error> {
            encoder.variant(300);
            encoder.copy(&2.0_f32)
        }
    }
    pin_sent(&Celsius, "@3:°C(f32,@0:())", "ac02 00000040");
}

#[cfg(feature = "num-complex-0_4")]
#[test]
fn complex_numbers() {
    pin(num_complex::Complex32::new(2.0, -2.0), "complex32", "00000040 000000c0");
    pin(num_complex::Complex64::new(2.0, 0.0), "complex64", "0000000000000040 0000000000000000");
}

#[cfg(feature = "ndarray-0_17")]
#[test]
fn ndarrays() {
    let grid = ndarray::array![[1_u8, 2, 3], [4, 5, 6]].reversed_axes();
    let hex = "02 0300000000000000 0200000000000000 0c 010402050306";
    pin_sent(&grid.view(), "ndarray[u8;2]", hex);
    pin(grid.clone(), "ndarray[u8;2]", hex);
    pin(grid.into_dyn(), "ndarray[u8;dyn]", hex);
}

#[test]
fn descriptions_depend_on_structure_alone() {
    #[derive(Encode)]
    struct Node {
        id: usize,
        next: Option<Box<Node>>,
    }
    #[derive(Encode)]
    struct View<'a> {
        id: u64,
        next: Option<&'a Node>,
    }
    assert_eq!(description::<Node>(), "{id:u64,next:<None:(),Some:(0:#0)>}");
    assert_eq!(description::<View<'_>>(), description::<Node>());
    assert_eq!(description::<BTreeMap<&str, [Hit; 2]>>(), "map[str,[{0:u32,1:[u16;2]};2]]");
}
