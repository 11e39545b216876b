use std::collections::{BTreeMap, HashMap, HashSet};
use std::{sync::Mutex, time::Duration};

use rankwire_codec::hooks::{append_canonical, read_record};
use rankwire_codec::{Filtered, Limits, ProductList, ReceivedProducts, from_bytes, to_bytes};

use crate::wire::{Dice, Event, Hit, Tree, receive, send};

#[test]
fn events_arrive_equal_in_every_framing_and_form() {
    let (mut dice, mut reused, mut list) = (Dice(1), Event::default(), ReceivedProducts::default());
    for _ in 0..2000 {
        let event = dice.event();
        let messages = send(&event, dice.below(1500), dice.below(150));
        receive(&mut reused, &messages).unwrap();
        assert_eq!(reused, event);
        receive(&mut list, &messages).unwrap();
        assert_eq!(list.decode_next::<Tree<u32>>().unwrap(), event.tree);
        assert_eq!(list.decode_next::<Option<Vec<Hit>>>().unwrap(), event.hits);

        let mut built = ProductList::new();
        built.push(&event.tree).push(event.hits.as_deref()).push(&*event.name).push(&event.columns);
        let bytes = to_bytes(&{ built }).unwrap();
        assert_eq!(from_bytes(&bytes), Ok(Filtered::Kept(event)));
    }
    let filtered = to_bytes(&ProductList::filtered()).unwrap();
    assert_eq!(from_bytes(&filtered), Ok(Filtered::<Event>::Out));
    assert!(from_bytes::<Event>(&filtered).unwrap_err().to_string().contains("filtered"));
}

#[test]
fn standard_types_arrive_equal() {
    let value = (Duration::new(1, 2), 1..3, 'a'..='c', Err::<u8, _>(-1_i128), [Some(0.5), None]);
    assert_eq!(from_bytes(&to_bytes(&value).unwrap()), Ok(value));
    let mut lock = Mutex::new(Vec::<u8>::new());
    receive(&mut lock, &send(&[3_u8; 99][..], 0, 1)).unwrap();
    assert_eq!(lock.into_inner().unwrap(), [3; 99]);
}

#[test]
fn a_hundred_thousand_plain_arrays_are_lent() {
    let (value, mut received) =
        ((0..100_000).map(|id| vec![Hit(id, [0; 2])]).collect::<Vec<_>>(), Vec::<Vec<Hit>>::new());
    let messages = send(&value, usize::pow(2, 20), 1);
    assert_eq!(messages.len(), 100_001);
    receive(&mut received, &messages).unwrap();
    assert!(received == value);
}

#[test]
fn each_large_array_of_a_hash_map_arrives_under_its_own_key() {
    let array = |key: u16| (key.to_string(), vec![f32::from(key); 2000]);
    let value: HashMap<String, Vec<f32>> = (0..20).map(array).collect();
    let mut received: HashMap<_, _> = (15..30).map(array).collect();
    receive(&mut received, &send(&value, 100, 1)).unwrap();
    assert!(received == value);
}

#[test]
fn equal_maps_have_one_canonical_record() {
    type Map = HashMap<String, HashSet<u16>>;
    let map = || -> Map { (0..50).map(|key| (key.to_string(), (0..key * 9).collect())).collect() };
    let [first, second] = [map(), map()].map(|map| {
        let mut bytes = vec![0xee];
        append_canonical(&(7_u8, map), &mut bytes, Limits::new()).unwrap();
        bytes
    });
    assert!(first == second);
    assert!(read_record(&mut &first[1..], Limits::new()) == Ok((7_u8, map())));

    let mut bytes = Vec::new();
    append_canonical(&BTreeMap::from([(1_u16, 7_u8), (256, 8)]), &mut bytes, Limits::new())
        .unwrap();
    assert_eq!(bytes, [4, 0, 1, 8, 1, 0, 7]);
}

#[cfg(feature = "ndarray-0_17")]
#[test]
fn ndarrays_arrive_equal_in_any_order_of_axes() {
    let grid = ndarray::Array2::from_shape_fn((3, 5), |(row, column)| row * 5 + column);
    let mut received = ndarray::Array2::<usize>::zeros((3, 5));
    for view in [grid.view(), grid.t()] {
        receive(&mut received, &send(&view, 0, 1)).unwrap();
        assert_eq!(received, view);
    }
}

#[test]
fn what_cannot_be_read_is_an_error_at_the_sender() {
    use std::os::unix::ffi::OsStrExt;
    let (lock, cell, mut spent) = (Mutex::new(1_u8), std::cell::RefCell::new(1_u8), 1..=1_u8);
    let _guards = (lock.lock(), cell.borrow_mut(), spent.next());
    let path = std::path::Path::new(std::ffi::OsStr::from_bytes(&[0xff]));
    for (result, cause) in [
        (to_bytes(&lock), "locked"),
        (to_bytes(&cell), "mutably borrowed"),
        (to_bytes(&spent), "iterated to its end"),
        (to_bytes(path), "not UTF-8"),
    ] {
        assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
    }
}
