//! Events that are inspected and sent on without their types.

use std::sync::{Arc, Mutex};

use rankwire_codec::format::{Entry, Summary};
use rankwire_codec::hooks::{Framing, Outgoing};
use rankwire_codec::{Decode, Encode, Error, ErrorKind, Filtered, ProductList, Products};
use rankwire_codec::{ReceivedProducts, to_bytes};

use crate::wire::{Dice, Event, receive, send};

fn pass<T: Decode + Default>(value: &impl Encode) -> Result<T, Error> {
    let mut received = T::default();
    receive(&mut received, &send(value, 100, 16)).map(|()| received)
}

#[derive(Debug, Default, PartialEq, Products)]
struct Reading {
    id: u16,
    adc: Option<Vec<f32>>,
}

fn reading() -> Reading {
    Reading { id: 7, adc: Some(vec![0.5; 1000]) }
}

#[test]
fn an_event_leaves_as_the_messages_that_it_came_in() {
    let (mut dice, mut router) = (Dice(1), ReceivedProducts::default());
    for _ in 0..500 {
        let event = Filtered::from((dice.below(9) > 0).then(|| dice.event()));
        let (threshold, lend_from) = (dice.below(900), dice.below(150));
        let messages = send(&event, threshold, lend_from);
        receive(&mut router, &messages).unwrap();
        // The router's own choice of what to lend has no say.
        for lend_from in [1, 4096, usize::MAX] {
            assert_eq!(send(&router, threshold, lend_from), messages);
        }
        assert_eq!(pass::<Filtered<Event>>(&router).unwrap(), event);
    }
}

#[test]
fn the_metadata_follows_the_event() {
    let kinds = |event: &ReceivedProducts| {
        let metadata = event.metadata();
        [metadata.has_missing(), metadata.has_serialized(), metadata.has_trivial_copy()]
    };
    let mut event = ReceivedProducts::default();
    assert_eq!((kinds(&event), event.metadata().as_bytes()), ([false; 3], &[0; 8][..]));

    receive(&mut event, &send(&reading(), 0, 1)).unwrap();
    let (size, len) = (2_u64.to_le_bytes(), 1000_u64.to_le_bytes());
    let block =
        [&[2, 0, 6, 0, 2, 0, 0, 0, 1][..], &size, &[2], &8_u64.to_le_bytes(), &len].concat();
    assert_eq!((kinds(&event), event.metadata().as_bytes()), ([false, true, true], &block[..]));
    assert_eq!(event.metadata().summary().to_string(), Summary::new(&block).to_string());

    event.set_missing(0).unwrap();
    assert_eq!(kinds(&event), [true, false, true]);
    let entries: Vec<Entry<'_>> = event.metadata().entries().collect();
    assert_eq!(entries, [Entry::Missing, Entry::TrivialCopy { properties: &len }]);

    receive(&mut event, &send(&ProductList::filtered(), 0, 1)).unwrap();
    assert!(event.metadata().is_filtered() && kinds(&event) == [false; 3]);
}

#[test]
fn the_last_receiver_checks_names_and_types() {
    #[derive(Debug, Default, Products)]
    struct Renamed {
        id: u16,
        tdc: Option<Vec<f32>>,
    }
    let mut event: ReceivedProducts = pass(&reading()).unwrap();
    event.set_missing(1).unwrap();
    assert_eq!(pass(&event), Ok(Reading { id: 7, adc: None }));
    assert!(pass::<Renamed>(&event).unwrap_err().to_string().contains("names or their order"));
    let error = pass::<ReceivedProducts>(&event).unwrap().get::<i16>(0).unwrap_err();
    assert!(error.to_string().contains("fingerprint of u16"), "{error}");
}

#[test]
fn a_list_takes_products_of_several_events_in_any_order() {
    let mut dice = Dice(2);
    for _ in 0..100 {
        let (first, second) = (dice.event(), dice.event());
        let borrowed: ReceivedProducts = pass(&first).unwrap();
        let shared: Arc<ReceivedProducts> = Arc::new(pass(&second).unwrap());
        let (mut routed, mut direct) = (ProductList::new(), ProductList::new());
        routed.push_from(&borrowed, 3).unwrap().push(vec![9_u8; 99]);
        routed.push_from(Arc::clone(&shared), 1).unwrap().push_from(shared, 0).unwrap();
        direct.push(&first.columns).push(vec![9_u8; 99]).push(&second.hits).push(&second.tree);
        assert_eq!(send(&routed, 100, 16), send(&direct, 100, 16));
    }
}

#[test]
fn an_index_past_the_end_is_an_error_that_changes_nothing() {
    let (mut event, mut list) = (pass::<ReceivedProducts>(&reading()).unwrap(), ProductList::new());
    assert!(event.set_missing(2).unwrap_err().to_string().contains("none at index 2"));
    assert!(list.push_from(&event, 2).unwrap_err().to_string().contains("none at index 2"));
    assert_eq!(to_bytes(&list), to_bytes(&ProductList::new()));
    assert_eq!(pass(&event), Ok(reading()));
}

#[test]
fn regions_are_refused_where_they_would_be_lost() {
    let mut event: ReceivedProducts = pass(&reading()).unwrap();
    let locked = Mutex::new(event.clone());
    let in_lock = Outgoing::default().encode(&locked, &Framing::default());
    for error in [to_bytes(&event).unwrap_err(), in_lock.unwrap_err()] {
        let ErrorKind::Product { index: 1, cause, .. } = error.kind() else { panic!("{error}") };
        assert_eq!(*cause.kind(), ErrorKind::NeedsRegions);
    }
    event.set_missing(1).unwrap();
    assert_eq!(to_bytes(&event), to_bytes(&Reading { id: 7, adc: None }));
}

#[test]
fn regions_are_lent_unless_the_message_may_borrow_nothing() {
    let event: ReceivedProducts = pass(&reading()).unwrap();
    let [first, second, copied] = [4096, 4096, usize::MAX].map(|lend_from| {
        let mut out = Outgoing::default();
        out.encode(&event, &Framing { threshold: 1000, lend_from, ..Framing::default() }).unwrap();
        (out.next_part().unwrap().as_ptr(), out)
    });
    assert!(first.0 == second.0 && first.0 != copied.0);
}
