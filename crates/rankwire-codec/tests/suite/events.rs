//! Events as structs and as lists.

use rankwire_codec::format::{Entry, Metadata};
use rankwire_codec::hooks::{Framing, Outgoing};
use rankwire_codec::{Decode, Encode, ErrorKind, Filtered, ProductList, Products};
use rankwire_codec::{ReceivedProducts, from_bytes, to_bytes};

use crate::wire::{Columns, receive, send};

#[derive(Debug, Default, PartialEq, Products)]
struct Event {
    id: u16,
    adc: Vec<f32>,
    note: Option<String>,
}

fn event() -> Event {
    Event { id: 7, adc: vec![0.5; 1000], note: None }
}

fn fault<T: Decode>(value: &impl Encode) -> String {
    from_bytes::<T>(&to_bytes(value).unwrap()).err().unwrap().to_string()
}

/// The serialized buffer and the metadata block of an event.
fn sections(event: &impl Encode) -> [Vec<u8>; 2] {
    let stored = to_bytes(event).unwrap();
    let mut rest = &stored[20..];
    [(); 2].map(|()| {
        let len = usize::from_le_bytes(rest.split_off(..8).unwrap().try_into().unwrap());
        rest.split_off(..len).unwrap().to_vec()
    })
}

#[test]
fn the_block_lists_each_product_by_its_kind() {
    let (adc, columns) = (vec![0.5_f32; 1000], Columns(vec![1; 2], vec![]));
    let mut list = ProductList::new();
    list.push(7_u16).push(&adc).push(None::<u8>).push("abc").push([true; 3]).push(&columns);
    let [serialized, block] = sections(&list);
    let entries = [
        Entry::Serialized { size: 2 },
        Entry::TrivialCopy { properties: &1000_u64.to_le_bytes() },
        Entry::Missing,
        Entry::TrivialCopy { properties: &3_u64.to_le_bytes() },
        Entry::Serialized { size: 3 },
        Entry::TrivialCopy { properties: &2_u128.to_le_bytes() },
    ];
    assert_eq!(Metadata::parse(&block).unwrap().entries().collect::<Vec<_>>(), entries);
    assert_eq!(serialized, [7, 0, 1, 1, 1]);
}

#[test]
fn both_forms_are_filtered_alike_and_have_no_payload() {
    let mut list = ProductList::filtered();
    list.push(vec![1_u8; 999]);
    assert_eq!(to_bytes(&list), to_bytes(&Filtered::<Event>::Out));
    assert_eq!(sections(&list), [&[], Metadata::FILTERED]);

    let (mut whole, mut filtered) = (ReceivedProducts::default(), Filtered::Kept(event()));
    receive(&mut whole, &send(&event(), 0, 1)).unwrap();
    receive(&mut whole, &send(&list, 0, 1)).unwrap();
    receive(&mut filtered, &send(&list, 0, 1)).unwrap();
    assert!(whole.is_filtered() && whole.is_empty() && filtered.kept().is_none());
    assert!(whole.get::<u16>(0).unwrap_err().to_string().contains("filtered out"));
}

#[test]
fn an_event_with_other_products_is_refused_by_name() {
    #[derive(Products)]
    struct Renamed {
        id: u16,
        tdc: Vec<f32>,
        note: Option<String>,
    }
    assert!(fault::<Renamed>(&event()).contains("names or their order differ"));
    let mut list = ProductList::new();
    assert!(fault::<Event>(list.push(7_u16)).contains("it has 1, and the receiver has 3"));
    list.push(vec![1_u32]).push_missing();
    assert!(fault::<Event>(&list).starts_with("product 1 (`adc`): the value is not of type"));
    let missing = fault::<Event>(ProductList::new().push_missing().push(1_u8).push(1_u8));
    assert!(missing.starts_with("product 0 (`id`): it is missing"));
}

#[test]
fn a_product_stays_next_until_its_type_is_named() {
    let mut list: ReceivedProducts = from_bytes(&to_bytes(&event()).unwrap()).unwrap();
    assert!(list.decode_next::<u32>().is_err());
    assert_eq!(list.decode_next(), Ok(7_u16));
    assert_eq!(list.decode_next(), Ok(Some(event().adc)));
    assert_eq!(list.decode_next(), Ok(None::<String>));
    assert!(list.decode_next::<u8>().unwrap_err().to_string().contains("none at index 3"));
}

#[test]
fn a_product_that_is_an_option_keeps_its_inner_none() {
    #[derive(Debug, PartialEq, Products)]
    struct Nested(Option<Option<u8>>, Option<Option<u8>>, Box<Option<u8>>, Option<Event>);
    let value = Nested(None, Some(None), Box::new(None), Some(event()));
    let mut received = Nested(Some(None), None, Box::new(Some(1)), None);
    receive(&mut received, &send(&value, 0, 1)).unwrap();
    assert_eq!(received, value);
}

#[test]
fn an_event_holds_32767_products() {
    let mut list = ProductList::new();
    (0..32_767).for_each(|_| _ = list.push_missing());
    assert_eq!(from_bytes::<ReceivedProducts>(&to_bytes(&list).unwrap()).unwrap().len(), 32_767);
    let error = to_bytes(list.push(1_u8)).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Product { index: 32_767, .. }));
    assert!(error.to_string().contains("at most 32767 products"));
}

#[test]
fn regions_do_not_count_towards_the_serialized_total() {
    // Its pages are never touched.
    let gibibyte = vec![0_u8; 1 << 30];
    let mut list = ProductList::new();
    list.push(&gibibyte).push(&gibibyte).push(&gibibyte);
    let mut out = Outgoing::default();
    out.encode(&list, &Framing::default()).unwrap();
    assert_eq!(out.body_left(), 3 << 30);
}
