//! Types with one fingerprint receive each other, however the value is framed.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::num::Wrapping;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use rankwire_codec::{Decode, Encode, Products, ReceivedProducts, from_bytes, to_bytes};

use crate::wire::{Hit, receive, send};

/// Sends `value` as each kind of head, lent and copied, into a `T` that is used again.
#[track_caller]
fn arrives<T: Encode + Decode>(value: &impl Encode) -> T {
    let stored = to_bytes(value).unwrap();
    let mut received: T = from_bytes(&stored).unwrap();
    for (threshold, lend_from) in [(0, 1), (400, 1), (9999, 1), (0, 9999), (9999, 9999)] {
        receive(&mut received, &send(value, threshold, lend_from)).unwrap();
        assert_eq!(to_bytes(&received).unwrap(), stored);
    }
    received
}

#[derive(Encode, Decode)]
#[rankwire(trivial_copy)]
struct Columns<T>(Vec<u8>, T, Vec<u16>);

#[derive(Products)]
struct Event<T> {
    bare: T,
    columns: Columns<T>,
}

/// Checks both directions: bare, between other regions, and as both kinds of product.
#[track_caller]
fn equal<S: Encode + Decode + Clone, T: Encode + Decode>(value: &S) {
    fn event<T>(mut make: impl FnMut() -> T) -> Event<T> {
        Event { bare: make(), columns: Columns(vec![1; 60], make(), vec![2; 60]) }
    }
    arrives::<S>(&arrives::<T>(value));
    arrives::<(Vec<u8>, T, Vec<u8>)>(&(vec![1_u8; 60], value, vec![2_u8; 60]));

    let (own, twin) = (event(|| value.clone()), event(|| arrives::<T>(value)));
    let expected = to_bytes(&own).unwrap();
    let (mut back, mut there) = (event(|| value.clone()), event(|| arrives::<T>(value)));
    let mut list = ReceivedProducts::default();
    for (threshold, lend_from) in [(0, 1), (9999, 1), (0, 9999)] {
        receive(&mut there, &send(&own, threshold, lend_from)).unwrap();
        assert_eq!(to_bytes(&there), to_bytes(&twin));
        receive(&mut back, &send(&twin, threshold, lend_from)).unwrap();
        assert_eq!(to_bytes(&back).unwrap(), expected);
        receive(&mut list, &send(&own, threshold, lend_from)).unwrap();
        assert_eq!(to_bytes(&list.get::<Columns<T>>(1).unwrap()), to_bytes(&own.columns));
    }
}

#[test]
fn vectors_equal_those_of_pointers_and_cells() {
    for len in [0_u8, 1, 100] {
        let value: Vec<f32> = (0..len).map(f32::from).collect();
        equal::<_, Vec<Box<f32>>>(&value);
        equal::<_, Vec<Cow<'_, f32>>>(&value);
        equal::<_, VecDeque<Rc<Cell<f32>>>>(&value);
        equal::<_, Arc<[Mutex<f32>]>>(&value);
        equal::<_, Box<[Arc<f32>]>>(&value);
        arrives::<Vec<f32>>(&value.iter().collect::<Vec<_>>());
    }
}

#[test]
fn all_owners_of_a_slice_are_equal() {
    let value: Vec<u8> = (0..200).collect();
    equal::<_, VecDeque<u8>>(&value);
    equal::<_, Box<[u8]>>(&value);
    equal::<_, Arc<[u8]>>(&value);
    equal::<_, Rc<Vec<u8>>>(&value);
    equal::<_, Cow<'_, [u8]>>(&value);
    equal::<_, RefCell<Vec<u8>>>(&value);
    equal::<_, bytes::Bytes>(&value);
    equal::<_, Wrapping<Vec<u8>>>(&(value,));

    let mut wrapped = VecDeque::with_capacity(100);
    wrapped.extend(0..50_u16);
    (0..50_u16).for_each(|item| wrapped.push_front(item));
    assert!(!wrapped.as_slices().1.is_empty());
    assert_eq!(wrapped, arrives::<Vec<u16>>(&wrapped));
}

#[test]
fn plain_structs_and_arrays_equal_those_that_are_not() {
    #[derive(Encode, Decode)]
    struct Unmarked(u32, [u16; 2]);
    let hits: Vec<Hit> = (0..100).map(|id| Hit(id.into(), [id, 7])).collect();
    equal::<_, Vec<Unmarked>>(&hits);
    equal::<_, Vec<(Box<u32>, [Rc<u16>; 2])>>(&hits);
    equal::<_, Box<Unmarked>>(&Box::new(hits[9]));
    equal::<_, Vec<Box<[u16; 2]>>>(&hits.iter().map(|hit| hit.1).collect::<Vec<_>>());
    equal::<_, [Vec<Unmarked>; 2]>(&[hits.clone(), hits]);
}

#[cfg(feature = "ndarray-0_17")]
#[test]
fn ndarrays_equal_those_of_boxes() {
    let grid = ndarray::Array2::from_shape_fn((9, 9), |(row, column)| row * 9 + column);
    equal::<_, ndarray::Array2<Box<u64>>>(&grid);
}

#[test]
fn a_shared_array_is_replaced_and_never_filled() {
    let kept: Arc<[u8]> = Arc::from([1; 99]);
    let mut received = Arc::clone(&kept);
    receive(&mut received, &send(&vec![2_u8; 99], 0, 1)).unwrap();
    assert_eq!((&*kept, &*received), (&[1; 99][..], &[2; 99][..]));
}
