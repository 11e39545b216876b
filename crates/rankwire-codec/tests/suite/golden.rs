//! The bytes of the wire format, worked out apart from the codec.

use std::{collections::BTreeMap, time::Duration};

use rankwire_codec::hooks::description;
use rankwire_codec::{Encode, ProductList, to_bytes};

use crate::wire::{Hit, send};

#[track_caller]
fn same(bytes: &[u8], hex: &str) {
    assert_eq!(
        bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
        hex.replace(' ', "")
    );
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
fn skeletons() {
    let value = (
        true,
        'a',
        "hi",
        Some(-2_i16),
        vec![(); 2],
        BTreeMap::from([(1_u8, [2_u8; 2])]),
        Duration::new(3, 4),
    );
    same(
        &send(&value, 99, 99)[0][16..],
        "01 61000000 046869 01feff 040000 02010202 0300000000000000 04000000",
    );
    same(&send(&vec![0_u8; 100], 999, 999)[0][16..18], "c801");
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
