//! The nesting limit and the guard on the stack.

use std::cell::Cell;

use rankwire_codec::hooks::read_record;
use rankwire_codec::{Decode, Encode, Error, ErrorKind, Filtered, Limits, Products};
use rankwire_codec::{from_bytes, from_bytes_with, to_bytes, to_bytes_with};

pub fn is_too_deep<T>(result: Result<T, Error>) -> bool {
    result.is_err_and(|error| matches!(error.kind(), ErrorKind::TooDeep { .. }))
}

#[test]
fn sender_and_receiver_stop_at_the_same_depth() {
    #[derive(Encode, Decode)]
    struct Chain(Option<Box<Chain>>);
    let chain = |boxes| (0..boxes).fold(Chain(None), |next, _| Chain(Some(Box::new(next))));
    assert!(from_bytes::<Chain>(&to_bytes(&chain(128)).unwrap()).is_ok());
    assert!(is_too_deep(to_bytes(&chain(129))));

    let limits = Limits::new().with_depth(129);
    let bytes = to_bytes_with(&chain(129), limits).unwrap();
    assert!(is_too_deep(from_bytes::<Chain>(&bytes)));
    assert!(from_bytes_with::<Chain>(&bytes, limits).is_ok());
}

#[test]
fn large_frames_are_stopped_before_the_stack_ends() {
    #[derive(Decode)]
    struct Heavy {
        _block: Option<[u8; 16 << 10]>,
        _next: Option<Box<Heavy>>,
    }
    // A hundred levels are within the nesting limit, and their frames beyond this stack.
    let thread = std::thread::Builder::new().stack_size(1536 << 10).spawn(|| {
        let chain = |levels| [[0, 1].repeat(levels), vec![0, 0]].concat();
        assert!(read_record::<Heavy>(&mut &chain(2)[..], Limits::new()).is_ok());
        assert!(is_too_deep(read_record::<Heavy>(&mut &chain(100)[..], Limits::new())));
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn a_boxed_array_never_passes_over_the_stack() {
    let value: Box<[u8; 4 << 20]> = vec![7; 4 << 20].try_into().unwrap();
    assert!(from_bytes(&to_bytes(&value).unwrap()) == Ok(value));
}

#[test]
fn a_cycle_of_references_is_an_error() {
    #[derive(Encode)]
    struct Node<'a>(Cell<Option<&'a Node<'a>>>);
    let node = Node(Cell::new(None));
    node.0.set(Some(&node));
    assert!(is_too_deep(to_bytes(&node)));
}

/// The cause behind the products that an error names.
fn root_cause<T>(result: Result<T, Error>) -> Result<T, Error> {
    match result.as_ref().map_err(Error::kind) {
        Err(ErrorKind::Product { cause, .. }) => root_cause(Err(cause.clone())),
        _ => result,
    }
}

#[test]
fn boxed_products_count_as_levels_on_both_sides() {
    fn check<T: Encode + Decode>(end: fn() -> T, link: fn(T) -> T) {
        let chain = |links| (0..links).fold(end(), |next, _| link(next));
        let shallow = Limits::new().with_depth(20);
        let bytes = to_bytes_with(&chain(19), shallow).unwrap();
        assert!(from_bytes_with::<T>(&bytes, shallow).is_ok());
        assert!(is_too_deep(root_cause(to_bytes_with(&chain(20), shallow))));
        let bytes = to_bytes(&chain(20)).unwrap();
        assert!(is_too_deep(root_cause(from_bytes_with::<T>(&bytes, shallow))));
    }

    #[derive(Products)]
    struct Optional {
        parent: Box<Option<Optional>>,
    }
    check(|| Optional { parent: None.into() }, |next| Optional { parent: Some(next).into() });

    #[derive(Products)]
    struct Shared {
        parent: std::sync::Arc<Filtered<Shared>>,
    }
    check(
        || Shared { parent: Filtered::Out.into() },
        |next| Shared { parent: Filtered::Kept(next).into() },
    );
}

#[test]
fn the_box_of_a_missing_product_counts_towards_the_size() {
    #[derive(Default, Products)]
    struct Event {
        grid: Box<Option<[f32; 1024]>>,
    }
    let bytes = to_bytes(&Vec::from_iter((0..100).map(|_| Event::default()))).unwrap();
    let within = |size| from_bytes_with::<Vec<Event>>(&bytes, Limits::new().with_size(size));
    assert!(within(500_000).is_ok());
    let refused = root_cause(within(100_000)).map(drop).unwrap_err();
    assert!(matches!(refused.kind(), ErrorKind::TooLarge { .. }), "{refused}");
}
