//! What the steady state allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rankwire_codec::Products;
use rankwire_codec::hooks::{Framing, Head, Outgoing, decode_whole_into};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the ones that this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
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
        out = out.recycle();
        assert_eq!(ALLOCATIONS.get() == 0, round > 0);
    }
    assert_eq!(received, event);
}
