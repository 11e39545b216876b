use std::{sync::Mutex, time::Duration};

use rankwire_codec::{Filtered, ProductList, ReceivedProducts, from_bytes, to_bytes};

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
