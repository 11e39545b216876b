//! What the steady state allocates, and what hostile bytes can make a receiver allocate.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::BTreeMap;

use rankwire_codec::format::{Entry, Metadata, MetadataBuilder};
use rankwire_codec::hooks::{Framing, Head, Outgoing, decode_whole_into, read_record};
use rankwire_codec::{Decode, Encode, ErrorKind, Limits, ProductList, Products, ReceivedProducts};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static HELD: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        HELD.set(HELD.get() + layout.size() as isize);
        PEAK.set(PEAK.get().max(HELD.get()));
        // SAFETY: the caller's promises are the ones that this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the block came from the system allocator.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_message_that_fits_its_head_allocates_only_the_first_time() {
    #[derive(Debug, Default, PartialEq, Products)]
    struct Event {
        labels: Vec<String>,
        small: Vec<u8>,
        lent: Option<Vec<f64>>,
    }
    let event = Event { labels: vec!["a".into()], small: vec![1], lent: Some(vec![0.5; 1000]) };
    let (mut out, mut received, framing) =
        (Outgoing::default(), Event::default(), Framing::default());
    for round in 0..3 {
        ALLOCATIONS.set(0);
        out.encode(&event, &framing).unwrap();
        decode_whole_into(&mut received, &Head::parse(out.head()).unwrap(), framing.limits)
            .unwrap();
        out.clear();
        assert_eq!(ALLOCATIONS.get() == 0, round > 0);
    }
    assert_eq!(received, event);
}

/// A dispatcher clears each message that it has sent, and encodes the next one into it.
#[test]
fn a_cleared_message_keeps_its_buffers_and_has_no_parts_left() {
    let (value, framing) = (vec![vec![0.5_f64; 10_000]; 3], Framing::default());
    let mut out = Outgoing::default();
    for round in 0..3 {
        ALLOCATIONS.set(0);
        out.encode(&value, &framing).unwrap();
        assert_eq!(out.next_part().map(<[u8]>::as_ptr), Some(value[0].as_ptr().cast()));
        let capacity = out.capacity();
        out.clear();
        assert_eq!(ALLOCATIONS.get() == 0, round > 0);
        assert_eq!((out.capacity(), out.body_left()), (capacity, 0));
        assert_eq!(out.next_part(), None);
    }
}

#[test]
fn reading_a_metadata_block_allocates_nothing() {
    let mut builder = MetadataBuilder::new();
    (0..300).for_each(|_| builder.push(Entry::TrivialCopy { properties: &[7; 8] }).unwrap());
    ALLOCATIONS.set(0);
    assert_eq!(Metadata::parse(builder.as_bytes()).unwrap().entries().count(), 300);
    assert_eq!(ALLOCATIONS.get(), 0);
}

/// Checks that `value`, whose bytes are within the size limit, is refused before its memory is not.
#[track_caller]
fn refused_in_time<T: Decode>(value: &impl Encode) {
    let (stored, limits) =
        (rankwire_codec::to_bytes(value).unwrap(), Limits::new().with_size(1 << 16));
    assert!(stored.len() < limits.size());
    HELD.set(0);
    PEAK.set(0);
    let error = read_record::<T>(&mut &stored[20..], limits).err().unwrap();
    assert!(matches!(error.kind(), ErrorKind::TooLarge { .. }), "{error}");
    assert!(PEAK.get() as usize <= limits.size(), "{} bytes", PEAK.get());
}

type Wide = Option<[u64; 32]>;

#[test]
fn few_bytes_cannot_take_more_memory_than_the_limit() {
    let nothing = vec![None::<u8>; 5000];
    refused_in_time::<Vec<Wide>>(&nothing);
    refused_in_time::<Vec<Box<Wide>>>(&nothing);
    refused_in_time::<BTreeMap<u16, Wide>>(&(0..5000_u16).zip(nothing).collect::<BTreeMap<_, _>>());

    let mut list = ProductList::new();
    (0..5000).for_each(|_| _ = list.push_missing());
    refused_in_time::<ReceivedProducts>(&list);
}

#[cfg(feature = "serde")]
#[test]
fn nor_can_they_through_serde() {
    use rankwire_codec::Serde;

    let nothing = Serde(vec![(); 5000]);
    refused_in_time::<Serde<Vec<Wide>>>(&nothing);
    refused_in_time::<Serde<Vec<Box<Wide>>>>(&nothing);
    refused_in_time::<Serde<serde_json::Value>>(&nothing);
    let keys = Serde((0..5000).map(|key| (key, ())).collect::<BTreeMap<_, _>>());
    refused_in_time::<Serde<BTreeMap<u16, Wide>>>(&keys);
    refused_in_time::<Serde<std::collections::HashMap<u16, Wide>>>(&keys);
}
